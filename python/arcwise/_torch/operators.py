"""Registers compiled functions as PyTorch operators, so that autograd and compilers see them."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from arcwise._torch.tensors import call_core

# backward(inputs, outputs that were kept, *upstream) gives a dict of gradients by input position.
Backward = Callable[..., dict[int, Any]]


def result_type(scores: Sequence[Tensor | None]) -> torch.dtype:
    """The kernels' own rule: the widest float, at least float32, and float64 for integers."""
    floats = [s.dtype for s in scores if s is not None and s.is_floating_point()]
    return torch.float64 if torch.float64 in floats or not floats else torch.float32


def empty_result(scores: Sequence[Any], *shape: int) -> Any:
    """What a fake kernel returns for these scores."""
    return scores[0].new_empty(shape, dtype=result_type(scores))


def is_plain_eager(tensors: Sequence[Tensor | None]) -> bool:
    """Whether these are ordinary tensors, and no compiler, tracer or mode needs an operator."""
    return not (
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack()
        or torch.overrides.has_torch_function(tensors)
    ) and all(
        t is None or (type(t) in (Tensor, torch.nn.Parameter) and not t.is_meta and not t.is_neg())
        for t in tensors
    )


def no_derivative(message: str) -> Backward:
    def backward(*_: object) -> dict[int, Any]:
        raise NotImplementedError(message)

    return backward


def define(
    name: str,
    kernel: Callable[..., Any],
    shared: Sequence[str],
    own: Sequence[str],
    outputs: int,
    fake: Callable[..., Any],
    backward: Backward | None = None,
    kept_outputs: Sequence[int] = (),
    *,
    may_wait: bool = False,
) -> Any:
    """An operator with the arguments `shared + own`. The kernel gets the shared ones as a tuple.

    `fake` takes the operator's arguments and gives empty results of the right shape. One that
    `may_wait` for a GPU is left out of a compiler's CUDA graphs, where PyTorch can do that.
    """
    name, count = f"arcwise::{name}", len(shared)
    results = "Tensor" if outputs == 1 else f"({', '.join(['Tensor'] * outputs)})"
    tags = (
        [torch.Tag.cudagraph_unsafe] if may_wait and hasattr(torch.Tag, "cudagraph_unsafe") else []
    )
    torch.library.define(name, f"({', '.join([*shared, *own])}) -> {results}", tags=tags)

    def compute(*inputs: Any) -> Any:
        return call_core(kernel, inputs[0].device, inputs[:count], *inputs[count:])

    torch.library.impl(name, "default", compute)

    def checked_fake(*inputs: Any) -> Any:
        # One meta tensor is enough to get here, and empty results on a real device are garbage.
        for argument, value in zip([*shared, *own], inputs, strict=True):
            if isinstance(value, Tensor) and value.is_meta and not inputs[0].is_meta:
                raise ValueError(
                    f"{argument.split()[1]} is on the meta device, so it has no values"
                )
        return fake(*inputs)

    torch.library.register_fake(name, checked_fake)
    operator = getattr(torch.ops.arcwise, name.split("::")[1]).default
    return operator if backward is None else _with_backward(name, operator, backward, kept_outputs)


def _with_backward(
    name: str, operator: Any, backward: Backward, kept_outputs: Sequence[int]
) -> Any:
    def remember(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        tensors = [value if isinstance(value, Tensor) else None for value in inputs]
        ctx.save_for_backward(*tensors, *[output[i] for i in kept_outputs])
        ctx.options = [None if isinstance(value, Tensor) else value for value in inputs]
        ctx.set_materialize_grads(False)

    def differentiate(ctx: Any, *upstream: Tensor | None) -> tuple[Tensor | None, ...]:
        saved, count = ctx.saved_tensors, len(ctx.options)
        if all(gradient is None for gradient in upstream):
            return (None,) * count
        inputs = [saved[i] if option is None else option for i, option in enumerate(ctx.options)]
        gradients = backward(inputs, saved[count:], *upstream)
        return tuple(
            [
                gradients[i].to(inputs[i].device) if needed and i in gradients else None
                for i, needed in enumerate(ctx.needs_input_grad[:count])
            ]
        )

    torch.library.register_autograd(name, differentiate, setup_context=remember)

    class ForTransforms(torch.autograd.Function):
        """`torch.func` cannot use a backward that is registered on an operator."""

        generate_vmap_rule = True
        setup_context = staticmethod(remember)
        backward = staticmethod(differentiate)

        @staticmethod
        def forward(*inputs: Any) -> Any:
            return operator(*inputs)

    def call(*inputs: Any) -> Any:
        if not torch.compiler.is_compiling() and torch._C._are_functorch_transforms_active():
            return ForTransforms.apply(*inputs)  # type: ignore[no-untyped-call]
        return operator(*inputs)

    return call
