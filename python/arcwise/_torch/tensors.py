"""Passes tensors to the compiled module and back, without a copy where the kernel can read them."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad

from arcwise import _core

_core.borrow_openmp("libtorch_cpu.so")

_CPU = torch.device("cpu")
_NUMPY_FLOATS = (torch.float32, torch.float64, torch.float16)
_warned_of: set[str] = set()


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
        if isinstance(value, list | tuple):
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
            if not value.is_cpu:
                value = value.cpu()
            if value.dtype not in _NUMPY_FLOATS and value.is_floating_point():
                value = value.float()
            # Tensor.numpy() would pin the size of the storage, which sharded training must change.
            value = torch.to_dlpack(value)
        elif type(value) is tuple:
            value = _to_core(value)
        converted.append(value)
    return tuple(converted)


def _to_tensor(array: Any, device: torch.device) -> Tensor:
    if device.type not in _warned_of:
        _warned_of.add(device.type)
        message = f"this build of arcwise has no {device.type} kernels, so it computes on the CPU"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    return torch.from_numpy(array).to(device)


def call_core(function: Callable[..., Any], device: torch.device, *arguments: object) -> Any:
    """Runs a compiled function on PyTorch's threads, and puts its results on `device`."""
    results = _core.call_on_host_threads(torch.get_num_threads(), function, _to_core(arguments))
    convert = torch.from_numpy if device == _CPU else lambda array: _to_tensor(array, device)
    if isinstance(results, tuple):
        return tuple(map(convert, results))
    return convert(results) if isinstance(results, np.ndarray) else results
