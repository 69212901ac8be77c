"""Matching the words of two treebanks that divide one text differently."""

from array import array
from collections.abc import Sequence

import numpy as np

from arcwise.metrics.score import Array
from arcwise.metrics.treebank import MISSING, SPACES, Text, Treebank


def first_difference(gold: Text, system: Text) -> int | None:
    """The offset of the first character that differs."""
    if gold.characters == system.characters:
        return None
    pairs = enumerate(zip(gold.characters, system.characters, strict=False))
    shorter = min(len(gold.characters), len(system.characters))
    return next((offset for offset, (a, b) in pairs if a != b), shorter)


def _common_subsequence(a: Sequence[str], b: Sequence[str]) -> list[tuple[int, int]]:
    """Positions of a longest one, with the CoNLL 2018 scorer's choice among equals."""
    if a == b:
        return [(i, i) for i in range(len(a))]
    longest = [[0] * (len(b) + 1) for _ in range(len(a) + 1)]
    for i in reversed(range(len(a))):
        for j in reversed(range(len(b))):
            skipping = max(longest[i + 1][j], longest[i][j + 1])
            longest[i][j] = longest[i + 1][j + 1] + 1 if a[i] == b[j] else skipping
    pairs, i, j = [], 0, 0
    while i < len(a) and j < len(b):
        if a[i] == b[j]:
            pairs.append((i, j))
            i, j = i + 1, j + 1
        elif longest[i][j] == longest[i + 1][j]:
            i += 1
        else:
            j += 1
    return pairs


class _Cursor:
    """A position among one side's words."""

    def __init__(self, text: Text, names: list[str]) -> None:
        self.start, self.end = text.start.data, text.end.data
        self.in_multiword, self.forms = text.in_multiword.data, text.forms.data
        self.names, self.size, self.at = names, len(text.forms), 0

    def is_before(self, limit: int) -> bool:
        if self.at == self.size:
            return False
        if self.in_multiword[self.at]:
            return bool(self.start[self.at] < limit)
        return bool(self.end[self.at] <= limit)

    def spellings_since(self, first: int) -> list[str]:
        words = [(self.names[self.forms[i]], self.in_multiword[i]) for i in range(first, self.at)]
        return [(form if inner else form.translate(SPACES)).lower() for form, inner in words]


def _match_multiwords(gold: _Cursor, system: _Cursor) -> list[tuple[int, int]]:
    """Passes the shortest stretch that no multiword token leaves, and matches its words by form."""
    lead, other = (gold, system) if gold.in_multiword[gold.at] else (system, gold)
    limit = lead.end[lead.at]
    if not other.in_multiword[other.at] and other.start[other.at] < lead.start[lead.at]:
        other.at += 1
    first_gold, first_system = gold.at, system.at
    limit = max(limit, lead.start[lead.at] + 1)  # A token of spaces alone has no width.
    while gold.is_before(limit) or system.is_before(limit):
        is_gold_next = gold.at < gold.size and (
            system.at == system.size or gold.start[gold.at] <= system.start[system.at]
        )
        side = gold if is_gold_next else system
        if side.in_multiword[side.at]:
            limit = max(limit, side.end[side.at])
        side.at += 1
    forms = gold.spellings_since(first_gold), system.spellings_since(first_system)
    return [(first_gold + i, first_system + j) for i, j in _common_subsequence(*forms)]


def match_words(gold: Treebank, system: Treebank) -> Array:
    """For each gold word the index of the system's, or MISSING (Zeman et al. 2018).

    Words match if they cover the same characters, or by form within multiword tokens.
    """
    same_forms = np.array_equal(gold.columns["forms"], system.columns["forms"])
    if same_forms and np.array_equal(gold.multiwords, system.multiwords):
        return np.arange(len(gold), dtype=np.int32)
    names = gold.names("forms")
    a, b = _Cursor(gold.text, names), _Cursor(system.text, names)
    partner = array("i", [MISSING]) * len(gold)
    i = j = 0
    while i < a.size and j < b.size:
        if a.in_multiword[i] or b.in_multiword[j]:
            a.at, b.at = i, j
            for word, match in _match_multiwords(a, b):
                partner[word] = match
            i, j = a.at, b.at
        elif a.end[i] == b.end[j] and a.start[i] == b.start[j]:
            partner[i] = j
            i, j = i + 1, j + 1
        elif a.start[i] <= b.start[j]:
            i += 1
        else:
            j += 1
    return np.asarray(partner)
