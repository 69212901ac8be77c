"""Scoring files, as `arcwise eval` and `arcwise compare` do."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from arcwise.formats import FilePath, Format, FormatError, detect_format
from arcwise.formats.records import read_records
from arcwise.metrics.evaluation import Evaluation, Overlap
from arcwise.metrics.tasks import TASKS, Gold, Options, naming_option

_FEW_SENTENCES = 30


def _find_task(path: FilePath, task: str | None, options: Options) -> tuple[str, Format]:
    """The task, if it is not given, and the format in which to read the file for it."""
    if task is not None and task not in TASKS:
        raise ValueError(f"task is {task!r}; expected one of {', '.join(TASKS)}")
    if (format := detect_format(path, encoding=options.encoding)) is None and task is None:
        raise FormatError(path, None, "there are no sentences")
    defaults = Options()
    owners = {
        option: name
        for name, kind in TASKS.items()
        for option in kind.OPTIONS
        if getattr(options, option) not in (getattr(defaults, option), [])
    }
    if format == "text":  # Any file can be read as that, so an option says more.
        task = task or next(iter(owners.values()), None)
    task = task or next(name for name, kind in TASKS.items() if format in kind.FORMATS)
    if task == "tags" and format in ("conllu", "conllx") and options.tag_column is None:
        raise FormatError(path, None, "this is a treebank, whose tags --task treebank scores")
    for option, owner in owners.items():
        if owner != task:
            raise ValueError(f"the option {option!r} is for --task {owner}, but this is {task}")
    return task, format if format in TASKS[task].FORMATS else TASKS[task].FORMATS[0]


def _in_training(gold: Gold, paths: Sequence[FilePath], encoding: str) -> list[int]:
    keys, seen = gold.keys(), set()
    wanted = set(keys)
    for path in paths:
        format = detect_format(path, encoding=encoding) or gold.format
        if gold.format == "text" and format in ("parallel", "jsonl"):
            cause = (
                "pairs are compared by their sources, which the gold file lacks; give plain lines"
            )
            raise FormatError(path, None, cause)
        column = gold.options.token_column
        records = read_records(path, format, encoding=encoding, token_column=column)
        seen |= {r.key for r in gold.options.progress(records, path) if r.key in wanted}
    return [index for index, key in enumerate(keys) if key in seen]


def _as_paths(paths: FilePath | Sequence[FilePath]) -> Sequence[FilePath]:
    return [paths] if isinstance(paths, str | os.PathLike) else paths


def evaluate_files(
    gold: FilePath,
    *systems: FilePath,
    task: str | None = None,
    train: FilePath | Sequence[FilePath] = (),
    train_encoding: str | None = None,
    text: FilePath | Sequence[FilePath] = (),
    **options: Any,
) -> list[Evaluation]:
    """One evaluation for each system file. The keywords are the options of `arcwise eval`."""
    settings, train = Options(text=_as_paths(text), **options), _as_paths(train)
    if (paths := [gold, *systems, *train, *settings.text]).count("-") > 1:
        raise ValueError("only one file can be standard input")
    for path in paths:
        if path != "-":
            os.stat(path)  # A mistyped name fails before any long reading.
    if len(settings.text) > 2:
        raise ValueError("the text is one file of 'source ||| target' lines, or two files")
    task, format = _find_task(gold, task, settings)
    reference = TASKS[task](gold, format, settings)
    results = reference.score_all(systems)
    with naming_option("--encoding", "--train-encoding"):
        seen = (
            _in_training(reference, train, train_encoding or settings.encoding) if train else None
        )
    for result in results:
        result.settings, result.lines = {"task": task, **result.settings}, reference.lines
        if len(result.errors) < _FEW_SENTENCES:
            result.notes.append("With so few sentences, intervals and p-values are rough.")
        if seen is not None:
            unseen = np.setdiff1d(np.arange(len(result.errors)), seen)
            result.overlap = Overlap(seen, result[result.main].subset(unseen))
    return results
