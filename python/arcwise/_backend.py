"""Chooses among the compiled module and its forms for PyTorch and CuPy, which share their names."""

import operator
import os
import sys
from typing import Any

from arcwise import _core


def kernels_for(*arrays: object) -> Any:
    # Nothing can be a framework's array until someone else has imported that framework.
    torch = sys.modules.get("torch")
    if torch is not None:
        for array in arrays:
            if isinstance(array, torch.Tensor):
                from arcwise import _torch

                return _torch
    cupy = sys.modules.get("cupy")
    if cupy is not None:
        for array in arrays:
            if isinstance(array, cupy.ndarray):
                from arcwise._cuda.cupy import CupyKernels

                return CupyKernels(array.device.id)
    return _core


def seed_for(kernels: Any, seed: int | None) -> int | None:
    """A seed of 63 bits. With tensors, None is left for PyTorch's generator to fill."""
    if seed is None:
        follows_torch = kernels.__name__ == "arcwise._torch"
        return None if follows_torch else int.from_bytes(os.urandom(8), "little") >> 1
    if not isinstance(seed, int) and not hasattr(seed, "__index__"):
        raise TypeError(f"seed is {seed!r}; expected an integer or None")
    return operator.index(seed) % 2**63
