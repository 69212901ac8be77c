"""Tagging schemes for spans: which tag may follow which, and tags to spans and back.

A tag is `O` (outside), or a prefix with an optional type, as in `B-PER` or `B`.

    IOB1    I inside; B opens a span that touches one of the same type
    BIO     B opens every span, I goes on              (also called IOB2)
    BIOES   B opens, I goes on, E closes, S is single  (also called IOBES)
    BILOU   the same with L for E and U for S          (also called BIOUL)
"""

import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt


class Span(NamedTuple):
    """Positions `start` to `end - 1`, as in a slice."""

    start: int
    end: int
    label: str


class Constraints(NamedTuple):
    """0 where a move is permitted, and `-inf` where it is not."""

    transitions: npt.NDArray[np.float32]
    start: npt.NDArray[np.float32]
    end: npt.NDArray[np.float32]


class _Tag(NamedTuple):
    prefix: str
    label: str


class _Scheme(NamedTuple):
    name: str
    first: str
    last: str
    single: str
    dependent: str  # The prefixes that need a B or I of the same type just before them.
    unfinished: str  # The prefixes that need a dependent one just after them.

    def parse(self, tag: str) -> _Tag:
        if not isinstance(tag, str):
            raise TypeError(f"a tag is {tag!r}; expected a string")
        prefix, _, label = tag.partition("-")
        prefixes = sorted({"B", "I", self.last, self.single})
        if tag != "O" and prefix not in prefixes:
            expected = ", ".join(f"{prefix}-TYPE" for prefix in prefixes)
            raise ValueError(f"{tag!r} is not a tag of {self.name}; expected O, {expected}")
        return _Tag(prefix, label)

    def permits(self, before: _Tag, after: _Tag) -> bool:
        if after.prefix in self.dependent:
            return before.prefix in "BI" and before.label == after.label
        return before.prefix not in self.unfinished


_OUTSIDE = _Tag("O", "")
_SCHEMES = {
    "IOB1": _Scheme("IOB1", first="I", last="I", single="I", dependent="B", unfinished=""),
    "BIO": _Scheme("BIO", first="B", last="I", single="B", dependent="I", unfinished=""),
    "BIOES": _Scheme("BIOES", first="B", last="E", single="S", dependent="IE", unfinished="BI"),
    "BILOU": _Scheme("BILOU", first="B", last="L", single="U", dependent="IL", unfinished="BI"),
}
_ALIASES = {"IOB2": "BIO", "IOBES": "BIOES", "BIOUL": "BILOU"}


def _scheme(name: str) -> _Scheme:
    key = str(name).upper()
    if (key := _ALIASES.get(key, key)) not in _SCHEMES:
        raise ValueError(f"scheme is {name!r}; expected one of {', '.join(_SCHEMES)}")
    return _SCHEMES[key]


def _in_order(name: str, tags: Sequence[str], rules: _Scheme) -> list[_Tag]:
    if isinstance(tags, str | set | frozenset | dict):
        raise TypeError(f"{name} is a {type(tags).__name__}; expected a list of tags, in order")
    return [rules.parse(tag) for tag in tags]


def constraints(labels: Sequence[str], scheme: str) -> Constraints:
    """What to add to a CRF's `transitions`, `start` and `end` so that every path is well formed.

    `labels` names the tags, in the order of their numbers.
    """
    rules = _scheme(scheme)
    tags = [*_in_order("labels", labels, rules), _OUTSIDE]
    permitted = [[rules.permits(before, after) for after in tags] for before in tags]
    moves = np.where(permitted, 0, -np.inf).astype(np.float32)
    return Constraints(moves[:-1, :-1].copy(), moves[-1, :-1].copy(), moves[:-1, -1].copy())


def to_spans(tags: Sequence[str], scheme: str, *, strict: bool = False) -> list[Span]:
    """The spans in one sentence's tags.

    By default a tag that cannot go on with the span before it opens a new one, as in conlleval.
    With `strict`, spans that the scheme does not permit are left out.
    """
    rules = _scheme(scheme)
    parsed = [_OUTSIDE, *_in_order("tags", tags, rules), _OUTSIDE]
    spans, start = [], 0
    for end in range(1, len(parsed) - 1):
        last, after = parsed[end], parsed[end + 1]
        if last.prefix in "BI" and after.prefix in ("I", rules.last) and last.label == after.label:
            continue
        opens_well = parsed[start + 1].prefix not in rules.dependent
        if rules.name == "IOB1":
            opens_well = rules.permits(parsed[start], parsed[start + 1])
        is_well_formed = opens_well and last.prefix not in rules.unfinished
        if last.prefix != "O" and (is_well_formed or not strict):
            spans.append(Span(start, end, last.label))
        start = end
    return spans


def to_tags(spans: Iterable[tuple[int, int, str]], length: int, scheme: str) -> list[str]:
    """The tags of a sentence of `length` words that holds these spans, which must not overlap."""
    rules = _scheme(scheme)
    tags, before = ["O"] * length, None
    for span in sorted(Span(operator.index(s), operator.index(e), label) for s, e, label in spans):
        if not 0 <= span.start < span.end <= length:
            raise ValueError(f"{span} is empty or lies outside a sentence of {length} words")
        if before and span.start < before.end:
            raise ValueError(f"{span} overlaps {before}")
        inner = span.end - span.start - 2
        prefixes = [rules.first, *"I" * inner, rules.last] if inner >= 0 else [rules.single]
        if (
            rules.name == "IOB1"
            and before
            and (before.end, before.label) == (span.start, span.label)
        ):
            prefixes[0] = "B"
        tags[span.start : span.end] = [f"{p}-{span.label}" if span.label else p for p in prefixes]
        before = span
    return tags
