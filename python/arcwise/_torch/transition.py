"""The transition systems on tensors. They have no derivatives, and are not operators."""

from __future__ import annotations

import functools
from typing import Any

from torch import Tensor

from arcwise import _core
from arcwise._cuda.transition import DeviceStates
from arcwise._torch import gpu
from arcwise._torch.tensors import call_core


def oracle(heads: Tensor, *rest: object) -> Any:
    return call_core(_core.transition_oracle, heads.device, heads, *rest)


def replay(actions: Tensor, *rest: object) -> Any:
    return call_core(_core.transition_replay, actions.device, actions, *rest)


def make_states(lengths: Tensor, *rest: Any) -> Any:
    card = gpu.card_for(lengths.device)
    return DeviceStates(card, lengths, *rest) if card else HostStates(lengths, *rest)


class HostStates:
    """Answers in tensors, on the device of `lengths`."""

    def __init__(self, lengths: Tensor, *rest: object) -> None:
        self._device = lengths.device
        self._states = call_core(_core.States, self._device, lengths, *rest)

    def __len__(self) -> int:
        return len(self._states)

    def __getattr__(self, method: str) -> Any:
        return functools.partial(
            call_core, getattr(_core.States, method), self._device, self._states
        )

    def select(self, indices: object, check: bool) -> HostStates:
        selected = object.__new__(HostStates)
        selected._device = self._device
        selected._states = call_core(self._states.select, self._device, indices, check)
        return selected
