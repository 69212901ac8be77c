"""A tagger's weights as its file holds them, and what they say."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from arcwise._core import tagger as core
from arcwise.models.model_file import State


class Feature(NamedTuple):
    """`previous` is the tag before, for a B template. A plain transition's `attribute` is `B`."""

    weight: float
    attribute: str
    tag: str
    previous: str | None = None


class Sparsity(NamedTuple):
    """How many of the weights that training could use are not 0."""

    active: int
    total: int

    def __str__(self) -> str:
        share = self.active / max(self.total, 1)
        return f"{self.active:,} of {self.total:,} weights are not zero ({share:.1%})"


class Table(NamedTuple):
    """Attributes, each with a run of outputs and weights. An edge's output is from · K + to."""

    names: npt.NDArray[np.uint8]
    name_sizes: npt.NDArray[np.uint32]
    run_sizes: npt.NDArray[np.uint32]
    outputs: npt.NDArray[np.uint16]
    weights: npt.NDArray[np.float32]

    @classmethod
    def from_state(cls, state: State) -> "Table":
        types = np.uint8, np.uint32, np.uint32, np.uint16, np.float32
        arrays: list[Any] = [state.array(*pair) for pair in zip(cls._fields, types, strict=True)]
        return cls(*arrays)

    def attributes(self, which: npt.NDArray[Any] | slice = slice(None)) -> list[str]:
        data, ends = self.names.tobytes(), np.cumsum(self.name_sizes, dtype=np.int64)
        bounds = zip((ends - self.name_sizes)[which].tolist(), ends[which].tolist(), strict=True)
        return [data[start:end].decode(errors="backslashreplace") for start, end in bounds]

    def owners(self) -> npt.NDArray[np.int64]:
        """The attribute of each weight."""
        return np.repeat(np.arange(len(self.run_sizes)), self.run_sizes.astype(np.int64))

    def heaviest(self, count: int, wanted: npt.NDArray[np.bool_]) -> list[tuple[float, str, int]]:
        """The weight, attribute and output of the largest weights whose outputs are wanted."""
        kept = np.flatnonzero(wanted[self.outputs])
        top = kept[np.argsort(-np.abs(self.weights[kept]), kind="stable")[:count]]
        names = self.attributes(self.owners()[top])
        return list(zip(self.weights[top].tolist(), names, self.outputs[top].tolist(), strict=True))


class Parameters(NamedTuple):
    states: Table
    edges: Table
    moves: npt.NDArray[np.float32]  # [from · K + to], or empty.
    total: int

    @classmethod
    def of(cls, problem: core.Problem, weights: core.Weights) -> "Parameters":
        states, edges, moves = problem.parameters(weights)
        return cls(Table(*states), Table(*edges), moves, problem.size())

    def to_state(self) -> State:
        state = State({"total": self.total}, {"moves": self.moves})
        state.add_part("states", State({}, self.states._asdict()))
        state.add_part("edges", State({}, self.edges._asdict()))
        return state

    @classmethod
    def from_state(cls, state: State) -> "Parameters":
        states, edges = (Table.from_state(state.part(name)) for name in ("states", "edges"))
        return cls(states, edges, state.array("moves", np.float32), state.setting("total", int))

    def sparsity(self) -> Sparsity:
        parts = self.states.weights, self.edges.weights, self.moves
        return Sparsity(sum(int(np.count_nonzero(part)) for part in parts), self.total)

    def heaviest(self, count: int, tags: Sequence[str], tag: str | None) -> list[Feature]:
        size, wanted = len(tags), np.array([tag in (None, name) for name in tags])
        found = [Feature(w, name, tags[j]) for w, name, j in self.states.heaviest(count, wanted)]
        pairs = self.edges.heaviest(count, np.tile(wanted, size))
        pairs += [(float(self.moves[j]), "B", int(j)) for j in np.flatnonzero(self.moves)]
        found += [
            Feature(weight, name, tags[j % size], tags[j // size])
            for weight, name, j in pairs
            if wanted[j % size]
        ]
        return sorted(found, key=lambda feature: -abs(feature.weight))[:count]
