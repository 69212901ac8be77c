"""The biaffine functions on a card. The products with the weight are the framework's own."""

import math
from typing import Any

from arcwise import _core
from arcwise._cuda.card import HALVES, INTEGERS, TYPE_NUMBERS, Array, Card, require, require_heads

Given = tuple[Any, ...]
Gradients = tuple[Array, Array, Array]


class _Vectors:
    """(dep, head, weight, lengths), checked."""

    def __init__(self, card: Card, given: Given, labelled: bool) -> None:
        dep = card.read(given[0], (None,) * 3, INTEGERS, floats=True)
        self.card, (self.size, self.width, _) = card, dep.shape
        head = card.read(given[1], (self.size, self.width, None), INTEGERS, floats=True)
        weight = card.read(given[2], (None,) * (2 + labelled), INTEGERS, floats=True)
        self.labels, self.rows, self.columns = (1, *weight.shape)[-3:]
        require(self.rows - dep.shape[2] in (0, 1) and self.columns - head.shape[2] in (0, 1))
        self.lengths, _ = card.read_sentence_lengths(given[3], dep, _core.MAX_TREE_WORDS)
        self.dtype = card.float_type(dep, head, weight)
        self.vector_type = self._stored_type(dep, head)
        self.dep, self.head = card.put(dep, self.vector_type), card.put(head, self.vector_type)
        self.weight = card.put(weight, self._stored_type(weight))

    def read_heads(self, given: Any) -> Array:
        heads = self.card.read(given, (self.size, self.width), INTEGERS)
        require_heads(heads, self.lengths, first=0, least=-1)
        return self.card.put(heads, "int64")

    def scores(
        self, shape: tuple[int, ...], heads: Array = None, forbids_padding: bool = False
    ) -> Array:
        out = self.card.empty((self.size, *shape), self.dtype)
        self._launch("biaffine_scores", heads, forbids_padding, out)
        return out

    def gradients(self, upstream: Any, shape: tuple[int, ...], heads: Array = None) -> Gradients:
        card, dtype, words = self.card, self.dtype, self.size * self.width
        upstream = card.put(card.read(upstream, (self.size, *shape), floats=True), dtype)
        of_dep = card.empty(self.dep.shape, dtype)
        of_projected = card.empty((words, self.labels * self.rows), dtype)
        used_heads = card.empty((words, self.columns), dtype)
        self._launch("biaffine_gradients", heads, upstream, of_dep, of_projected, used_heads)
        of_head = card.multiply(of_projected, _matrix(self.weight)[:, : self.head.shape[2]], dtype)
        of_weight = card.multiply(of_projected.T, used_heads, dtype)
        return of_dep, of_head.reshape(self.head.shape), of_weight.reshape(self.weight.shape)

    def _stored_type(self, *arrays: Array) -> str:
        """Half precision on the card is read as it is."""
        names = {self.card.type_of(a) if self.card.owns(a) else self.dtype for a in arrays}
        is_half = len(names) == 1 and names <= set(HALVES) and self.dtype == "float32"
        return names.pop() if is_half else self.dtype

    def _launch(self, name: str, *rest: Any) -> None:
        card, weight, features = self.card, _matrix(self.weight), self.head.shape[2]
        projected = card.multiply(_matrix(self.head), weight[:, :features].T, self.dtype)
        bias = card.put(weight[:, features], self.dtype) if self.columns > features else None
        sizes = (
            self.size,
            self.width,
            self.labels,
            self.dep.shape[2],
            self.rows,
            features,
            self.columns,
        )
        arrays = self.dep, self.head, projected, bias, card.put(self.lengths, "int64")
        card.launch(name, TYPE_NUMBERS[self.vector_type], *sizes, *arrays, *rest)


def _matrix(array: Array) -> Array:
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])


def arc_scores(card: Card, given: Given, keep: bool) -> tuple[Array, Array]:
    """The second result is only in the shape of the CPU's projections."""
    vectors = _Vectors(card, given, labelled=False)
    scores = vectors.scores((vectors.width,) * 2, forbids_padding=True)
    return scores, card.empty((keep * vectors.size, *vectors.head.shape[1:]), vectors.dtype)


def pair_scores(card: Card, given: Given) -> Array:
    vectors = _Vectors(card, given, labelled=True)
    return vectors.scores((vectors.labels, vectors.width, vectors.width))


def label_scores(card: Card, given: Given, heads: Any) -> Array:
    vectors = _Vectors(card, given, labelled=True)
    return vectors.scores((vectors.width, vectors.labels), vectors.read_heads(heads))


def arc_gradients(card: Card, given: Given, upstream: Any, _projections: object) -> Gradients:
    vectors = _Vectors(card, given, labelled=False)
    return vectors.gradients(upstream, (vectors.width,) * 2)


def pair_gradients(card: Card, given: Given, upstream: Any) -> Gradients:
    vectors = _Vectors(card, given, labelled=True)
    return vectors.gradients(upstream, (vectors.labels, vectors.width, vectors.width))


def label_gradients(card: Card, given: Given, upstream: Any, heads: Any) -> Gradients:
    vectors = _Vectors(card, given, labelled=True)
    return vectors.gradients(upstream, (vectors.width, vectors.labels), vectors.read_heads(heads))
