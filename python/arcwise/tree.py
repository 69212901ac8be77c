"""Dependency trees under arc-factored scores.

    scores   [B, N, N], as [dependent, head]. Position 0 is the root; row 0 and the diagonal are
             ignored. `-inf` forbids an arc.
    heads    [B, N]: each word's head. Position 0 and padding hold -1.
    lengths  [B]: the words, without the root. N - 1 by default.

With `single_root`, exactly one word depends on the root; without it, any number may. With
`projective`, no two arcs cross, the root's included.
"""

from typing import NamedTuple

from arcwise import _core
from arcwise._backend import kernels_for, seed_for
from arcwise._types import ArrayLike, Bools, Floats, Integers

MAX_WORDS: int = _core.MAX_TREE_WORDS
MAX_CUBIC_WORDS: int = _core.MAX_CUBIC_WORDS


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
    return Trees(*kernels_for(scores).tree_decode((scores, lengths, single_root, False), check))


def eisner(
    scores: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    single_root: bool = True,
    check: bool = True,
) -> Trees:
    """The best projective trees (Eisner, 1996), in O(n³). Otherwise like `mst`."""
    return Trees(*kernels_for(scores).tree_decode((scores, lengths, single_root, True), check))


def log_partition(
    scores: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    single_root: bool = True,
    projective: bool = False,
) -> Floats:
    """log Σ exp(score) over all trees, [B]. It is `-inf` where no tree is permitted."""
    return kernels_for(scores).tree_log_partition((scores, lengths, single_root, projective))


def marginals(
    scores: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    single_root: bool = True,
    projective: bool = False,
) -> Floats:
    """The probability of each arc, [B, N, N], with 0 in row 0, on the diagonal and in padding."""
    return kernels_for(scores).tree_marginals((scores, lengths, single_root, projective))


def log_prob(
    scores: ArrayLike,
    heads: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    single_root: bool = True,
    projective: bool = False,
) -> Floats:
    """The log-probability of `heads`, [B]. It is `-inf` where they are no tree of this kind.

    `heads` is [B, N], with anything at position 0 and in padding. For partial annotation it is a
    bool [B, N, N] of permitted arcs, and the result covers all the trees that keep to them.
    """
    graphs = scores, lengths, single_root, projective
    return kernels_for(scores).tree_log_weight(graphs, heads, True)


def entropy(
    scores: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    single_root: bool = True,
    projective: bool = False,
) -> Floats:
    """The entropy of the distribution over trees, in nats, [B]."""
    return kernels_for(scores).tree_entropy((scores, lengths, single_root, projective))


def top_k(
    scores: ArrayLike,
    k: int,
    *,
    lengths: ArrayLike | None = None,
    single_root: bool = True,
    projective: bool = False,
    check: bool = True,
) -> Trees:
    """The k best trees, best first: `heads` [B, k, N] and `scores` [B, k].

    Ranks that an item lacks get -1 and `-inf`. Errors are those of `mst`.
    """
    graphs = scores, lengths, single_root, projective
    return Trees(*kernels_for(scores).tree_top_k(graphs, k, check))


def sample(
    scores: ArrayLike,
    n: int,
    seed: int | None = None,
    *,
    lengths: ArrayLike | None = None,
    single_root: bool = True,
    projective: bool = False,
    check: bool = True,
) -> Integers:
    """n independent trees for each item, [B, n, N]. Errors are those of `mst`.

    A draw depends on the seed, the item's place and its own number. With tensors, `seed=None`
    follows `torch.manual_seed`.
    """
    graphs, kernels = (scores, lengths, single_root, projective), kernels_for(scores)
    return kernels.tree_sample(graphs, n, seed_for(kernels, seed), check)


def is_tree(
    heads: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    single_root: bool = True,
    projective: bool = False,
) -> Bools:
    """Whether each row of `heads` is a tree of that kind, [B]. A head out of range gives False."""
    return kernels_for(heads).tree_is_tree((heads, lengths, single_root, projective))
