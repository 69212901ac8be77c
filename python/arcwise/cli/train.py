"""`arcwise train`: a group with one command for each kind of model."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import click

import arcwise
from arcwise._core import MAX_THREADS
from arcwise.cli import options
from arcwise.models import Model
from arcwise.models.training import check_output

# The module and attribute of each kind's command.
_KINDS = {
    "tagger": ("train_tagger", "tagger"),
    "transition-parser": ("train_parsers", "transition_parser"),
    "graph-parser": ("train_parsers", "graph_parser"),
    "neural-transition-parser": ("train_neural", "neural_transition_parser"),
    "biaffine-parser": ("train_neural", "biaffine_parser"),
    "aligner": ("train_aligner", "aligner"),
    "summarizer": ("train_summarizer", "summarizer"),
}
_INPUTS = ("train", "dev", "templates", "target_file", "dev_target_file", "dev_links")

threads_option = click.option(
    "--threads",
    type=click.IntRange(1, MAX_THREADS),
    metavar="N",
    help="Only neural models' results depend on it.  [default: one for each CPU]",
)


def trains(fit: Callable[..., Model]) -> Callable[..., None]:
    """Gives a kind's command what all of them take, and saves the model that `fit` returns.

    `fit` gets `train`, `dev`, `seed`, `encoding`, `progress` and its own options. Put this
    decorator directly below `click.command`.
    """

    @functools.wraps(fit)
    def run(output: str, threads: int | None, quiet: bool, **given: Any) -> None:
        check_output(output, *map(given.get, _INPUTS))
        if threads:
            arcwise.set_num_threads(threads)
        fit(progress=not quiet, **given).save(output)

    shared = [
        click.argument("train", type=options.INPUT),
        click.option("-o", "--output", type=options.OUTPUT, metavar="MODEL", required=True),
        click.option("--dev", type=options.INPUT, help="Score each epoch here, and keep the best."),
        click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0, metavar="N"),
        threads_option,
        options.encoding,
        click.option("-q", "--quiet", is_flag=True, help="Show no progress."),
    ]
    decorated: Callable[..., None] = run
    for decorate in reversed(shared):
        decorated = decorate(decorated)
    return decorated


class _Kinds(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_KINDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _KINDS:
            return None
        module, name = _KINDS[cmd_name]
        found: click.Command = getattr(importlib.import_module(f"arcwise.cli.{module}"), name)
        return found


@click.group("train", cls=_Kinds, subcommand_metavar="KIND TRAIN -o MODEL [ARGS]...")
def command() -> None:
    """Train a model.

    \b
    Example:
      arcwise train tagger train.conllu --dev dev.conllu -o tagger.model
    """
