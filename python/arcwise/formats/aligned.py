"""Loading an alignment whole: its links in either format and index base, and its text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from arcwise.formats.files import FilePath, FormatError, place, read_lines
from arcwise.formats.links import WA_LINE, Links, parse_links, parse_wa
from arcwise.formats.parallel import SentencePair

# Among this many aligned pairs, some first word has a link.
ENOUGH_LINES = 10
_ZERO = re.compile(r"(?<![0-9])0+(?![0-9])")


class LinkFile(NamedTuple):
    """`note` says what was assumed about the index base, if the file has no 0 to show it."""

    pairs: list[Links]
    is_wa: bool
    base: int
    note: str | None


def base_note(path: FilePath, base: int) -> str:
    return f"{place(path)} has no position 0, and was read as counting from {base}."


def load_links(
    path: FilePath, *, base: int | None = None, otherwise: int = 0, encoding: str = "utf-8"
) -> LinkFile:
    """Without `base`, `i-j` lines count from 0 if a 0 occurs, and from 1 if many lines have none.

    A few lines with no 0 count from `otherwise`.
    """
    lines = list(read_lines(path, encoding=encoding))
    filled = [line for _, line in lines if line.strip()]
    if filled and WA_LINE.fullmatch(filled[0]):
        base = 1 if base is None else base
        return LinkFile(list(parse_wa(path, lines, base)), True, base, None)
    note = None
    if base is None and filled and not any(map(_ZERO.search, filled)):
        base = 1 if len(filled) >= ENOUGH_LINES else otherwise
        note = base_note(path, base)
    return LinkFile(list(parse_links(path, lines, base or 0)), False, base or 0, note)


def with_links(
    path: FilePath, pairs: Sequence[Links], text: list[SentencePair]
) -> list[SentencePair]:
    """The text with the links from `path`, which must lie within it.

    Where the text has blank lines, the links may have a blank line for each.
    """
    lined = [pairs[pair.line - 1] for pair in text if 0 < pair.line <= len(pairs)]
    if len(lined) == len(text) and sum(map(len, lined)) == sum(map(len, pairs)):
        pairs = lined
    if surplus := next((links for links in pairs[len(text) :] if links), None):
        raise FormatError(path, surplus.line, f"the text has only {len(text):,} sentence pairs")
    padded = [*pairs, *[Links()] * (len(text) - len(pairs))]
    for links, pair in zip(padded, text, strict=False):
        if any(i >= len(pair.source) or j >= len(pair.target) for i, j in links):
            sizes = f"{len(pair.source)} and {len(pair.target)} words"
            cause = f"a link lies outside its pair of {sizes}; check the index base and direction"
            raise FormatError(path, links.line, cause)
    return [replace(pair, links=links) for links, pair in zip(padded, text, strict=False)]
