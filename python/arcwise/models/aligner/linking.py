"""From the two directions' attention to links between words."""

from collections.abc import Collection
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from arcwise.formats.links import Link

Weights: TypeAlias = npt.NDArray[np.float32]

METHODS = ("threshold", "intersection", "grow-diag-final", "forward", "backward")
THRESHOLD = 0.2

_NEIGHBOURS = ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))


def word_weights(forward: Weights, backward: Weights, rows: list[int], cols: list[int]) -> Weights:
    """The harmonic mean of two [source, target] tables of pieces. Words take their best pieces'.

    `rows` and `cols` give the word of each piece.
    """
    means: Weights = 2 * forward * backward / np.maximum(forward + backward, 1e-30)
    for axis, words in enumerate((rows, cols)):
        means = np.maximum.reduceat(means, np.unique(words, return_index=True)[1], axis)
    return means


def grow_diag_final(forward: Collection[Link], backward: Collection[Link]) -> set[Link]:
    """The intersection, grown by links of the union that reach an unlinked word.

    Neighbours of what is linked come first, and then the rest (Koehn and others, 2005).
    """
    links, union = set(forward) & set(backward), {*forward, *backward}
    sources, targets = {i for i, _ in links}, {j for _, j in links}

    def add(i: int, j: int) -> None:
        if (i, j) in union and not (i in sources and j in targets):
            links.add((i, j))
            sources.add(i)
            targets.add(j)

    size = -1
    while size < (size := len(links)):
        for i, j in sorted(union):
            if (i, j) in links:
                for down, right in _NEIGHBOURS:
                    add(i + down, j + right)
    for i, j in (*sorted(forward), *sorted(backward)):
        add(i, j)
    return links


def strongest_links(
    forward: Weights, backward: Weights, rows: list[int], cols: list[int], method: str
) -> set[Link]:
    """Links each piece to the one that it attends to most, and joins the directions by `method`."""
    ahead = {(rows[i], j) for i, j in zip(forward.argmax(0).tolist(), cols, strict=True)}
    back = {(i, cols[j]) for i, j in zip(rows, backward.argmax(1).tolist(), strict=True)}
    if method == "grow-diag-final":
        return grow_diag_final(ahead, back)
    return {"forward": ahead, "backward": back, "intersection": ahead & back}[method]
