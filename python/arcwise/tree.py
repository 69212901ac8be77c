"""Dependency trees under arc-factored scores.

    scores   [B, N, N], as [dependent, head]. Position 0 is the root; row 0 and the diagonal are
             ignored. `-inf` forbids an arc.
    heads    [B, N]: each word's head. Position 0 and padding hold -1.
    lengths  [B]: the words, without the root. N - 1 by default.

With `single_root`, exactly one word depends on the root; without it, any number may.
"""

from typing import NamedTuple

from arcwise import _core
from arcwise._types import ArrayLike, Bools, Floats, Integers

MAX_WORDS: int = _core.MAX_TREE_WORDS


class Trees(NamedTuple):
    heads: Integers
    scores: Floats


def mst(
    scores: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    single_root: bool = True,
    check: bool = True,
) -> Trees:
    """The best trees, by Chu-Liu/Edmonds in O(n²): `heads` [B, N] and `scores` [B].

    An item with a NaN or `+inf` score, or with no permitted tree, raises `ValueError`; with
    `check=False` it gets -1 and NaN.
    """
    return Trees(*_core.tree_decode((scores, lengths, single_root, False), check))


def is_tree(
    heads: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    single_root: bool = True,
    projective: bool = False,
) -> Bools:
    """Whether each row of `heads` is a tree of that kind, [B]. A head out of range gives False."""
    return _core.tree_is_tree(heads, lengths, single_root, projective)
