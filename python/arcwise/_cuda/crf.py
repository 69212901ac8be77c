"""The CRF functions on a card."""

from typing import Any

import numpy as np

from arcwise import _core
from arcwise._cuda.card import INTEGERS, TYPE_NUMBERS, WITH_BOOL, Array, Card, require

Given = tuple[Any, ...]


class _Chains:
    """(emissions, transitions, start, end, lengths, mask), checked. Weights may widen the type."""

    def __init__(
        self, card: Card, given: Given, weights: Any = None, widening: bool = False
    ) -> None:
        emissions = card.read(given[0], (None,) * 3, INTEGERS, floats=True)
        self.card, self.shape = card, tuple(emissions.shape)
        self.size, self.width, tags = self.shape
        require(1 <= tags <= _core.MAX_TAGS and (given[4] is None or given[5] is None))
        self.scores = [emissions, card.read(given[1], (tags, tags), INTEGERS, floats=True)]
        self.scores += [card.read_optional(s, (tags,), INTEGERS, floats=True) for s in given[2:4]]
        self.lengths = card.read_lengths(given[4], self.size, self.width)
        self.mask = card.read_optional(given[5], self.shape[:2], WITH_BOOL, floats=True)
        if isinstance(self.mask, np.ndarray):
            require(((self.mask == 0) | (self.mask == 1)).all())
        self.weights = card.read_optional(weights, (self.size,), WITH_BOOL, floats=True)
        self.dtype = card.float_type(*self.scores, self.weights if widening else None)

    def empty(self, *shape: int) -> Array:
        return self.card.empty(shape, self.dtype)

    def empty_scores(self) -> list[Array]:
        tags = self.shape[2]
        return [self.empty(*self.shape), self.empty(tags, tags), self.empty(tags), self.empty(tags)]

    def require_tags(self, tags: Array) -> None:
        """Only where that needs no wait for the card."""
        padding = self.mask if self.lengths is None else self.lengths
        if isinstance(tags, np.ndarray) and isinstance(padding, np.ndarray | None):
            if self.lengths is not None:
                padding = np.arange(self.width) < self.lengths[:, None]
            live = tags if padding is None else tags[padding != 0]
            require(((live >= 0) & (live < self.shape[2])).all())

    def launch(self, name: str, *rest: Any) -> None:
        card, put = self.card, self.card.put
        is_bool = self.mask is None or card.name_of_type(self.mask) == "bool"
        masks = (put(self.mask, "bool"), None) if is_bool else (None, put(self.mask, "float32"))
        scores = [put(part, self.dtype) for part in self.scores]
        lengths = put(self.lengths, "int64")
        card.launch(name, TYPE_NUMBERS[self.dtype], *scores, *self.shape, lengths, *masks, *rest)

    def derive(
        self,
        out: list[Array],
        per_item: Array = None,
        expects: bool = True,
        weighs_words: bool = False,
        observed: tuple[int, Array, Array] = (0, None, None),
    ) -> None:
        weights = self.card.put(self.weights, self.dtype)
        self.launch("crf_gradient", per_item, *out, expects, weights, weighs_words, *observed)


def decode(card: Card, given: Given, check: bool) -> tuple[Array, Array]:
    chains = _Chains(card, given)
    tags, scores = card.empty(chains.shape[:2], "int64"), chains.empty(chains.size)
    chains.launch("crf_decode", tags, scores)
    if check:
        card.require_answers(scores)
    return tags, scores


def log_weight(card: Card, given: Given, gold: Any = None, has_gold: bool = False) -> Array:
    chains = _Chains(card, given)
    tags, permitted = card.read_gold(gold, chains.shape) if has_gold else (None, None)
    chains.require_tags(tags)
    out = chains.empty(chains.size)
    chains.launch("crf_log_weight", card.put(tags, "int64"), card.put(permitted, "bool"), out)
    return out


def marginals(card: Card, given: Given) -> Array:
    chains = _Chains(card, given)
    out = chains.empty(*chains.shape)
    chains.derive([out, None, None, None])
    return out


def expected_counts(card: Card, given: Given, weights: Any) -> tuple[Array, ...]:
    chains = _Chains(card, given, weights, widening=True)
    log_partition, out = chains.empty(chains.size), chains.empty_scores()
    chains.derive(out, log_partition)
    return log_partition, *out


def gradient(
    card: Card, given: Given, weights: Any, paths: Any, path_weights: Any, *_: object
) -> tuple[Array, ...]:
    chains = _Chains(card, given, weights)
    out = chains.empty_scores()
    observed = card.put_observed(paths, path_weights, chains.dtype, chains.shape)
    chains.derive(out, None, weights is not None, True, observed)
    return *out, card.full((chains.size,), 0, chains.dtype)


def likelihood(card: Card, given: Given, gold: Any) -> tuple[Array, ...]:
    chains = _Chains(card, given)
    tags = card.read(gold, chains.shape[:2], INTEGERS)
    chains.require_tags(tags)
    chains.weights = card.full((chains.size,), -1, chains.dtype)
    observed = 1, card.put(tags, "int64"), card.full((chains.size,), 1, chains.dtype)
    log_probs, out = chains.empty(chains.size), chains.empty_scores()
    chains.derive(out, log_probs, True, True, observed)
    return log_probs.sum(), *out
