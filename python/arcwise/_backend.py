"""Chooses between the compiled module and its PyTorch operators, which share their names."""

import operator
import os
import sys
from typing import Any

from arcwise import _core


def kernels_for(*arrays: object) -> Any:
    # Nothing can be a tensor until someone else has imported PyTorch.
    torch = sys.modules.get("torch")
    if torch is not None:
        for array in arrays:
            if isinstance(array, torch.Tensor):
                from arcwise import _torch

                return _torch
    return _core


def seed_for(kernels: Any, seed: int | None) -> int | None:
    """A seed of 63 bits. With tensors, None is left for PyTorch's generator to fill."""
    if seed is None:
        return int.from_bytes(os.urandom(8), "little") >> 1 if kernels is _core else None
    if not isinstance(seed, int) and not hasattr(seed, "__index__"):
        raise TypeError(f"seed is {seed!r}; expected an integer or None")
    return operator.index(seed) % 2**63
