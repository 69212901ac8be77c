"""The linear-chain conditional random field (Lafferty, McCallum and Pereira, 2001).

A path `y` scores `start[y[0]] + Σ emissions[t, y[t]] + Σ transitions[y[t-1], y[t]] + end[y[-1]]`,
and `-inf` forbids a choice. Every function takes:

    emissions    [B, T, K]
    transitions  [K, K], as [from, to]
    lengths      [B]: the first `lengths[b]` positions are live. By default all are.
    mask         [B, T], instead of `lengths`. The chain runs over the true positions.
    start, end   [K]; zeros by default.
"""

from typing import NamedTuple

from arcwise import _core
from arcwise._backend import kernels_for, seed_for
from arcwise._types import ArrayLike, Floats, Integers

MAX_TAGS: int = _core.MAX_TAGS


class Paths(NamedTuple):
    tags: Integers
    scores: Floats


class ExpectedCounts(NamedTuple):
    log_partition: Floats
    marginals: Floats
    transitions: Floats
    start: Floats
    end: Floats


def viterbi(
    emissions: ArrayLike,
    transitions: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
    check: bool = True,
) -> Paths:
    """The best paths: `tags` [B, T], with -1 in padding, and `scores` [B].

    Ties take the lowest tag, from the last position backwards. An item with a NaN or `+inf`
    score, or with no permitted path, raises `ValueError`; with `check=False` it gets -1 and NaN.
    """
    chains = emissions, transitions, start, end, lengths, mask
    return Paths(*kernels_for(*chains[:4]).crf_decode(chains, check))


def log_partition(
    emissions: ArrayLike,
    transitions: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> Floats:
    """log Σ exp(score) over all paths, [B]. It is `-inf` where no path is permitted."""
    chains = emissions, transitions, start, end, lengths, mask
    return kernels_for(*chains[:4]).crf_log_partition(chains)


def marginals(
    emissions: ArrayLike,
    transitions: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> Floats:
    """The probability of each tag at each position, [B, T, K], with 0 in padding."""
    chains = emissions, transitions, start, end, lengths, mask
    return kernels_for(*chains[:4]).crf_marginals(chains)


def expected_counts(
    emissions: ArrayLike,
    transitions: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    lengths: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> ExpectedCounts:
    """`log_partition` and all its gradients, in one forward-backward pass.

    `log_partition` [B] and `marginals` [B, T, K] are per item and not weighted. `transitions`
    [K, K], `start` [K] and `end` [K] are summed over the batch by `weights` [B], ones by default.
    An item that has no distribution makes those sums NaN, unless its weight is 0.
    """
    chains = emissions, transitions, start, end, lengths, mask
    return ExpectedCounts(*kernels_for(*chains[:4]).crf_expected_counts(chains, weights))


def log_prob(
    emissions: ArrayLike,
    transitions: ArrayLike,
    tags: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> Floats:
    """The log-probability of `tags`, [B].

    `tags` is [B, T], with anything in padding. For partial annotation it is a bool [B, T, K] of
    permitted tags, and the result covers all the paths that keep to them.
    """
    chains = emissions, transitions, start, end, lengths, mask
    return kernels_for(*chains[:4]).crf_log_weight(chains, tags, True)


def entropy(
    emissions: ArrayLike,
    transitions: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> Floats:
    """The entropy of the distribution over paths, in nats, [B]."""
    chains = emissions, transitions, start, end, lengths, mask
    return kernels_for(*chains[:4]).crf_entropy(chains)


def top_k(
    emissions: ArrayLike,
    transitions: ArrayLike,
    k: int,
    *,
    lengths: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
    check: bool = True,
) -> Paths:
    """The k best paths, best first: `tags` [B, k, T] and `scores` [B, k].

    Ranks that an item lacks get -1 and `-inf`. Errors are those of `viterbi`.
    """
    chains = emissions, transitions, start, end, lengths, mask
    return Paths(*kernels_for(*chains[:4]).crf_top_k(chains, k, check))


def sample(
    emissions: ArrayLike,
    transitions: ArrayLike,
    n: int,
    seed: int | None = None,
    *,
    lengths: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
    check: bool = True,
) -> Integers:
    """n independent paths for each item, [B, n, T]. Errors are those of `viterbi`.

    A draw depends on the seed, the item's place and its own number. With tensors, `seed=None`
    follows `torch.manual_seed`.
    """
    chains = emissions, transitions, start, end, lengths, mask
    kernels = kernels_for(*chains[:4])
    return kernels.crf_sample(chains, n, seed_for(kernels, seed), check)
