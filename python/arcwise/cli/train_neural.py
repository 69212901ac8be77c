"""`arcwise train` for the PyTorch models. PyTorch loads only once one of them is to be trained."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import click

from arcwise._core import parsers as core
from arcwise.cli import options
from arcwise.cli.train import trains
from arcwise.models.base import Model, class_of
from arcwise.models.parsers.graph import DECODERS
from arcwise.models.parsers.transition import SYSTEMS

_Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

_COUNT = click.IntRange(1)
_RUN_OPTIONS = ("encoding", "progress", "device", "precision", "max_minutes", "patience")


def _option(
    name: str, type: Any, metavar: str | None, help: str, default: Any = None
) -> _Decorator:
    return click.option(
        name, type=type, metavar=metavar, help=help, default=default, show_default=True
    )


def _choice(name: str, choices: tuple[str, ...], help: str) -> _Decorator:
    return _option(name, click.Choice(choices), None, help, choices[0])


def _with(command: Callable[..., Any], *decorators: _Decorator) -> Callable[..., Any]:
    for decorate in reversed(decorators):
        command = decorate(command)
    return command


def trains_network(fit: Callable[..., Model]) -> Callable[..., None]:
    """Like `trains`, with the options of the training loop. Put it in that one's place."""

    @functools.wraps(fit)
    def fit_and_leave(**given: Any) -> Model:
        from arcwise.models.neural.devices import set_threads
        from arcwise.models.neural.processes import rank

        if threads := click.get_current_context().params["threads"]:
            set_threads(threads)
        model = fit(**given)
        if rank():
            raise click.exceptions.Exit  # The first process saves.
        return model

    fit_and_save = trains(
        _with(
            fit_and_leave,
            _option("--epochs", _COUNT, "N", "At most.  [default: to suit the model]"),
            _option("--max-minutes", float, "X", "Fit the whole schedule into this time."),
            _option("--patience", _COUNT, "N", "Stop after N epochs with no better dev score.", 10),
            _option("--batch-tokens", _COUNT, "N", "In all processes.  [default: to suit TRAIN]"),
            _option("--learning-rate", float, "X", "At its peak.  [default: to suit the model]"),
            _option("--device", str, "NAME", "cpu, cuda, cuda:N or mps.", "cpu"),
            _choice(
                "--precision",
                ("auto", "float32", "bfloat16", "float16"),
                "auto is mixed precision on CUDA, and float32 elsewhere.",
            ),
            _option(
                "--checkpoint",
                options.OUTPUT,
                "FILE",
                "The same command resumes from it after a kill.  [default: MODEL.checkpoint]",
            ),
        )
    )

    @functools.wraps(fit_and_save)
    def run(checkpoint: str | None, **given: Any) -> None:
        output = Path(given["output"])
        if checkpoint and Path(checkpoint).resolve() == output.resolve():
            raise ValueError("the checkpoint and the model need a file each")
        if not checkpoint and (output.is_file() or not output.exists()):  # Not for /dev/null.
            checkpoint = f"{output}.checkpoint"
        fit_and_save(checkpoint=checkpoint, **given)
        if checkpoint:
            Path(checkpoint).unlink(missing_ok=True)

    return run


def _parser_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return _with(
        command,
        _option("--encoder", str, "NAME_OR_FOLDER", "A Hugging Face model.  [default: a BiLSTM]"),
        _option("--encoder-learning-rate", float, "X", "[default: 0.00015 if pretrained]"),
        _option("--hidden", _COUNT, "N", "The BiLSTM's width each way.  [default: 160]"),
        _option("--layers", _COUNT, "N", "Of the encoder.  [default: 3, or all if pretrained]"),
        _option("--dropout", float, "X", "[default: 0.33, or 0.1 if pretrained]"),
        click.option(
            "--use-input-tags",
            is_flag=True,
            help="Read the input's tags, features and lemmas, and not the words alone.",
        ),
    )


def _fit(kind: str, train: str, dev: str | None, **given: Any) -> Model:
    run = {name: given.pop(name) for name in (*_RUN_OPTIONS, "checkpoint")}
    make: Any = class_of(kind)
    model: Model = make(**given).fit(train, dev, **run)
    return model


@click.command("biaffine-parser")
@trains_network
@_choice("--loss", ("softmax", "tree-crf"), "Over each word's heads, or over whole trees.")
@_choice("--decoder", DECODERS, "Only mst makes crossing arcs.")
@_parser_options
def biaffine_parser(**given: Any) -> Model:
    """A neural parser that scores every arc, and tags UPOS.

    \b
    Example:
      arcwise train biaffine-parser train.conllu --dev dev.conllu -o parser.model
    """
    return _fit("biaffine-parser", **given)


@click.command("neural-transition-parser")
@trains_network
@_choice("--system", SYSTEMS, "Only swap makes crossing arcs.")
@_option("--beam", click.IntRange(1, core.MAX_BEAM), "N", "The search's width; 1 is greedy.", 1)
@_parser_options
def neural_transition_parser(**given: Any) -> Model:
    """A neural parser that builds each tree move by move.

    \b
    Example:
      arcwise train neural-transition-parser train.conllu --dev dev.conllu -o parser.model
    """
    return _fit("neural-transition-parser", **given)
