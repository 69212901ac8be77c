"""Passes tensors to the compiled module and back, without a copy where the kernel can read them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad

from arcwise import _core, _cuda
from arcwise._torch import gpu

_core.borrow_openmp("libtorch_cpu.so")

_CPU = torch.device("cpu")


def as_tensor(name: str, value: Any) -> Any:
    """Leaves None as it is."""
    if isinstance(value, Tensor):
        # An operator without a forward rule would drop the tangent in silence.
        if forward_ad._current_level >= 0 and forward_ad.unpack_dual(value).tangent is not None:
            raise NotImplementedError("arcwise has no forward-mode derivatives")
        return value
    if value is None:
        return None
    try:
        if isinstance(value, (list, tuple)):  # PyTorch 2.4 cannot compile a union.
            tensor = torch.tensor(value, device="cpu")
            if tensor.is_floating_point():
                return torch.tensor(
                    value, device="cpu", dtype=torch.float64 if tensor.numel() else torch.int64
                )
            return tensor
        array = np.asarray(value) if hasattr(value, "__array__") else np.from_dlpack(value)
        return torch.from_numpy(array.copy())
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array of numbers") from error
    except (TypeError, AttributeError, RuntimeError) as error:
        kind = type(value).__name__
        raise TypeError(f"{name} is of type {kind}; expected an array of numbers") from error


def _to_core(values: Sequence[Any]) -> tuple[Any, ...]:
    converted = []
    for value in values:
        if isinstance(value, Tensor):
            # Tensor.numpy() would pin the size of the storage, which sharded training must change.
            value = torch.to_dlpack(gpu.readable_on_host(value))
        elif type(value) is tuple:
            value = _to_core(value)
        converted.append(value)
    return tuple(converted)


def call_core(function: Callable[..., Any], device: torch.device, *arguments: object) -> Any:
    """Runs a compiled function on `device` if it has that kernel, and else on PyTorch's threads."""
    if (card := gpu.card_for(device)) and _cuda.has_kernel(function, arguments):
        return _cuda.call(card, function, *arguments)
    results = _core.call_on_host_threads(torch.get_num_threads(), function, _to_core(arguments))
    convert = torch.from_numpy if device == _CPU else lambda a: torch.from_numpy(a).to(device)
    if isinstance(results, tuple):
        return tuple(map(convert, results))
    return convert(results) if isinstance(results, np.ndarray) else results
