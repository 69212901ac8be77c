"""Tables of lower case and character classes, for a model to carry in its file.

Python's own tables change with each version of Unicode, and a model must not.
"""

import functools
import unicodedata
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from arcwise.models.model_file import State

# A category that is missing here, such as punctuation, leaves each character a class of its own.
_CLASSES = {"Lu": "X", "Lt": "X", "Ll": "x", "Lo": "a", "Lm": "a", "So": "s", "Sc": "$", "Zs": " "}
_CLASSES |= {"Nd": "d", "Nl": "d", "No": "d", "Mn": "a", "Mc": "a", "Me": "a"}
_SCRIPTS = {
    "h": [(0x3041, 0x309F)],
    "k": [(0x30A1, 0x30FA), (0x30FC, 0x30FF), (0x31F0, 0x31FF), (0xFF66, 0xFF9F)],
    "c": [(0x3005, 0x3007), (0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF)],
    "g": [(0x1100, 0x11FF), (0x3131, 0x318E), (0xAC00, 0xD7FF)],
}
_IDEOGRAPHIC_PLANES = 0x20000, 0x40000


class Alphabet(NamedTuple):
    """Code points from each of `starts` on have that class; each of `upper` becomes `lower`."""

    starts: npt.NDArray[np.uint32]
    classes: npt.NDArray[np.uint8]
    upper: npt.NDArray[np.uint32]
    lower: npt.NDArray[np.uint32]

    def to_state(self) -> State:
        return State({}, self._asdict())

    @classmethod
    def from_state(cls, state: State) -> "Alphabet":
        starts, upper, lower = (state.array(n, np.uint32) for n in ("starts", "upper", "lower"))
        return cls(starts, state.array("classes", np.uint8), upper, lower)


def _fold(character: str) -> int:
    folded = character.casefold()
    return ord(folded if len(folded) == 1 else character.lower()[0])


@functools.cache
def current_alphabet() -> Alphabet:
    """The tables of this Python's version of Unicode."""
    first, end = _IDEOGRAPHIC_PLANES
    categories = map(unicodedata.category, map(chr, range(first)))
    letters = "".join([_CLASSES.get(category, "\0") for category in categories])
    classes = np.frombuffer((letters + "c" * (end - first) + "\0").encode(), np.uint8).copy()
    for name, ranges in _SCRIPTS.items():
        for low, high in ranges:
            classes[low : high + 1] = ord(name)
    starts = np.flatnonzero(np.r_[True, classes[1:] != classes[:-1]])
    cased = np.flatnonzero((classes == ord("X")) | (classes == ord("x")))
    folded = np.array([_fold(chr(code)) for code in cased.tolist()])
    upper, lower = (codes[folded != cased].astype(np.uint32) for codes in (cased, folded))
    return Alphabet(starts.astype(np.uint32), classes[starts], upper, lower)
