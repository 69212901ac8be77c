"""Each operation's derivative as calls of other operations, for any framework.

A rule takes the framework's module, the operation's arguments, the results that it asked to keep,
and each result's upstream gradient. It gives a dict of gradients by the arguments' positions. Of
that module it needs `call`, `forbid` and `zeros_like`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from arcwise._frameworks.context import Array
from arcwise._frameworks.ops import OPS

Gradients = dict[int, Array]

_ORDERS = (
    "arcwise has no derivative of this order: log_partition and log_prob have two, "
    "and marginals, entropy and decoder scores have one (autograd.functional.hvp takes three: "
    "use vhp)"
)


class Rule(NamedTuple):
    backward: Callable[..., Gradients]
    kept: tuple[int, ...] = ()


def _refusal(message: str) -> Rule:
    def backward(*_: object) -> Gradients:
        raise NotImplementedError(message)

    return Rule(backward)


class _Distribution:
    """Each derivative is a call of the family's `gradient` operation."""

    def __init__(self, family: str) -> None:
        self.family, op = family, OPS[f"{family}_log_partition"]
        self.parts, self.shared = op.leading, len(op.parameters)

    def rules(self) -> dict[str, Rule]:
        rules = {
            "log_partition": Rule(self.log_partition),
            "marginals": Rule(self.marginals),
            "entropy": Rule(self.entropy),
            "log_weight": Rule(self.log_weight),
            "decode": Rule(self.structures, (0,)),
            "top_k": Rule(self.structures, (0,)),
            "gradient": Rule(self.hessian),
        }
        return {f"{self.family}_{name}": rule for name, rule in rules.items()}

    def derive(
        self,
        ops: Any,
        inputs: Sequence[Any],
        weights: Array,
        observed: tuple[Array, Array] = (None, None),
        mode: str = "none",
        direction: Sequence[Array] = (),
    ) -> tuple[Gradients, Array]:
        direction = [*direction, *[None] * (self.parts - len(direction))]
        *gradients, tangents = ops.call(
            f"{self.family}_gradient", *inputs[: self.shared], weights, *observed, mode, *direction
        )
        return dict(enumerate(gradients)), tangents

    def log_partition(self, ops: Any, inputs: list[Any], _: object, upstream: Array) -> Gradients:
        return self.derive(ops, inputs, upstream)[0]

    def entropy(self, ops: Any, inputs: list[Any], _: object, upstream: Array) -> Gradients:
        return self.derive(ops, inputs, upstream, mode="scores")[0]

    def marginals(self, ops: Any, inputs: list[Any], _: object, upstream: Array) -> Gradients:
        matters = abs(upstream).sum((1, 2)) != 0  # Several times as fast as any().
        return self.derive(ops, inputs, matters, mode="direction", direction=[upstream])[0]

    def log_weight(self, ops: Any, inputs: list[Any], _: object, upstream: Array) -> Gradients:
        gold, is_normalised = inputs[-2:]
        if not is_normalised:
            raise NotImplementedError(_ORDERS)
        if gold.ndim == 2:
            return self.derive(ops, inputs, -upstream, (gold[:, None], upstream[:, None]))[0]
        restricted = ops.forbid(inputs[: self.parts], gold)
        part = self.derive(ops, [restricted, *inputs[1:]], upstream)[0]
        whole = self.derive(ops, inputs, upstream)[0]
        return {i: part[i] - whole[i] for i in part}

    def structures(
        self, ops: Any, inputs: list[Any], kept: list[Array], _: object, upstream: Array
    ) -> Gradients:
        is_ranked = upstream.ndim == 2
        observed = (kept[0], upstream) if is_ranked else (kept[0][:, None], upstream[:, None])
        return self.derive(ops, inputs, None, observed)[0]

    def hessian(self, ops: Any, inputs: list[Any], _: object, *upstream: Array) -> Gradients:
        weights, structures, _, mode = inputs[self.shared : self.shared + 4]
        if mode != "none" or weights is None:
            raise NotImplementedError(_ORDERS)
        direction = upstream[: self.parts]
        gradients, tangents = self.derive(
            ops, inputs, weights, (None, None), "direction", direction
        )
        gradients[self.shared] = tangents
        if structures is not None:
            scores = [
                ops.zeros_like(gradients[i]) if d is None else d for i, d in enumerate(direction)
            ]
            rest = *inputs[self.parts : self.shared], structures[:, 0], False
            gradients[self.shared + 2] = ops.call(f"{self.family}_log_weight", *scores, *rest)[
                :, None
            ]
        return gradients


def _log_marginals(ops: Any, inputs: list[Any], _: object, upstream: Array) -> Gradients:
    return dict(enumerate(ops.call("crf_log_marginals_gradient", *inputs, upstream)))


def _arcs(ops: Any, inputs: list[Any], kept: list[Array], upstream: Array, _: object) -> Gradients:
    projections = kept[0] if inputs[4] else None
    return dict(enumerate(ops.call("biaffine_arc_gradients", *inputs[:4], upstream, projections)))


def _pairs(ops: Any, inputs: list[Any], _: object, upstream: Array) -> Gradients:
    return dict(enumerate(ops.call("biaffine_pair_gradients", *inputs, upstream)))


def _labels(ops: Any, inputs: list[Any], _: object, upstream: Array) -> Gradients:
    return dict(enumerate(ops.call("biaffine_label_gradients", *inputs[:4], upstream, inputs[4])))


# An operation that is not here has no results that a gradient could reach.
RULES = {
    **_Distribution("crf").rules(),
    **_Distribution("tree").rules(),
    "crf_expected_counts": _refusal(
        "expected_counts has no derivative; use log_partition and marginals"
    ),
    "crf_log_marginals": Rule(_log_marginals),
    "crf_log_marginals_gradient": _refusal("log_marginals has no second derivative"),
    "biaffine_arc_scores": Rule(_arcs, (1,)),
    "biaffine_pair_scores": Rule(_pairs),
    "biaffine_label_scores": Rule(_labels),
    **dict.fromkeys(
        [f"biaffine_{kind}_gradients" for kind in ("arc", "pair", "label")],
        _refusal("arcwise's biaffine functions have no second derivative"),
    ),
}
