"""`arcwise train aligner`."""

from typing import Any

import click

from arcwise.cli import options
from arcwise.cli.networks import COUNT, choice, fit_kind, option, trains_network
from arcwise.models.base import Model


@click.command("aligner")
@trains_network
@option("--target-file", options.INPUT, "FILE", "The target side, when TRAIN has the source alone.")
@option("--dev-target-file", options.INPUT, "FILE", "The same for --dev.")
@option("--dev-links", options.INPUT, "FILE", "Gold links for --dev: keep the epoch of best AER.")
@click.option(
    "--dev-encoding",
    metavar="NAME",
    callback=options.known_encoding,
    help="[default: that of --encoding]",
)
@choice("--preset", ("cpu", "paper"), "The sizes that are not given, and how training starts.")
@option("--width", COUNT, "N", "[default: 128; paper: 512]")
@option("--feed-forward", COUNT, "N", "[default: 256; paper: 1024]")
@option("--encoder-layers", COUNT, "N", "[default: 1; paper: 6]")
@option("--decoder-layers", COUNT, "N", "[default: 2; paper: 6]")
@option("--heads", COUNT, "N", "Of self-attention.  [default: 4]")
@option("--cross-heads", COUNT, "N", "Of cross-attention.  [default: 1; paper: 4]")
@option("--vocabulary", COUNT, "N", "Subwords, for both sides.  [default: 16000; paper: 40000]")
@choice("--decoder", ("masked", "causal"), "causal is the translation-attention baseline.")
@click.option("--leaky/--no-leaky", default=None, help="Attend to NULL.  [default: if masked]")
@click.option(
    "--agreement/--no-agreement",
    default=None,
    help="Make the directions agree.  [default: if masked]",
)
@option("--max-length", COUNT, "N", "Leave out pairs with more subwords on a side.", 100)
@option("--dropout", float, "X", "", 0.1)
def aligner(**given: Any) -> Model:
    """A word aligner, from `source ||| target` lines with no gold links.

    \b
    Example:
      arcwise train aligner train.src-tgt -o aligner.model
    """
    of_fit = "target_file", "dev_target_file", "dev_links", "dev_encoding"
    return fit_kind("aligner", *of_fit, **given)
