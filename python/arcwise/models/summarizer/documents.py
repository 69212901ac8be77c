"""The documents that a summarizer learns from and summarises, from files or from Python."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from arcwise.formats import FilePath, read_lines
from arcwise.formats.jsonl import parse_object, strings_in

Strings: TypeAlias = str | Sequence[str]
Pairs: TypeAlias = FilePath | Iterable[tuple[Strings, Strings] | Mapping[str, Any]]


def _strings(name: str, value: Any) -> list[str]:
    values = list(value) if isinstance(value, list | tuple) else [value]
    if not all(isinstance(text, str) for text in values):
        raise TypeError(f"{name} is not a string or a list of strings")
    return values


def as_source(name: str, value: Any) -> str:
    """One text from a string, a list of sentences, or a mapping that has either as `source`."""
    return " ".join(_strings(name, value.get("source") if isinstance(value, Mapping) else value))


def read_sources(sources: Iterable[Any]) -> Iterator[str]:
    for index, source in enumerate(sources):
        if isinstance(source, tuple) and len(source) == 2:  # The model would read its target.
            raise TypeError(f"sources[{index}] is a pair; give its source, or sentences as a list")
        yield as_source(f"sources[{index}]", source)


def read_objects(path: FilePath, encoding: str) -> Iterator[tuple[int, dict[str, Any], str]]:
    """Each JSON line's number, object and source."""
    for number, line in read_lines(path, encoding=encoding):
        if line.strip():
            record = parse_object(path, number, line)
            yield number, record, " ".join(strings_in(path, number, record, "source"))


def read_pairs(name: str, data: Pairs, encoding: str) -> Iterator[tuple[str, list[str]]]:
    """Each source with its reference summaries."""
    if isinstance(data, str | os.PathLike):
        for number, record, source in read_objects(data, encoding):
            yield source, strings_in(data, number, record, "target")
        return
    for index, item in enumerate(data):
        pair: Any = (item.get("source"), item.get("target")) if isinstance(item, Mapping) else item
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise TypeError(f"{name}[{index}] is not a pair of a source and a target")
        source = as_source(f"the source of {name}[{index}]", pair[0])
        yield source, _strings(f"the target of {name}[{index}]", pair[1])
