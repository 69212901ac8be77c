"""The operators that every distribution has. Each derivative is a call of its `gradient` kernel."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from arcwise import _core
from arcwise._torch.gpu import moved
from arcwise._torch.operators import define, empty_result, result_type
from arcwise._torch.tensors import as_tensor

Given = tuple[Any, ...]
Gradients = dict[int, Any]


class Family:
    """An operator's inputs are the scores, then the context, then its own arguments."""

    def __init__(self, name: str, gold: str, scores: list[str], context: list[str]) -> None:
        self.gold, self.parts, self.shared = gold, len(scores), scores + context
        self.tensor_names = [a.split()[1] for a in self.shared if a.startswith("Tensor")]

        def make(function: str, own: list[str], *rest: Any, kernel: Any = None) -> Any:
            kernel = kernel or getattr(_core, f"{name}_{function}")
            may_wait = function not in ("log_partition", "marginals", "log_weight")
            return define(f"{name}_{function}", kernel, self.shared, own, *rest, may_wait=may_wait)

        def sample(given: Given, n: int, seed: Any, check: bool) -> Any:
            return getattr(_core, f"{name}_sample")(given, n, int(torch.from_dlpack(seed)), check)

        per_item, per_part, back = (
            self._fake_per_item,
            self._fake_per_part,
            self._structures_backward,
        )
        self._log_partition = make("log_partition", [], 1, per_item, self._log_partition_backward)
        self._marginals = make("marginals", [], 1, per_part, self._marginals_backward)
        self._entropy = make("entropy", [], 1, per_item, self._entropy_backward)
        own = ["Tensor gold", "bool normalised"]
        self._log_weight = make("log_weight", own, 1, per_item, self.log_prob_backward)
        self._decode = make("decode", ["bool check"], 2, self._fake_best, back, [0])
        self._top_k = make("top_k", ["SymInt k", "bool check"], 2, self._fake_ranked, back, [0])
        own = ["SymInt n", "Tensor seed", "bool check"]
        self._sample = make("sample", own, 1, lambda *i: self._fake_ranked(*i)[0], kernel=sample)
        own = ["Tensor? weights", "Tensor? structures", "Tensor? structure_weights", "str along"]
        own += [f"Tensor? direction{part}" for part in range(self.parts)]
        self._gradient = make("gradient", own, self.parts + 1, self._fake_gradient, self._hessian)

    def inputs(self, given: Given) -> list[Any]:
        if given[0] is None:
            raise TypeError(f"{self.tensor_names[0]} is None; expected an array of numbers")
        tensors = [as_tensor(name, given[i]) for i, name in enumerate(self.tensor_names)]
        return [*tensors, *given[len(tensors) :]]

    def log_partition(self, given: Given) -> Any:
        return self._log_partition(*self.inputs(given))

    def marginals(self, given: Given) -> Any:
        return self._marginals(*self.inputs(given))

    def entropy(self, given: Given) -> Any:
        return self._entropy(*self.inputs(given))

    def log_weight(self, given: Given, gold: Any, normalised: bool) -> Any:
        return self._log_weight(*self.inputs(given), as_tensor(self.gold, gold), normalised)

    def decode(self, given: Given, check: bool) -> Any:
        return self._decode(*self.inputs(given), check)

    def top_k(self, given: Given, k: int, check: bool) -> Any:
        return self._top_k(*self.inputs(given), _count("k", k), check)

    def sample(self, given: Given, n: int, seed: int | None, check: bool) -> Any:
        if seed is None:
            key = torch.randint(2**62, (), device="cpu")
        else:
            key = torch.full((), seed, dtype=torch.int64, device="cpu")
        inputs = [x.detach() if isinstance(x, Tensor) else x for x in self.inputs(given)]
        return self._sample(*inputs, _count("n", n), key, check)

    def _empty(self, inputs: Sequence[Any], *shape: int) -> Any:
        return empty_result(inputs[: self.parts], *shape)

    def _fake_per_item(self, *inputs: Any) -> Any:
        return self._empty(inputs, inputs[0].shape[0])

    def _fake_per_part(self, *inputs: Any) -> Any:
        return self._empty(inputs, *inputs[0].shape)

    def _fake_best(self, *inputs: Any) -> Any:
        structures = inputs[0].new_empty(inputs[0].shape[:2], dtype=torch.int64)
        return structures, self._fake_per_item(*inputs)

    def _fake_ranked(self, *inputs: Any) -> Any:
        (size, width), count = inputs[0].shape[:2], inputs[len(self.shared)]
        structures = inputs[0].new_empty((size, count, width), dtype=torch.int64)
        return structures, self._empty(inputs, size, count)

    def _fake_gradient(self, *inputs: Any) -> Any:
        size, _, tags = inputs[0].shape
        shapes = [inputs[0].shape, (tags, tags), (tags,), (tags,)][: self.parts]
        return tuple([self._empty(inputs, *shape) for shape in [*shapes, (size,)]])

    def _derive(
        self,
        inputs: Sequence[Any],
        weights: Tensor | None,
        observed: tuple[Tensor | None, Tensor | None] = (None, None),
        along: str = "nothing",
        direction: Sequence[Tensor | None] = (),
    ) -> tuple[Gradients, Tensor]:
        direction = [*direction, *[None] * (self.parts - len(direction))]
        shared = inputs[: len(self.shared)]
        *gradients, slopes = self._gradient(*shared, weights, *observed, along, *direction)
        return dict(enumerate(gradients)), slopes

    def _log_partition_backward(self, inputs: list[Any], _: object, upstream: Tensor) -> Gradients:
        return self._derive(inputs, upstream)[0]

    def _entropy_backward(self, inputs: list[Any], _: object, upstream: Tensor) -> Gradients:
        return self._derive(inputs, upstream, along="scores")[0]

    def _marginals_backward(self, inputs: list[Any], _: object, upstream: Tensor) -> Gradients:
        matters = (upstream != 0).flatten(1).any(1)
        return self._derive(inputs, matters, along="direction", direction=[upstream])[0]

    def log_prob_backward(self, inputs: list[Any], _: object, upstream: Tensor) -> Gradients:
        gold, normalised = inputs[-2:]
        if not normalised:
            raise NotImplementedError(_ORDERS)
        if gold.dtype != torch.bool:
            return self._derive(inputs, -upstream, (gold[:, None], upstream[:, None]))[0]
        scores = inputs[0].to(result_type(inputs[: self.parts]))
        restricted = scores.masked_fill(~moved(gold, scores.device), -math.inf)
        part = self._derive([restricted, *inputs[1:]], upstream)[0]
        whole = self._derive(inputs, upstream)[0]
        return {i: part[i] - whole[i] for i in part}

    def _structures_backward(
        self, inputs: list[Any], kept: list[Tensor], _: object, upstream: Tensor
    ) -> Gradients:
        observed = (
            (kept[0], upstream) if upstream.ndim == 2 else (kept[0][:, None], upstream[:, None])
        )
        return self._derive(inputs, None, observed)[0]

    def _hessian(self, inputs: list[Any], _: object, *upstream: Tensor | None) -> Gradients:
        count = len(self.shared)
        weights, structures, structure_weights, along = inputs[count : count + 4]
        if along != "nothing" or weights is None:
            raise NotImplementedError(_ORDERS)
        direction = upstream[: self.parts]
        gradients, gradients_of_weights = self._derive(
            inputs, weights, along="direction", direction=direction
        )
        gradients[count] = gradients_of_weights
        if structures is not None and structure_weights.requires_grad:
            as_scores = [
                torch.zeros_like(gradients[i]) if d is None else d for i, d in enumerate(direction)
            ]
            context = inputs[self.parts : count]
            gradients[count + 2] = self._log_weight(*as_scores, *context, structures[:, 0], False)[
                :, None
            ]
        return gradients


_ORDERS = (
    "arcwise has no derivative of this order: log_partition and log_prob have two, "
    "and marginals, entropy and decoder scores have one (autograd.functional.hvp takes three: "
    "use vhp)"
)


def _count(name: str, value: Any) -> Any:
    if isinstance(value, bool) or not (isinstance(value, int) or hasattr(value, "__index__")):
        raise TypeError(f"{name} is {value!r}; expected an integer")
    count = value if isinstance(value, (int, torch.SymInt)) else operator.index(value)
    if not 1 <= count <= _core.MAX_RANKS:
        raise ValueError(f"{name} is {count}; expected an integer from 1 to {_core.MAX_RANKS}")
    return count
