"""`arcwise train summarizer`."""

from typing import Any

import click

from arcwise.cli.train_neural import _COUNT, _choice, _fit, _option, trains_network
from arcwise.models.base import Model


@click.command("summarizer")
@trains_network
@_choice("--preset", ("cpu", "paper"), "The sizes that are not given.")
@_option("--hidden", _COUNT, "N", "The LSTMs' width.  [default: 64; paper: 256]")
@_option("--embedding", _COUNT, "N", "The word vectors' width.  [default: 64; paper: 128]")
@_option("--vocabulary", _COUNT, "N", "At most N words.  [default: 10000; paper: 50000]")
@_option("--max-source", _COUNT, "N", "Read a source's first N words.", 400)
@_option("--max-target", _COUNT, "N", "Learn a summary's first N words.", 100)
@click.option("--copy/--no-copy", default=True, help="Copy words from the source.  [default: on]")
@click.option(
    "--coverage/--no-coverage",
    default=True,
    help="End with a phase that teaches the model not to repeat itself.  [default: on]",
)
@_option("--beam", _COUNT, "N", "The search's width; 1 is greedy.", 4)
@_option("--min-length", _COUNT, "N", "Of a summary, in words.  [default: the shortest in TRAIN]")
@_option("--dropout", float, "X", "", 0.2)
def summarizer(**given: Any) -> Model:
    """A pointer-generator, from JSON lines with `source` and `target`.

    \b
    Example:
      arcwise train summarizer train.jsonl --dev dev.jsonl -o summarizer.model
    """
    return _fit("summarizer", **given)
