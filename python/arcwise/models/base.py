"""What every kind of model shares: saving, loading, pickling and annotating a file."""

import importlib
import io
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, SupportsIndex, TypeVar

from arcwise.formats import FilePath, Format, open_binary_output, open_output
from arcwise.models import model_file
from arcwise.models.model_file import ModelFileError, State

# The module and class of each kind.
KINDS = {
    "tagger": ("tagger", "Tagger"),
    "transition-parser": ("parsers.transition", "TransitionParser"),
    "graph-parser": ("parsers.graph", "GraphParser"),
    "neural-transition-parser": ("parsers.neural.transition", "NeuralTransitionParser"),
    "biaffine-parser": ("parsers.neural.biaffine", "BiaffineParser"),
    "aligner": ("aligner", "Aligner"),
    "summarizer": ("summarizer", "Summarizer"),
}

_Model = TypeVar("_Model", bound="Model")


class NotFittedError(ValueError, AttributeError):
    """A model was used before `fit`."""

    def __init__(self, message: str = "the model is not trained yet; call fit first") -> None:
        super().__init__(message)


class Model(ABC):
    """A trained model never changes as it predicts, so threads may share it."""

    kind: ClassVar[str]
    predict_options: ClassVar[tuple[str, ...]] = ()  # What `_annotate` takes beside the input.

    @abstractmethod
    def to_state(self) -> State:
        """All that the model holds. Raises `NotFittedError` before `fit`."""

    @classmethod
    @abstractmethod
    def from_state(cls: type[_Model], state: State) -> _Model:
        """The reverse. `state` may be forged: raises `ValueError` unless all of it is valid."""

    @abstractmethod
    def _annotate(
        self, source: FilePath, format: Format | None, encoding: str, **options: Any
    ) -> Iterator[str]:
        """The annotated file's text, a piece at a time."""

    def save(self, path: FilePath) -> None:
        """Writes one file, which replaces `path` only once it is whole."""
        data = model_file.encode(self.kind, self.to_state())
        with open_binary_output(path) as file:
            file.write(data)

    def predict_file(
        self,
        source: FilePath,
        target: FilePath = "-",
        *,
        format: Format | None = None,
        encoding: str = "utf-8",
        **options: Any,
    ) -> None:
        """Annotates a file in constant memory. The target has the source's encoding."""
        if unknown := options.keys() - self.predict_options:
            raise ValueError(f"a {self.kind} has no option {min(unknown).replace('_', '-')}")
        with open_output(target, encoding=encoding) as file:
            for text in self._annotate(source, format, encoding, **options):
                file.write(text)
                file.flush()

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """A pickle holds the model file, so it too opens in later releases."""
        try:
            return from_bytes, (model_file.encode(self.kind, self.to_state()),)
        except NotFittedError:
            return super().__reduce_ex__(protocol)


def class_of(kind: str) -> type[Model]:
    module, name = KINDS[kind]
    found: type[Model] = getattr(importlib.import_module(f"arcwise.models.{module}"), name)
    return found


def _read(source: io.BufferedReader, name: str) -> Model:
    try:
        kind, state = model_file.decode(source, list(KINDS))
        return class_of(kind).from_state(state)
    except ModelFileError as error:
        raise ModelFileError(f"{name}: {error}") from None
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ModelFileError(f"{name}: the model file is damaged: {error}") from None


def from_bytes(data: bytes, name: str = "the pickle") -> Model:
    return _read(io.BufferedReader(io.BytesIO(data)), name)


def load(path: FilePath) -> Any:
    """The model in a file, of whatever kind. Raises `ModelFileError` if there is none."""
    with Path(path).open("rb") as file:
        return _read(file, str(path))
