"""`arcwise train` for the neural parsers."""

from collections.abc import Callable
from typing import Any

import click

from arcwise._core import parsers as core
from arcwise.cli.networks import COUNT, choice, decorated, fit_kind, option, trains_network
from arcwise.models.base import Model
from arcwise.models.parsers.graph import DECODERS
from arcwise.models.parsers.transition import SYSTEMS


def _parser_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return decorated(
        command,
        option("--encoder", str, "NAME_OR_FOLDER", "A Hugging Face model.  [default: a BiLSTM]"),
        option("--encoder-learning-rate", float, "X", "[default: 0.00015 if pretrained]"),
        option("--hidden", COUNT, "N", "The BiLSTM's width each way.  [default: 160]"),
        option("--layers", COUNT, "N", "Of the encoder.  [default: 3, or all if pretrained]"),
        option("--dropout", float, "X", "[default: 0.33, or 0.1 if pretrained]"),
        click.option(
            "--use-input-tags",
            is_flag=True,
            help="Read the input's tags, features and lemmas, and not the words alone.",
        ),
    )


@click.command("biaffine-parser")
@trains_network
@choice("--loss", ("softmax", "tree-crf"), "Over each word's heads, or over whole trees.")
@choice("--decoder", DECODERS, "Only mst makes crossing arcs.")
@_parser_options
def biaffine_parser(**given: Any) -> Model:
    """A neural parser that scores every arc, and tags UPOS.

    \b
    Example:
      arcwise train biaffine-parser train.conllu --dev dev.conllu -o parser.model
    """
    return fit_kind("biaffine-parser", **given)


@click.command("neural-transition-parser")
@trains_network
@choice("--system", SYSTEMS, "Only swap makes crossing arcs.")
@option("--beam", click.IntRange(1, core.MAX_BEAM), "N", "The search's width; 1 is greedy.", 1)
@_parser_options
def neural_transition_parser(**given: Any) -> Model:
    """A neural parser that builds each tree move by move.

    \b
    Example:
      arcwise train neural-transition-parser train.conllu --dev dev.conllu -o parser.model
    """
    return fit_kind("neural-transition-parser", **given)
