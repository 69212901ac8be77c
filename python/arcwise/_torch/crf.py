"""The CRF operators."""

from typing import Any

import torch
from torch import Tensor

from arcwise import _core
from arcwise._torch.distributions import Family, Given, Gradients
from arcwise._torch.operators import define, no_derivative, result_type
from arcwise._torch.tensors import as_tensor

FAMILY = Family(
    "crf",
    "tags",
    ["Tensor emissions", "Tensor transitions", "Tensor? start", "Tensor? end"],
    ["Tensor? lengths", "Tensor? mask"],
)


def _fake_counts(inputs: Given, dtype: torch.dtype, first: tuple[int, ...]) -> Any:
    tags = inputs[0].shape[2]
    shapes = first, inputs[0].shape, (tags, tags), (tags,), (tags,)
    return tuple([inputs[0].new_empty(shape, dtype=dtype) for shape in shapes])


def _scale(factor: Tensor, *gradients: Tensor) -> tuple[Tensor, ...]:
    """A factor of 0 clears NaN too. Inside an operator, the test costs no pass over the values."""
    number = factor.item()
    return tuple([g * number if number != 0 else torch.zeros_like(g) for g in gradients])


torch.library.define(
    "arcwise::scale",
    "(Tensor factor, Tensor a, Tensor b, Tensor c, Tensor d) -> (Tensor, Tensor, Tensor, Tensor)",
)
torch.library.impl("arcwise::scale", "default", _scale)
torch.library.register_fake("arcwise::scale", lambda _, *parts: tuple(map(torch.empty_like, parts)))


def _likelihood_backward(
    inputs: list[Any], kept: list[Tensor], upstream: Tensor, *_: Any
) -> Gradients:
    if torch.is_grad_enabled():  # A second derivative may follow.
        return FAMILY.log_prob_backward([*inputs, True], None, upstream.expand(len(inputs[0])))
    return dict(enumerate(torch.ops.arcwise.scale.default(upstream, *kept)))


_expected_counts = define(
    "crf_expected_counts",
    _core.crf_expected_counts,
    FAMILY.shared,
    ["Tensor? weights"],
    5,
    lambda *i: _fake_counts(i, result_type([*i[:4], i[-1]]), i[0].shape[:1]),
    no_derivative("expected_counts has no derivative; use log_partition and marginals"),
)
_likelihood = define(
    "crf_likelihood",
    _core.crf_likelihood,
    FAMILY.shared,
    ["Tensor tags"],
    5,
    lambda *i: _fake_counts(i, result_type(i[:4]), ()),
    _likelihood_backward,
    [1, 2, 3, 4],
)


def expected_counts(given: Given, weights: Any) -> Any:
    return _expected_counts(*FAMILY.inputs(given), as_tensor("weights", weights))


def log_prob(given: Given, tags: Tensor, summed: bool) -> Tensor:
    """In training, a sum gets its gradient from the same pass: all items share one upstream."""
    inputs = FAMILY.inputs(given)
    trains = torch.is_grad_enabled() and any(s is not None and s.requires_grad for s in inputs[:4])
    if summed and trains and tags.dtype != torch.bool and not torch.jit.is_tracing():
        total: Tensor = _likelihood(*inputs, tags)[0]
        return total
    per_item: Tensor = FAMILY.log_weight(given, tags, True)
    return per_item.sum() if summed else per_item
