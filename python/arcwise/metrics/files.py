"""Scoring files, as `arcwise eval` and `arcwise compare` do."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from arcwise.formats import FilePath, Format, FormatError, detect_format
from arcwise.formats.records import read_records
from arcwise.metrics.evaluation import Evaluation, Overlap
from arcwise.metrics.tasks import TASKS, Gold, Options

_FEW_SENTENCES = 30


def find_task(path: FilePath, task: str | None, encoding: str) -> tuple[str, Format]:
    """The task, if it is not given, and the format in which to read the file for it."""
    format = detect_format(path, encoding=encoding)
    if task is None:
        if format is None:
            raise FormatError(path, None, "there are no sentences")
        return next(name for name, kind in TASKS.items() if format in kind.FORMATS), format
    if task not in TASKS:
        raise ValueError(f"task is {task!r}; expected one of {', '.join(TASKS)}")
    return task, format if format in TASKS[task].FORMATS else TASKS[task].FORMATS[0]


def _refuse_idle_options(task: str, options: Options) -> None:
    for option in fields(options):
        owner = next((name for name, kind in TASKS.items() if option.name in kind.OPTIONS), task)
        if owner != task and getattr(options, option.name) != option.default:
            raise ValueError(
                f"the option {option.name!r} is for --task {owner}, but this is {task}"
            )


def _in_training(gold: Gold, paths: Sequence[FilePath], encoding: str) -> list[int]:
    keys, seen = gold.keys(), set()
    wanted = set(keys)
    for path in paths:
        format = detect_format(path, encoding=encoding) or gold.format
        column = gold.options.token_column
        records = read_records(path, format, encoding=encoding, token_column=column)
        seen |= {r.key for r in gold.options.progress(records, path) if r.key in wanted}
    return [index for index, key in enumerate(keys) if key in seen]


def evaluate_files(
    gold: FilePath,
    *systems: FilePath,
    task: str | None = None,
    train: Sequence[FilePath] = (),
    train_encoding: str | None = None,
    **options: Any,
) -> list[Evaluation]:
    """One evaluation for each system file. The keywords are the options of `arcwise eval`."""
    settings = Options(**options)
    train = [train] if isinstance(train, str) or not isinstance(train, Sequence) else train
    if [gold, *systems, *train, *settings.text, settings.params].count("-") > 1:
        raise ValueError("only one file can be standard input")
    if len(settings.text) > 2:
        raise ValueError("the text is one file of 'source ||| target' lines, or two files")
    task, format = find_task(gold, task, settings.encoding)
    _refuse_idle_options(task, settings)
    reference = TASKS[task](gold, format, settings)
    results = reference.score_all(systems)
    seen = _in_training(reference, train, train_encoding or settings.encoding) if train else None
    for result in results:
        result.settings, result.lines = {"task": task, **result.settings}, reference.lines
        if len(result.errors) < _FEW_SENTENCES:
            result.notes.append("With so few sentences, intervals and p-values are rough.")
        if seen is not None:
            unseen = np.setdiff1d(np.arange(len(result.errors)), seen)
            result.overlap = Overlap(seen, result[result.main].subset(unseen))
    return results
