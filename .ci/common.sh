# shellcheck shell=bash
# Every script here stops at an error, runs in the checkout's root, and has the folder $work.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
