"""Tokenised parallel text, as `source ||| target` lines or as two files."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from arcwise.formats._notebook import Drawable
from arcwise.formats.files import FilePath, FormatError, open_output, place, read_lines
from arcwise.formats.links import Links

# Not str.split, which would also cut at a no-break space and so shift every later position.
_TOKEN = re.compile(r"[^ \t]+")


@dataclass(slots=True)
class SentencePair(Drawable):
    source: list[str]
    target: list[str]
    links: Links = field(default_factory=Links)
    line: int = field(default=0, compare=False)


def tokens_of(side: str) -> list[str]:
    return _TOKEN.findall(side)


def split_pair(path: FilePath, number: int, line: str) -> SentencePair:
    if len(sides := line.split("|||")) != 2:
        cause = f"expected one ||| between source and target, found {len(sides) - 1}"
        raise FormatError(path, number, cause)
    return SentencePair(tokens_of(sides[0]), tokens_of(sides[1]), line=number)


def read_parallel(
    path: FilePath, target_path: FilePath | None = None, *, encoding: str = "utf-8"
) -> Iterator[SentencePair]:
    """The pairs in one file of `source ||| target` lines, or in two files, line by line.

    Blank lines are passed over. In two files, a line that is blank in just one is an empty side.
    """
    lines = read_lines(path, encoding=encoding)
    if target_path is None:
        yield from (split_pair(path, number, line) for number, line in lines if line.strip())
        return
    both = itertools.zip_longest(lines, read_lines(target_path, encoding=encoding))
    for number, sides in enumerate(both, 1):
        source, target = (tokens_of(side[1]) if side else [] for side in sides)
        if not (source or target):
            continue
        if None in sides:
            longer, shorter = (path, target_path) if source else (target_path, path)
            raise FormatError(longer, number, f"{place(shorter)} has no line to go with this one")
        if "|||" in source or "|||" in target:
            mixed = path if "|||" in source else target_path
            raise FormatError(mixed, number, "this has |||, but each of two files holds one side")
        yield SentencePair(source, target, line=number)


def write_parallel(
    path: FilePath, pairs: Iterable[SentencePair], *, encoding: str = "utf-8"
) -> None:
    with open_output(path, encoding=encoding) as file:
        for pair in pairs:
            for token in (*pair.source, *pair.target):
                if not token or re.search(r"[ \t\r\n]|\|\|\|", token):
                    raise ValueError(f"parallel text cannot hold the token {token!r}")
            file.write(" ".join([*pair.source, "|||", *pair.target]) + "\n")
