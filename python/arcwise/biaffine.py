"""Biaffine scoring (Dozat and Manning, 2017): `[dep[d], 1] @ weight @ [head[h], 1]`.

    dep      [B, N, D]: each position as a dependent. Position 0 is the root.
    head     [B, N, E]: each position as a head.
    weight   [D or D + 1, E or E + 1]. An extra last row or column is the bias, and meets the 1.
    lengths  [B]: the words, without the root. N - 1 by default.

Row 0 and the diagonal are computed like the rest. Padding costs no arithmetic.
"""

from arcwise._backend import kernels_for
from arcwise._types import ArrayLike, Floats


def arc_scores(
    dep: ArrayLike, head: ArrayLike, weight: ArrayLike, lengths: ArrayLike | None = None
) -> Floats:
    """The score of every arc, [B, N, N] as [dependent, head].

    Padded rows are 0 and the padded columns of live rows are `-inf`: ready for a softmax, and for
    `arcwise.tree` with the same `lengths`.
    """
    return kernels_for(dep, head, weight).biaffine_arc_scores((dep, head, weight, lengths), False)[
        0
    ]


def label_scores(
    dep: ArrayLike,
    head: ArrayLike,
    weight: ArrayLike,
    heads: ArrayLike,
    lengths: ArrayLike | None = None,
) -> Floats:
    """Each label's score for the arcs in `heads` [B, N], as [B, N, L]. `weight` is [L, ...].

    Padding, and positions whose head is -1, get 0.
    """
    return kernels_for(dep, head, weight).biaffine_label_scores((dep, head, weight, lengths), heads)


def pair_scores(
    dep: ArrayLike, head: ArrayLike, weight: ArrayLike, lengths: ArrayLike | None = None
) -> Floats:
    """Each label's score for every arc, [B, L, N, N], with 0 in padding. `weight` is [L, ...]."""
    return kernels_for(dep, head, weight).biaffine_pair_scores((dep, head, weight, lengths))
