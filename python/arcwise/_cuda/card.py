"""What the kernels need of a framework, and the checks that arguments pass on their way to them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = Any  # On the card, or a NumPy array until it is sent there.
HostArray: TypeAlias = npt.NDArray[Any]
Shape: TypeAlias = Sequence[int | None]

INTEGERS = frozenset(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
WITH_BOOL = INTEGERS | {"bool"}
HALVES = ("float16", "bfloat16")
TYPE_NUMBERS = {"float32": 0, "float64": 1, "float16": 2, "bfloat16": 3}  # The kernels' own.

_MOST_COPIED_FOR_A_MESSAGE = 1 << 20


class BadArgument(Exception):
    """The CPU's form of the function is to say what is wrong, so that both say the same."""


class NoAnswer(BadArgument):
    """The same, for a fault in the scores themselves."""


def require(condition: object) -> None:
    if not condition:
        raise BadArgument


def _is_float(name: str) -> bool:
    return name.startswith(("float", "bfloat")) and name != "float128"


class Card(ABC):
    """One GPU, as one framework sees it. Types go by their NumPy names."""

    def __init__(self, kernels: Any, index: int) -> None:
        self.kernels, self.index = kernels, index

    @abstractmethod
    def selected(self) -> AbstractContextManager[Any]:
        """Makes this the current device, and then puts the caller's back."""

    @abstractmethod
    def stream(self) -> int: ...

    @abstractmethod
    def owns(self, value: object) -> bool: ...

    @abstractmethod
    def type_of(self, array: Array) -> str: ...

    @abstractmethod
    def address(self, array: Array) -> int: ...

    @abstractmethod
    def empty(self, shape: Sequence[int], dtype: str) -> Array: ...

    @abstractmethod
    def full(self, shape: Sequence[int], value: float, dtype: str) -> Array: ...

    @abstractmethod
    def contiguous(self, array: Array, dtype: str) -> Array: ...

    @abstractmethod
    def upload(self, array: HostArray) -> Array: ...

    @abstractmethod
    def download(self, value: object) -> Any:
        """The framework's arrays, from any device, as NumPy arrays. Leaves all else as it is."""

    @abstractmethod
    def multiply(self, left: Array, right: Array, dtype: str) -> Array:
        """A contiguous product of two matrices, summed and stored in `dtype`."""

    def name_of_type(self, array: Array) -> str:
        return str(array.dtype.name) if isinstance(array, np.ndarray) else self.type_of(array)

    def read(
        self, value: Any, shape: Shape, types: Collection[str] = (), floats: bool = False
    ) -> Array:
        """A checked array, where it lies. None in `shape` is any size."""
        array = self._as_array(value)
        name = self.name_of_type(array)
        require(name in types or (floats and _is_float(name)))
        require(len(array.shape) == len(shape))
        for size, expected in zip(array.shape, shape, strict=True):
            require(expected is None or size == expected)
        return array

    def read_optional(
        self, value: Any, shape: Shape, types: Collection[str], floats: bool = False
    ) -> Array:
        return None if value is None else self.read(value, shape, types, floats)

    def read_lengths(self, value: Any, size: int, most: int) -> Array:
        """Values are checked only where that needs no wait for the card."""
        lengths = self.read_optional(value, (size,), INTEGERS)
        if isinstance(lengths, np.ndarray):
            require(((lengths >= 0) & (lengths <= most)).all())
        return lengths

    def read_sentence_lengths(self, value: Any, array: Array, limit: int) -> tuple[Array, int]:
        """Also gives a bound on the lengths. Only a batch wider than the limit waits for it."""
        size, most = array.shape[0], array.shape[1] - 1
        require(most >= 0 or size == 0)
        lengths = self.read_lengths(self.download(value) if most > limit else value, size, most)
        longest = int(lengths.max(initial=0)) if isinstance(lengths, np.ndarray) else most
        require(longest <= limit or size == 0)
        return lengths, max(longest, 0) if size else 0

    def read_gold(self, value: Any, shape: Sequence[int]) -> tuple[Array, Array]:
        """Either structures or bools in the scores' shape, and None for the other."""
        gold = self._as_array(value)
        if len(gold.shape) == len(shape):
            return None, self.read(gold, shape, ["bool"])
        return self.read(gold, shape[:2], INTEGERS), None

    def put_observed(
        self, structures: Array, weights: Array, dtype: str, shape: Sequence[int]
    ) -> tuple[int, Array, Array]:
        """Structures [B, count, N] and their weights, as autograd passes them."""
        if structures is None or weights is None:
            return 0, None, None
        structures = self.read(structures, (shape[0], None, shape[1]), INTEGERS)
        weights = self.read(weights, structures.shape[:2], floats=True)
        return structures.shape[1], self.put(structures, "int64"), self.put(weights, dtype)

    def float_type(self, *scores: Array) -> str:
        names = [self.name_of_type(array) for array in scores if array is not None]
        return "float32" if "float64" not in names and any(map(_is_float, names)) else "float64"

    def put(self, array: Array, dtype: str) -> Array:
        """On the card, contiguous and of this type. None stays None."""
        if isinstance(array, np.ndarray):
            return self.upload(np.array(array, dtype, order="C"))
        return None if array is None else self.contiguous(array, dtype)

    def launch(self, name: str, *values: Any) -> None:
        """Values are integers, contiguous arrays on the card, and None for a null pointer."""
        numbers = [0 if v is None else v if isinstance(v, int) else self.address(v) for v in values]
        getattr(self.kernels, name)((self.index, self.stream(), self._allocate), numbers)

    def require_answers(self, scores: Array) -> None:
        """Waits for the card."""
        if np.isnan(self.download(scores)).any():
            raise NoAnswer

    def run(
        self, work: Callable[[], Any], on_cpu: Callable[..., Any], arguments: Sequence[Any]
    ) -> Any:
        """Gives work(). If that finds a bad argument, on_cpu(*arguments) raises the error."""
        try:
            with self.selected():
                return work()
        except BadArgument as fault:
            needs_values = isinstance(fault, NoAnswer)
        on_cpu(*[self._for_message(value, needs_values) for value in arguments])
        raise RuntimeError("the GPU refused input that the CPU accepts; run arcwise.self_check()")

    def _as_array(self, value: Any) -> Array:
        return value if self.owns(value) else _as_numpy(self.download(value))

    def _allocate(self, size: int) -> tuple[Array, int]:
        array = self.empty((size,), "uint8")
        return array, self.address(array)

    def _for_message(self, value: Any, needs_values: bool) -> Any:
        if type(value) is tuple:
            return tuple([self._for_message(part, needs_values) for part in value])
        if (
            self.owns(value)
            and not needs_values
            and np.prod(value.shape) > _MOST_COPIED_FOR_A_MESSAGE
        ):
            zero = np.zeros((), self.download(self.empty((0,), self.type_of(value))).dtype)
            return np.broadcast_to(zero, value.shape)
        return self.download(value)


def require_heads(heads: Array, lengths: Array, first: int, least: int) -> None:
    """Checks the heads from position `first` on, if they and the lengths are still on the host."""
    if isinstance(heads, np.ndarray) and isinstance(lengths, np.ndarray | None):
        last = heads.shape[1] - 1 if lengths is None else lengths[:, None]
        live = np.arange(heads.shape[1]) <= last
        require(not (live & ((heads < least) | (heads > last)))[:, first:].any())


def _as_numpy(value: Any) -> HostArray:
    is_dlpack_only = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
    try:
        array: HostArray = np.from_dlpack(value) if is_dlpack_only else np.asarray(value)
    except ValueError as error:
        raise BadArgument from error
    # An empty list has no type of its own, though NumPy calls it float64.
    return array.astype(np.int64) if array.size == 0 and isinstance(value, list) else array
