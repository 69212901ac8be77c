"""A batch of parser configurations that stays on a card."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from arcwise import _core
from arcwise._cuda.card import INTEGERS, Array, Card, require

_SYSTEMS = ("arc-standard", "arc-eager", "swap")
_VIEWS = ("valid", "context", "done", "heads", "labels")


class DeviceStates:
    """Has the methods of `_core.States`. Making one waits for the card, to check the lengths."""

    def __init__(self, card: Card, lengths: Any, num_labels: Any, width: Any, system: str) -> None:
        on_host = card.download(lengths)
        checked = _core.States(on_host, num_labels, width, system).select([], True)
        self._card, self._system, self._labels = card, _SYSTEMS.index(system), int(num_labels)
        self._width = checked.heads().shape[1]
        with card.selected():
            self._rows = self._empty_rows(len(on_host))
            card.launch("states_start", *self._fields(), card.put(on_host, "int64"))

    def __len__(self) -> int:
        return int(self._rows.shape[0])

    def apply(self, actions: Any, check: bool) -> None:
        card = self._card

        def work() -> None:
            chosen = card.put(card.read(actions, (len(self),), INTEGERS), "int64")
            refused = card.empty((1,), "int64")
            card.launch("states_apply", *self._fields(), chosen, refused)
            if check and (row := int(card.download(refused)[0])) < len(self):
                raise ValueError(self._refusal(row, int(card.download(chosen)[row])))

        card.run(work, lambda given: self._like_on_cpu().apply(given, True), [actions])

    def select(self, indices: Any, check: bool) -> DeviceStates:
        card, selected = self._card, copy.copy(self)

        def work() -> None:
            rows = card.read(indices, (None,), INTEGERS)
            if check or isinstance(rows, np.ndarray):
                known = card.download(rows)
                require(((known >= 0) & (known < len(self))).all())
            selected._rows = self._empty_rows(rows.shape[0])
            card.launch(
                "states_select", *self._fields(), *selected._fields(), card.put(rows, "int64")
            )

        card.run(work, lambda given: self._like_on_cpu().select(given, True), [indices])
        return selected

    def valid(self) -> Array:
        return self._view("valid", "bool", 2 + 2 * self._labels)

    def context(self) -> Array:
        return self._view("context", "int64", len(_core.CONTEXT))

    def done(self) -> Array:
        return self._view("done", "bool")

    def heads(self) -> Array:
        return self._view("heads", "int64", self._width)

    def labels(self) -> Array:
        return self._view("labels", "int64", self._width)

    def _fields(self) -> tuple[Any, ...]:
        return self._system, len(self), self._width, self._labels, self._rows

    def _empty_rows(self, count: int) -> Array:
        return self._card.empty((count, self._card.kernels.states_row_size(self._width)), "int32")

    def _view(self, name: str, dtype: str, *shape: int) -> Array:
        with self._card.selected():
            out = self._card.empty((len(self), *shape), dtype)
            self._card.launch("states_write", *self._fields(), _VIEWS.index(name), out)
        return out

    def _like_on_cpu(self) -> _core.States:
        return _core.States(np.zeros(len(self), int), 1, None, _SYSTEMS[0])

    def _refusal(self, row: int, action: int) -> str:
        start, most = f"actions[{row}] is {action}", 2 * self._labels + 1
        if self._card.download(self.done())[row]:
            return f"{start} but that row is finished; expected -1"
        if not 0 <= action <= most:
            return f"{start} but that row is not finished; expected 0 to {most}"
        length, depth, front = self._card.download(self._rows[row, :3])
        where = f"{depth - 1} words on the stack and {length + 1 - front} in the buffer"
        return f"{start}, which is not valid with {where}"
