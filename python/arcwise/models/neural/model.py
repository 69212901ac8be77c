"""What every model with a PyTorch network shares."""

from abc import abstractmethod
from typing import Any, ClassVar, TypeVar

from torch import nn

from arcwise.models.base import Model
from arcwise.models.neural.devices import find_device

_Model = TypeVar("_Model", bound="NeuralModel")


class NeuralModel(Model):
    _option_names: ClassVar[tuple[str, ...]]  # The class's keywords, each kept as an attribute.

    @property
    @abstractmethod
    def network(self) -> nn.Module:
        """The trained PyTorch module."""

    def to(self: _Model, device: str) -> _Model:
        """Predicts on `device` from now on. A model is loaded on the CPU."""
        self.network.to(find_device(str(device)))
        return self

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._option_names}
