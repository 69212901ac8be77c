"""The CRF operators."""

import math
from typing import Any

import torch
from torch import Tensor

from arcwise import _core
from arcwise._torch import gpu
from arcwise._torch.distributions import Family, Given
from arcwise._torch.operators import define, empty_result, is_plain_eager, no_derivative
from arcwise._torch.tensors import as_tensor, call_core

FAMILY = Family(
    "crf",
    "tags",
    ["Tensor emissions", "Tensor transitions", "Tensor? start", "Tensor? end"],
    ["Tensor? lengths", "Tensor? mask"],
)


def _fake_counts(*inputs: Any) -> Any:
    size, _, tags = inputs[0].shape
    shapes = (size,), inputs[0].shape, (tags, tags), (tags,), (tags,)
    return tuple([empty_result([*inputs[:4], inputs[-1]], *shape) for shape in shapes])


_expected_counts = define(
    "crf_expected_counts",
    _core.crf_expected_counts,
    FAMILY.shared,
    ["Tensor? weights"],
    5,
    _fake_counts,
    no_derivative("expected_counts has no derivative; use log_partition and marginals"),
)


def expected_counts(given: Given, weights: Any) -> Any:
    return _expected_counts(*FAMILY.inputs(given), as_tensor("weights", weights))


class _Likelihood(torch.autograd.Function):
    """The summed log-probability. All items share one upstream gradient, so one pass serves both
    directions. It is no operator, as the dispatcher would cost as much as the kernel."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Any:
        total, *gradients = call_core(
            _core.crf_likelihood, inputs[0].device, inputs[:-1], inputs[-1]
        )
        ctx.save_for_backward(*inputs, *gradients)
        # To look for NaN on a GPU would be to wait for it.
        ctx.is_unread = gpu.card_for(total.device) is not None
        ctx.has_nan = not ctx.is_unread and math.isnan(total.item())
        return total

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        inputs, kept = saved[:-4], saved[-4:]
        # The general rule has a derivative of its own, and knows that 0 upstream clears NaN.
        if torch.is_grad_enabled() or ctx.has_nan:
            gradients = FAMILY.log_prob_backward(
                [*inputs, True], None, upstream.expand(len(inputs[0]))
            )
        else:
            gradients = {i: g * upstream for i, g in enumerate(kept) if ctx.needs_input_grad[i]}
            if ctx.is_unread:
                is_zero = upstream == 0
                gradients = {i: g.masked_fill_(is_zero, 0) for i, g in gradients.items()}
        return tuple(
            [gradients[i] if needed else None for i, needed in enumerate(ctx.needs_input_grad)]
        )


def log_prob(given: Given, tags: Tensor, summed: bool) -> Tensor:
    inputs = [*FAMILY.inputs(given), tags]
    trains = torch.is_grad_enabled() and any(s is not None and s.requires_grad for s in inputs[:4])
    is_together = all(s is None or s.device == inputs[0].device for s in inputs[1:4])
    if summed and trains and tags.dtype != torch.bool and is_together and is_plain_eager(inputs):
        total: Tensor = _Likelihood.apply(*inputs)  # type: ignore[no-untyped-call]
        return total
    per_item: Tensor = FAMILY.log_weight(given, tags, True)
    return per_item.sum() if summed else per_item
