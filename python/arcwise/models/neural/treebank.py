"""What the neural parsers ask of a treebank, and what they take from it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from arcwise import tree
from arcwise.formats import Sentence, tree_fault
from arcwise.models.model_file import State
from arcwise.models.neural.encoder import common, composed
from arcwise.models.parser_inputs import Fault

_BLANK = "_"


def no_partial_tree(sentence: Sentence) -> Fault | None:
    """A fault unless the heads that are given can be part of a tree with one root."""
    heads = sentence.heads
    for word, head in enumerate(heads):
        if not -1 <= head <= len(heads):
            return word, f"HEAD is {head}; expected 0 to {len(heads)}, or _"
    if not heads:
        return 0, "the sentence has no words"
    if heads.count(0) > 1:
        return tree_fault([1 if head < 0 else head for head in heads])
    return tree_fault([max(head, 0) for head in heads], single_root=False)


def no_label(sentence: Sentence) -> Fault | None:
    if _BLANK not in sentence.deprels:
        return None
    cause = "DEPREL is _; only the biaffine parser learns from partly annotated trees"
    return sentence.deprels.index(_BLANK), cause


def projective(sentence: Sentence) -> Sentence:
    """The sentence itself if no arcs need cross, and else a copy with the fewest lifts that do.

    A lift moves a word up to its head's head (Nivre and Nilsson, 2005).
    """
    heads = np.array([-1, *sentence.heads])
    if tree.is_tree(heads[None], projective=True)[0]:
        return sentence
    scores = np.full((len(heads), len(heads)), -float(len(heads) ** 2))
    scores[heads < 0] = 0
    for word in np.flatnonzero(heads >= 0):
        head, lifts = heads[word], 0
        while head >= 0 and (head or not lifts):
            scores[word, head] = -lifts
            head, lifts = heads[head], lifts + 1
    found = tree.eisner(scores[None]).heads[0]
    # In a partial tree, a word may have to move above its last known ancestor.
    is_known = (heads >= 0) & (scores[np.arange(len(heads)), found] > -len(heads))
    lifted = np.where(is_known, found, -1)[1:].tolist()
    return sentence if lifted == sentence.heads else replace(sentence, heads=lifted)


def tag_features(sentence: Sentence, columns: Sequence[str]) -> list[list[str]]:
    """For each word, the names of what these columns say of it."""
    rows = zip(*[getattr(sentence, column) for column in columns], strict=True)
    return [
        [
            f"{column} {composed(part)}"
            for column, value in zip(columns, row, strict=True)
            for part in (value.split("|") if column == "feats" else [value])
        ]
        for row in rows
    ]


@dataclass(frozen=True)
class Inventory:
    """The labels seen below words and below the root, the UPOS to predict, and the tags to read."""

    word_labels: list[str]
    root_labels: list[str]
    upos: list[str]
    columns: list[str]
    tag_features: list[str]

    @classmethod
    def of(cls, sentences: Sequence[Sentence], columns: list[str]) -> "Inventory":
        arcs = {
            (h == 0, x)
            for s in sentences
            for h, x in zip(s.heads, s.deprels, strict=True)
            if h >= 0
        }
        if not arcs:
            raise ValueError("no word of the training data has a HEAD")
        words, roots = (sorted({x for top, x in arcs if top == side} - {_BLANK}) for side in (0, 1))
        upos = [] if columns else sorted({x for s in sentences for x in s.upos} - {_BLANK})
        features = common(x for s in sentences for row in tag_features(s, columns) for x in row)
        return cls(
            words or roots or [_BLANK],
            roots or ["root" if words else _BLANK],
            upos,
            columns,
            features,
        )

    @property
    def labels(self) -> list[str]:
        return sorted({*self.word_labels, *self.root_labels})

    def to_state(self) -> State:
        return State(asdict(self))

    @classmethod
    def from_state(cls, state: State) -> "Inventory":
        found = cls(*map(state.strings, cls.__dataclass_fields__))
        written = found.labels + found.upos
        if not all(name and set(name).isdisjoint("\t\r\n") for name in written):
            raise ValueError("a label is empty, or has a tab or a line end")
        if not found.word_labels or not found.root_labels:
            raise ValueError("there are no labels")
        if not {"upos", "lemmas", "xpos", "feats"}.issuperset(found.columns):
            raise ValueError("an input column is not valid")
        return found
