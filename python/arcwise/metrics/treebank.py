"""A treebank held as arrays of numbers, and the matching of two that are tokenised differently."""

import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, islice
from operator import attrgetter

import numpy as np

from arcwise.formats import NO_HEAD, Sentence, tree_fault
from arcwise.metrics.evaluation import Vocabulary, sentence_of_each
from arcwise.metrics.score import Array

COLUMNS = ("forms", "lemmas", "upos", "xpos", "feats", "deprels")
ROOT, MISSING = -1, -2

_BATCH = 32  # Sentences whose strings are still in cache when they are numbered.
_SPACES = {c: None for c in range(0x3001) if unicodedata.category(chr(c)) == "Zs"}


class Treebank:
    """Each column as numbers in `vocabularies`, which treebanks must share to be compared.

    `parent` has each word's head as an index into the whole treebank, or ROOT, or MISSING.
    """

    def __init__(
        self, sentences: Iterable[Sentence], vocabularies: dict[str, Vocabulary] | None = None
    ) -> None:
        self.vocabularies = vocabularies or {name: Vocabulary() for name in COLUMNS}
        columns = {name: array("i") for name in COLUMNS}
        heads, lengths, multiwords = array("i"), array("i"), array("i")
        self.lines = array("q")
        self._extras: dict[int, list[int]] = {}
        remaining = iter(sentences)
        while batch := list(islice(remaining, _BATCH)):
            for sentence in batch:
                if sentence.extras:
                    self._extras[len(lengths)] = [before for before, _ in sentence.extras]
                    for start, end, form in sentence.multiwords:
                        code = self.vocabularies["forms"][form]
                        multiwords.extend((len(heads) + start, len(heads) + end, code))
                heads.extend(sentence.heads)
                lengths.append(len(sentence.forms))
                self.lines.append(sentence.line + len(sentence.comments))
            for name, column in columns.items():
                values = chain.from_iterable(map(attrgetter(name), batch))
                column.frombytes(self.vocabularies[name].encode(values).tobytes())
        self.columns = {name: np.asarray(column) for name, column in columns.items()}
        self.multiwords = np.asarray(multiwords).reshape(-1, 3)
        self.lengths = np.asarray(lengths)
        self.first = (np.cumsum(self.lengths) - self.lengths).astype(np.int32)
        self.sentence = sentence_of_each(self.lengths)
        self.heads = np.asarray(heads)
        self.parent = self.first[self.sentence] + self.heads - 1
        self.parent[self.heads == 0] = ROOT
        self.parent[self.heads == NO_HEAD] = MISSING

    def __len__(self) -> int:
        return len(self.heads)

    def names(self, column: str) -> list[str]:
        return list(self.vocabularies[column])

    def locate(self, word: int) -> tuple[int, int]:
        """A word's sentence, and its position there."""
        sentence = int(self.sentence[word])
        return sentence, word - int(self.first[sentence])

    def line_of(self, sentence: int, position: int) -> int:
        extras = sum(before <= position for before in self._extras.get(sentence, ()))
        return self.lines[sentence] + position + extras

    def words_of(self, sentence: int) -> slice:
        return slice(int(self.first[sentence]), int(self.first[sentence] + self.lengths[sentence]))

    def tree_fault(self, single_root: bool) -> tuple[int, int, str] | None:
        """The sentence and position of the first cycle or second root, and what is wrong."""
        ancestor = np.append(np.where(self.parent < 0, -1, self.parent), np.int32(-1))
        for _ in range(int(self.lengths.max()).bit_length()):
            ancestor = ancestor[ancestor]
        is_faulty = np.bincount(self.sentence[self.heads == 0], minlength=len(self.lengths)) > 1
        is_faulty &= single_root
        is_faulty[self.sentence[ancestor[:-1] >= 0]] = True
        if not is_faulty.any():
            return None
        sentence = int(is_faulty.argmax())
        fault = tree_fault(self.heads[self.words_of(sentence)].tolist(), single_root=single_root)
        return fault and (sentence, *fault)

    def non_projective(self) -> Array:
        """Whether some word between each word and its head does not descend from that head."""
        words, parent = np.arange(len(self), dtype=np.int32), self.parent
        left, right = np.minimum(words, parent), np.maximum(words, parent)
        result = np.zeros(len(self), bool)
        arcs, step = np.flatnonzero((parent >= 0) & (right - left > 1)), 1
        while len(arcs):
            # It is enough to follow the words whose own heads lie outside the arc.
            low, high = left[arcs], right[arcs]
            node = parent[low + step]
            leaves = (node < low) | (node > high)
            suspects, node = arcs[leaves], node[leaves]
            for _ in range(int(self.lengths[self.sentence[suspects]].max(initial=0))):
                result[suspects[node < 0]] = True
                goes_on = (node >= 0) & (node != parent[suspects])
                if not len(suspects := suspects[goes_on]):
                    break
                node = parent[node[goes_on]]
            result[suspects] = True  # Their words lead into a cycle.
            step += 1
            arcs = arcs[(high - low > step) & ~result[arcs]]
        return result

    def excerpt(self, words: slice) -> Sentence:
        """These words as a sentence. One whose head lies outside them gets none."""
        parent = self.parent[words]
        heads = np.where((words.start <= parent) & (parent < words.stop), parent - words.start, -2)
        forms, upos, deprels = (
            list(map(self.names(name).__getitem__, self.columns[name][words].tolist()))
            for name in ("forms", "upos", "deprels")
        )
        heads = np.where(parent == ROOT, 0, heads + 1)
        return Sentence(forms, upos=upos, heads=heads.tolist(), deprels=deprels)

    @cached_property
    def text(self) -> "Text":
        return Text(self)


class Text:
    """A treebank's tokens run together without spaces, and where each word's token lies in that."""

    def __init__(self, bank: Treebank) -> None:
        self.forms = bank.columns["forms"]
        self.in_multiword = np.zeros(len(bank), bool)
        self.opens_token = np.ones(len(bank), bool)
        surface = self.forms.copy()
        for start, end, form in bank.multiwords.tolist():
            self.in_multiword[start:end], self.opens_token[start + 1 : end] = True, False
            surface[start] = form
        surface = surface[self.opens_token]
        names = [
            name if name.isalnum() else name.translate(_SPACES) for name in bank.names("forms")
        ]
        self.characters = "".join(np.array(names, object)[surface].tolist())
        widths = np.array([len(name) for name in names], np.int64)[surface]
        token = np.cumsum(self.opens_token) - 1
        self.end = np.cumsum(widths)[token]
        self.start = self.end - widths[token]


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
        return [(form if inner else form.translate(_SPACES)).lower() for form, inner in words]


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
