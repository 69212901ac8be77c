"""A GPU as PyTorch sees it: its allocator, current stream and matrix product."""

import functools
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor

from arcwise._cuda import library
from arcwise._cuda.card import Card, HostArray

_NUMPY_FLOATS = (torch.float32, torch.float64, torch.float16)


class TorchCard(Card):
    def __init__(self, kernels: Any, device: torch.device, multiplies_halves: bool) -> None:
        super().__init__(kernels, device.index or 0)
        self.device, self._multiplies_halves = device, multiplies_halves

    def selected(self) -> AbstractContextManager[Any]:
        return torch.cuda.device(self.index)

    def stream(self) -> int:
        return int(torch.cuda.current_stream(self.index).cuda_stream)

    def owns(self, value: object) -> bool:
        return isinstance(value, Tensor) and value.device == self.device

    def type_of(self, array: Tensor) -> str:
        return str(array.dtype).removeprefix("torch.")

    def address(self, array: Tensor) -> int:
        return array.data_ptr()

    def empty(self, shape: Sequence[int], dtype: str) -> Tensor:
        return torch.empty(shape, dtype=getattr(torch, dtype), device=self.device)

    def full(self, shape: Sequence[int], value: float, dtype: str) -> Tensor:
        return torch.full(shape, value, dtype=getattr(torch, dtype), device=self.device)

    def contiguous(self, array: Tensor, dtype: str) -> Tensor:
        wanted = getattr(torch, dtype)
        if array.dtype != wanted:
            array = array.to(wanted, memory_format=torch.contiguous_format)
        return array.contiguous()

    def upload(self, array: HostArray) -> Tensor:
        # CUDA has read pageable memory by the time that the call returns.
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def download(self, value: object) -> Any:
        return readable_on_host(value).numpy(force=True) if isinstance(value, Tensor) else value

    def multiply(self, left: Tensor, right: Tensor, dtype: str) -> Tensor:
        # With `out`, autocast leaves the product alone.
        out = self.empty((left.shape[0], right.shape[1]), dtype)
        are_halves = left.dtype == right.dtype != out.dtype
        # With this setting, PyTorch refuses to give float32.
        sums_in_half = getattr(torch.backends.cuda.matmul, "allow_fp16_accumulation", False)
        if (
            are_halves
            and self._multiplies_halves
            and not sums_in_half
            and left.numel()
            and right.numel()
        ):
            return torch.mm(left, right, out_dtype=out.dtype, out=out)
        return torch.mm(left.to(out.dtype), right.to(out.dtype), out=out)


def readable_on_host(tensor: Tensor) -> Tensor:
    """On the CPU, in a type that NumPy has."""
    if not tensor.is_cpu:
        tensor = tensor.cpu()
    is_exotic = tensor.dtype not in _NUMPY_FLOATS and tensor.is_floating_point()
    return tensor.float() if is_exotic else tensor


def moved(tensor: Tensor, device: torch.device) -> Tensor:
    """A copy to a GPU need not wait for it. One to the CPU must."""
    return tensor.to(device, non_blocking=tensor.is_cpu)


def has_kernels(tensor: Tensor) -> bool:
    """Whether our kernels would run on this tensor where it lies."""
    return tensor.is_cpu or (tensor.is_cuda and library.is_available())


@functools.cache
def card_for(device: torch.device) -> TorchCard | None:
    """None, with one warning unless it is the CPU, for a device that has no kernels."""
    if device.type != "cuda" or torch.version.hip:
        if device.type != "cpu":
            library.warn_of_cpu(str(device), "it has no kernels for this kind of device")
        return None
    with torch.cuda.device(device):
        kernels = library.kernels_on(device.index)
    # Half precision in and float32 out needs PyTorch 2.8, and for bfloat16 a card of 8.0.
    is_recent = torch.cuda.get_device_capability(device) >= (8, 0)
    multiplies_halves = is_recent and torch.__version__ >= "2.8"
    return TorchCard(kernels, device, multiplies_halves) if kernels else None
