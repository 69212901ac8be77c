"""The tags of a model: their numbers, their scheme if they mark spans, and scores on a dev set."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from arcwise import schemes
from arcwise._core import tagger as core
from arcwise.metrics.tags import find_scheme, marks_spans

Tags: TypeAlias = list[list[str]]
Integers: TypeAlias = npt.NDArray[np.int64]

_SPAN_TAG = re.compile(r"[BIMESLU](-.+)?")
_PREFIXES = {"IOB1": "BI", "BIO": "BI", "BIOES": "BIES", "BILOU": "BILU"}
_ALIASES = {"IOB2": "BIO", "IOBES": "BIOES", "BMES": "BIOES", "BIOUL": "BILOU"}


def scheme_named(name: str) -> str:
    key = str(name).upper()
    if (key := _ALIASES.get(key, key)) not in _PREFIXES:
        raise ValueError(f"scheme is {name!r}; expected auto, none, {', '.join(_PREFIXES)}")
    return key


def standard(tag: str) -> str:
    """The M of BMES is I, and a stray tag stands outside all spans."""
    if not _SPAN_TAG.fullmatch(tag):
        return "O"
    return "I" + tag[1:] if tag[0] == "M" else tag


def spans_in(tags: Sequence[str], scheme: str) -> list[schemes.Span]:
    return schemes.to_spans([standard(tag) for tag in tags], scheme)


def distinct(tags: Tags) -> list[str]:
    """In the order in which they first come."""
    try:
        names = list(dict.fromkeys(chain.from_iterable(tags)))
    except TypeError:
        names = list(chain.from_iterable(tags))
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"a tag is {name!r}; expected a string")
    if len(names) > core.MAX_TAGS:
        raise ValueError(f"there are {len(names)} different tags; the limit is {core.MAX_TAGS}")
    return [str(name) for name in names]


def number(tags: Tags, names: Sequence[str]) -> Integers:
    """All the tags in one array."""
    numbers = {name: index for index, name in enumerate(names)}
    return np.fromiter(map(numbers.__getitem__, chain.from_iterable(tags)), np.int64)


@dataclass(frozen=True)
class Labels:
    names: tuple[str, ...]
    scheme: str | None = None

    def constraints(self) -> tuple[npt.NDArray[Any], ...]:
        if self.scheme:
            return schemes.constraints([standard(name) for name in self.names], self.scheme)
        free = np.zeros(len(self.names), np.float32)
        return free[:0], free, free


def likely_scheme(tags: Tags) -> str | None:
    names = distinct(tags)
    plain = {name: "I" + name[1:] if re.match("M(-|$)", name) else name for name in names}
    fitting = {standard(name) for name in names} - {"O"}
    if not any("-" in name for name in fitting) and not ("B" in fitting and len(fitting) > 1):
        return None
    if not marks_spans([[plain[tag] for tag in row] for row in tags]):
        return None
    plain = {name: standard(name) for name in names}
    return find_scheme([[plain[tag] for tag in row] for row in tags])


def _ill_formed(tags: Tags, names: list[str], scheme: str) -> list[int]:
    """The sentences that break the scheme."""
    moves = Labels((*names, "O"), scheme).constraints()[0]
    # An O before and after each sentence stands for its start and end.
    firsts = np.cumsum([0, *map(len, tags)])
    path = np.insert(number(tags, names), firsts, len(names))
    faults = np.flatnonzero(moves[path[:-1], path[1:]] != 0)
    sentences = np.searchsorted(firsts + np.arange(len(firsts)), faults, "right") - 1
    return sorted(set(sentences.tolist()))


def _mend(tags: list[str], scheme: str, middle: str) -> list[str]:
    mended = schemes.to_tags(spans_in(tags, scheme), len(tags), scheme)
    return [
        old if new == standard(old) else re.sub("^I", middle, new)
        for old, new in zip(tags, mended, strict=True)
    ]


def settle_labels(tags: Tags, scheme: str | None) -> tuple[Labels, Tags, int]:
    """The labels, the tags with ill-formed spans read as conlleval reads them, and how many
    sentences that changed."""
    names = distinct(tags)
    found = likely_scheme(tags) if scheme == "auto" else scheme
    if found is None:
        return Labels(tuple(sorted(names))), tags, 0
    prefixes = {standard(name)[0] for name in names} - {"O"}
    if scheme == "auto" and not prefixes <= set(_PREFIXES[found]):
        return settle_labels(tags, None)
    if not prefixes:
        raise ValueError(f"scheme is {found}, but the tags are such as {names[0]!r}")
    faulty = _ill_formed(tags, names, found)
    # Tags such as those of IOE look like BIOES, but are not.
    if scheme == "auto" and len(_PREFIXES[found]) > 2 and 2 * len(faulty) > len(tags):
        return settle_labels(tags, None)
    tags, middle = list(tags), "M" if any(re.match("M(-|$)", name) for name in names) else "I"
    for index in faulty:
        tags[index] = _mend(tags[index], found, middle)
    names = distinct(tags)
    if len(_PREFIXES[found]) > 2 and not any(standard(name)[0] in "OSU" for name in names):
        names.append("O")  # Or a sentence of one word would have no tagging.
    return Labels(tuple(sorted(names)), found), tags, len(faulty)


class DevScorer:
    """Accuracy, and before it span F1 as conlleval has it, fast enough for every iteration."""

    def __init__(self, labels: Labels, gold: Tags) -> None:
        names = list(dict.fromkeys([*labels.names, *distinct(gold)]))
        self._gold = number(gold, names)
        self._marks_spans = labels.scheme is not None
        plain = [standard(name) for name in names]
        self._types = np.unique([name[1:] for name in plain], return_inverse=True)[1]
        self._is_inside, self._may_go_on, self._goes_on = (
            np.array([name[0] in prefixes for name in plain])
            for prefixes in ("BIESLU", "BI", "IEL")
        )
        self._firsts = np.cumsum([0, *map(len, gold)])

    def _spans(self, tags: Integers) -> Integers:
        types, joined = self._types[tags], np.zeros(len(tags) + 1, bool)
        joined[1:-1] = (
            self._may_go_on[tags[:-1]] & self._goes_on[tags[1:]] & (types[1:] == types[:-1])
        )
        joined[self._firsts] = False
        starts = np.flatnonzero(self._is_inside[tags] & ~joined[:-1])
        ends = np.flatnonzero(self._is_inside[tags] & ~joined[1:])
        codes: Integers = (starts * len(tags) + ends) * len(self._types) + types[starts]
        return codes

    def __call__(self, tags: Integers) -> dict[str, float]:
        accuracy = {"accuracy": float(np.mean(tags == self._gold))}
        if not self._marks_spans:
            return accuracy
        gold, found = self._spans(self._gold), self._spans(tags)
        right = len(np.intersect1d(gold, found, assume_unique=True))
        return {"F1": 2 * right / max(len(gold) + len(found), 1), **accuracy}
