"""The model file: arrays in safetensors, and everything else as JSON in its metadata.

Nothing in a file is run, and nothing in it is trusted: a checksum finds damage, and each kind of
model checks the values that it reads.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt
import safetensors
import safetensors.numpy

from arcwise._core import VERSION

FORMAT_VERSION = 1

_METADATA_KEY = "arcwise"  # One key, because safetensors writes several in a random order.
_CHECKSUM = "sha256"

_Setting = TypeVar("_Setting")
_Scalar = TypeVar("_Scalar", bound=np.generic)


class ModelFileError(ValueError):
    """A file is not a model, is damaged, or was written by a newer release."""


@dataclass
class State:
    """All that a model holds. The getters raise `ValueError` for a missing or mistyped part."""

    settings: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, npt.NDArray[Any]] = field(default_factory=dict)

    def setting(self, name: str, expected: type[_Setting]) -> _Setting:
        if not isinstance(value := self.settings.get(name), expected):
            raise ValueError(f"{name} is missing or is not a {expected.__name__}")
        return value

    def strings(self, name: str) -> list[str]:
        values = self.setting(name, list)
        if not all(isinstance(value, str) for value in values):
            raise ValueError(f"{name} is not a list of strings")
        return values

    def array(self, name: str, dtype: type[_Scalar], axes: int = 1) -> npt.NDArray[_Scalar]:
        values = self.arrays.get(name)
        if values is None or values.dtype != dtype or values.ndim != axes:
            raise ValueError(f"{name} is missing or is not a {axes}-D array of {dtype.__name__}")
        return values

    def add_part(self, name: str, part: "State") -> None:
        """Embeds another model's state, such as a parser's tagger."""
        self.settings[name] = part.settings
        self.arrays |= {f"{name}.{key}": values for key, values in part.arrays.items()}

    def part(self, name: str) -> "State":
        prefix = f"{name}."
        arrays = {k.removeprefix(prefix): v for k, v in self.arrays.items() if k.startswith(prefix)}
        return State(self.setting(name, dict), arrays)


def _checksum(metadata: str, arrays: dict[str, npt.NDArray[Any]]) -> bytes:
    digest = hashlib.sha256(metadata.encode())
    for name, values in sorted(arrays.items()):
        shape = ",".join(map(str, values.shape))
        digest.update(f"\n{name} {values.dtype.name} {shape}\n".encode())
        digest.update(np.ascontiguousarray(values, values.dtype.newbyteorder("<")).ravel().data)
    return digest.digest()


def encode(kind: str, state: State) -> bytes:
    """The file's bytes. Equal states give equal bytes."""
    header = {"format_version": FORMAT_VERSION, "kind": kind, "written_by": VERSION}
    metadata = json.dumps(header | {"settings": state.settings}, sort_keys=True, allow_nan=False)
    arrays = {name: np.ascontiguousarray(values) for name, values in state.arrays.items()}
    arrays[_CHECKSUM] = np.frombuffer(_checksum(metadata, arrays), np.uint8)
    return safetensors.numpy.save(arrays, {_METADATA_KEY: metadata})


def _metadata(data: bytes) -> str:
    """safetensors offers the metadata of a named file only, so this reads the header itself."""
    size = int.from_bytes(data[:8], "little")
    if data[8:9] != b"{":
        raise ModelFileError("not an arcwise model")
    if 8 + size > len(data):
        raise ValueError("it is cut short")
    metadata = json.loads(data[8 : 8 + size]).get("__metadata__")
    if not isinstance(metadata, dict) or not isinstance(text := metadata.get(_METADATA_KEY), str):
        raise ModelFileError("a safetensors file, but not an arcwise model")
    return text


def decode(data: bytes, kinds: Sequence[str]) -> tuple[str, State]:
    """The kind and state in a file's bytes. Raises `ValueError` if they are damaged."""
    try:
        metadata = _metadata(data)
        header = State(dict(json.loads(metadata)))
    except (json.JSONDecodeError, UnicodeError, RecursionError, TypeError):
        raise ValueError("its header is unreadable") from None
    if (version := header.setting("format_version", int)) > FORMAT_VERSION:
        raise ModelFileError(
            f"the model has format version {version}, which is newer than arcwise {VERSION} "
            f"reads (up to {FORMAT_VERSION}); upgrade arcwise"
        )
    try:
        arrays = safetensors.numpy.load(data)
    except (safetensors.SafetensorError, KeyError):
        raise ValueError("it is cut short, or its arrays do not match its header") from None
    if arrays.pop(_CHECKSUM, np.empty(0)).tobytes() != _checksum(metadata, arrays):
        raise ValueError("its checksum does not match its contents")
    if (kind := header.setting("kind", str)) not in kinds:
        raise ModelFileError(f"arcwise {VERSION} has no model of kind {kind!r}; upgrade arcwise")
    return kind, State(header.setting("settings", dict), arrays)
