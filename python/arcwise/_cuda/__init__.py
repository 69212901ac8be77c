"""The compiled module's functions on a GPU, for any framework that has a `Card`."""

from collections.abc import Callable, Sequence
from typing import Any

from arcwise import _core
from arcwise._cuda import biaffine, crf, tree
from arcwise._cuda.card import Card

_KERNELS: dict[object, Callable[..., Any]] = {
    _core.crf_decode: crf.decode,
    _core.crf_log_partition: crf.log_weight,
    _core.crf_log_weight: crf.log_weight,
    _core.crf_marginals: crf.marginals,
    _core.crf_expected_counts: crf.expected_counts,
    _core.crf_gradient: crf.gradient,
    _core.crf_likelihood: crf.likelihood,
    _core.tree_decode: tree.decode,
    _core.tree_log_partition: tree.log_weight,
    _core.tree_log_weight: tree.log_weight,
    _core.tree_marginals: tree.marginals,
    _core.tree_gradient: tree.gradient,
    _core.tree_is_tree: tree.is_tree,
    _core.biaffine_arc_scores: biaffine.arc_scores,
    _core.biaffine_pair_scores: biaffine.pair_scores,
    _core.biaffine_label_scores: biaffine.label_scores,
    _core.biaffine_arc_gradients: biaffine.arc_gradients,
    _core.biaffine_pair_gradients: biaffine.pair_gradients,
    _core.biaffine_label_gradients: biaffine.label_gradients,
}


def has_kernel(function: object, arguments: Sequence[Any]) -> bool:
    """The forms that only second derivatives ask for have none."""
    if function is _core.crf_gradient or function is _core.tree_gradient:
        return bool(arguments[4] == "nothing")
    if function is _core.crf_log_weight or function is _core.tree_log_weight:
        return bool(arguments[2])
    return function in _KERNELS


def call(card: Card, function: Callable[..., Any], *arguments: Any) -> Any:
    """What `function(*arguments)` gives on the CPU, errors too, from the card's kernel."""
    return card.run(lambda: _KERNELS[function](card, *arguments), function, arguments)
