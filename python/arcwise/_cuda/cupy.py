"""The compiled module's functions on CuPy arrays."""

import functools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import cupy
import numpy as np

from arcwise import _core, _cuda
from arcwise._cuda import library
from arcwise._cuda.card import Array, Card, HostArray
from arcwise._cuda.transition import DeviceStates


class CupyCard(Card):
    def selected(self) -> AbstractContextManager[Any]:
        device: AbstractContextManager[Any] = cupy.cuda.Device(self.index)
        return device

    def stream(self) -> int:
        return int(cupy.cuda.get_current_stream().ptr)

    def owns(self, value: Any) -> bool:
        return isinstance(value, cupy.ndarray) and value.device.id == self.index

    def type_of(self, array: Array) -> str:
        return str(array.dtype.name)

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def empty(self, shape: Sequence[int], dtype: str) -> Array:
        return cupy.empty(shape, dtype)

    def full(self, shape: Sequence[int], value: float, dtype: str) -> Array:
        return cupy.full(shape, value, dtype)

    def contiguous(self, array: Array, dtype: str) -> Array:
        return array.astype(dtype, order="C", copy=False)

    def upload(self, array: HostArray) -> Array:
        return cupy.asarray(array)

    def download(self, value: Any) -> Any:
        return _download(value)

    def multiply(self, left: Array, right: Array, dtype: str) -> Array:
        product = left.astype(dtype, copy=False).dot(right.astype(dtype, copy=False))
        return self.contiguous(product, dtype)


@functools.cache
def card_for(index: int) -> CupyCard | None:
    with cupy.cuda.Device(index):
        kernels = library.kernels_on(index)
    return CupyCard(kernels, index) if kernels else None


def device_count() -> int:
    return int(cupy.cuda.runtime.getDeviceCount())


def _download(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_download, value))
    return value.get() if isinstance(value, cupy.ndarray) else value


class CupyKernels:
    """Has the names of the compiled module, or of one of its `States`, for one device."""

    def __init__(self, index: int, owner: Any = _core) -> None:
        self._index, self._owner = index, owner

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return functools.partial(self._call, getattr(self._owner, name))

    def __len__(self) -> int:
        return len(self._owner)

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        card = card_for(self._index)
        if card and function is _core.States:
            return DeviceStates(card, *arguments)
        if card and _cuda.has_kernel(function, arguments):
            return _cuda.call(card, function, *arguments)
        results = function(*_download(arguments))
        with cupy.cuda.Device(self._index):
            return self._upload(results)

    def _upload(self, result: Any) -> Any:
        if isinstance(result, tuple):
            return tuple(map(self._upload, result))
        if isinstance(result, _core.States):
            return CupyKernels(self._index, result)
        return cupy.asarray(result) if isinstance(result, np.ndarray) else result
