"""The tree functions on a card."""

import numbers
from typing import Any

import numpy as np

from arcwise import _core
from arcwise._cuda.card import (
    INTEGERS,
    TYPE_NUMBERS,
    WITH_BOOL,
    Array,
    Card,
    require,
    require_heads,
)

Given = tuple[Any, ...]


def _read_kind(given: Given) -> tuple[bool, bool]:
    require(all(isinstance(flag, numbers.Number | np.bool_) for flag in given[2:]))
    return bool(given[2]), bool(given[3])


class _Graphs:
    """(scores, lengths, single_root, projective), checked."""

    def __init__(self, card: Card, given: Given, only_decodes: bool = False) -> None:
        self.scores = card.read(given[0], (None,) * 3, INTEGERS, floats=True)
        self.card, self.shape, self.kind = card, tuple(self.scores.shape), _read_kind(given)
        require(self.shape[1] == self.shape[2])
        limit = _core.MAX_TREE_WORDS if only_decodes and not given[3] else _core.MAX_CUBIC_WORDS
        self.lengths, self.longest = card.read_sentence_lengths(given[1], self.scores, limit)
        self.dtype = card.float_type(self.scores)

    def empty(self, axes: int) -> Array:
        return self.card.empty(self.shape[:axes], self.dtype)

    def launch(self, name: str, *rest: Any) -> None:
        put = self.card.put
        sentences = *self.shape[:2], self.longest, put(self.lengths, "int64"), *self.kind
        scores = put(self.scores, self.dtype)
        self.card.launch(name, TYPE_NUMBERS[self.dtype], *sentences, scores, *rest)


def decode(card: Card, given: Given, check: bool) -> tuple[Array, Array]:
    graphs = _Graphs(card, given, only_decodes=True)
    heads, scores = card.empty(graphs.shape[:2], "int64"), graphs.empty(1)
    graphs.launch("tree_decode", heads, scores)
    if check:
        card.require_answers(scores)
    return heads, scores


def log_weight(card: Card, given: Given, gold: Any = None, has_gold: bool = False) -> Array:
    graphs = _Graphs(card, given)
    heads, permitted = card.read_gold(gold, graphs.shape) if has_gold else (None, None)
    require_heads(heads, graphs.lengths, first=1, least=0)
    out = graphs.empty(1)
    graphs.launch("tree_log_weight", card.put(heads, "int64"), card.put(permitted, "bool"), out)
    return out


def marginals(card: Card, given: Given) -> Array:
    graphs = _Graphs(card, given)
    out = graphs.empty(3)
    graphs.launch("tree_gradient", out, True, None, 0, None, None)
    return out


def gradient(
    card: Card, given: Given, weights: Any, trees: Any, tree_weights: Any, *_: object
) -> tuple[Array, Array]:
    graphs = _Graphs(card, given, only_decodes=weights is None)
    weights = card.read_optional(weights, graphs.shape[:1], WITH_BOOL, floats=True)
    observed = card.put_observed(trees, tree_weights, graphs.dtype, graphs.shape)
    out = graphs.empty(3)
    graphs.launch(
        "tree_gradient", out, weights is not None, card.put(weights, graphs.dtype), *observed
    )
    return out, card.full(graphs.shape[:1], 0, graphs.dtype)


def is_tree(card: Card, given: Given) -> Array:
    heads = card.read(given[0], (None, None), INTEGERS)
    lengths, longest = card.read_sentence_lengths(given[1], heads, heads.shape[1])
    out = card.empty(heads.shape[:1], "bool")
    sentences = *heads.shape, longest, card.put(lengths, "int64"), *_read_kind(given)
    card.launch("tree_is_tree", *sentences, card.put(heads, "int64"), out)
    return out
