"""Turns the AESLC corpus (Zhang and Tetreault, 2019) into JSON lines for the summarizer.

    python examples/aeslc_to_jsonl.py enron_subject_line/train train.jsonl

The input is a folder or a tar archive of .subject files. The target is the original subject line.
"""

import argparse
import tarfile
from pathlib import Path

from arcwise.formats import write_jsonl


def read_emails(path: Path) -> dict[str, bytes]:
    if path.is_dir():
        return {file.name: file.read_bytes() for file in path.glob("*.subject")}
    with tarfile.open(path) as archive:
        return {
            Path(member.name).name: file.read()
            for member in archive
            if member.name.endswith(".subject") and (file := archive.extractfile(member))
        }


def as_record(name: str, email: bytes) -> dict[str, str]:
    body, rest = email.decode().split("\n@subject\n")
    return {"id": name, "source": body.strip(), "target": rest.split("\n\n@ann")[0].strip()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("emails", type=Path)
    parser.add_argument("output")
    arguments = parser.parse_args()
    emails = sorted(read_emails(arguments.emails).items())
    write_jsonl(arguments.output, (as_record(*email) for email in emails))
