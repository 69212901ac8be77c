"""Passes tensors to the compiled module and back, without a copy where the kernel can read them."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad

from arcwise import _core

_core.borrow_openmp("libtorch_cpu.so")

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
            return tensor if tensor.numel() else tensor.long()
        array = np.asarray(value) if hasattr(value, "__array__") else np.from_dlpack(value)
        return torch.from_numpy(array.copy())
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array of numbers") from error
    except (TypeError, AttributeError, RuntimeError) as error:
        kind = type(value).__name__
        raise TypeError(f"{name} is of type {kind}; expected an array of numbers") from error


def _to_core(value: object) -> object:
    if isinstance(value, tuple):
        return tuple([_to_core(part) for part in value])
    if not isinstance(value, Tensor):
        return value
    if not value.is_cpu:
        value = value.cpu()
    if value.dtype not in _NUMPY_FLOATS and value.is_floating_point():
        value = value.float()
    # Tensor.numpy() would pin the size of the storage, which sharded training must change.
    return torch.to_dlpack(value)


def _from_core(value: Any, device: torch.device) -> Any:
    if isinstance(value, tuple):
        return tuple([_from_core(part, device) for part in value])
    if not isinstance(value, np.ndarray):
        return value
    tensor = torch.from_numpy(value)
    if device.type == "cpu":
        return tensor
    if device.type not in _warned_of:
        _warned_of.add(device.type)
        message = f"this build of arcwise has no {device.type} kernels, so it computes on the CPU"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    return tensor.to(device)


def call_core(function: Callable[..., Any], device: torch.device, *arguments: object) -> Any:
    """Runs a compiled function on PyTorch's threads, and puts its results on `device`."""
    results = _core.call_on_host_threads(torch.get_num_threads(), function, _to_core(arguments))
    return _from_core(results, device)
