"""A treebank held as arrays of numbers."""

import unicodedata
from array import array
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, islice
from operator import attrgetter

import numpy as np

from arcwise.formats import NO_HEAD, Sentence, tree_fault
from arcwise.metrics.counting import Vocabulary, sentence_of_each
from arcwise.metrics.score import Array

COLUMNS = ("forms", "lemmas", "upos", "xpos", "feats", "deprels")
ROOT, MISSING = -1, -2
SPACES = {c: None for c in range(0x3001) if unicodedata.category(chr(c)) == "Zs"}

_BATCH = 32  # Sentences whose strings are still in cache when they are numbered.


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
        names = [name if name.isalnum() else name.translate(SPACES) for name in bank.names("forms")]
        self.characters = "".join(np.array(names, object)[surface].tolist())
        widths = np.array([len(name) for name in names], np.int64)[surface]
        token = np.cumsum(self.opens_token) - 1
        self.end = np.cumsum(widths)[token]
        self.start = self.end - widths[token]
