"""Tree distributions at lengths past enumeration."""

import math
from fractions import Fraction

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose

import arcwise
from arcwise import tree

pytestmark = pytest.mark.usefixtures("backend")
KINDS = [{"single_root": s, "projective": p} for s in (True, False) for p in (True, False)]
every_kind = pytest.mark.parametrize("kind", KINDS, ids=str)


def log_count(n, single_root, projective):
    """Cayley's formula, and the ternary-tree numbers."""
    if not projective:
        return (n - 1) * math.log(n + (not single_root))
    if single_root:
        return math.log(math.comb(3 * n - 2, n - 1) // n)
    return math.log(math.comb(3 * n, n) // (2 * n + 1))


@every_kind
@pytest.mark.parametrize("words", [1, 2, 9, 64, 200, pytest.param(400, marks=pytest.mark.large)])
def test_equal_scores_count_the_trees(kind, words):
    scores = np.full((1, words + 1, words + 1), 3.0)
    expected = log_count(words, **kind)
    assert_allclose(tree.log_partition(scores, **kind), expected + 3 * words, 1e-12)
    assert_allclose(tree.entropy(scores, **kind), expected, 1e-11, 1e-12)


@pytest.mark.parametrize("words", [7, 8, 17, 150])
def test_spanning_marginals_match_the_inverse_laplacian(rng, words):
    scores = rng.normal(size=(words + 1, words + 1))
    weights = np.exp(scores) * (1 - np.eye(words + 1))
    laplacian = (np.diag(weights.sum(1)) - weights)[1:, 1:]
    inverse = np.pad(np.linalg.inv(laplacian), (1, 0))
    expected = weights * (inverse.diagonal()[:, None] - inverse.T)
    assert_allclose(tree.marginals(scores[None], single_root=False)[0], expected, atol=1e-12)
    assert_allclose(
        tree.log_partition(scores[None], single_root=False), np.linalg.slogdet(laplacian)[1]
    )


@every_kind
@pytest.mark.parametrize("scale", [1, 10, 100, 1000])
@pytest.mark.parametrize("symmetric", [False, pytest.param(True, marks=pytest.mark.large)])
def test_the_functions_agree_with_one_another(rng, kind, scale, symmetric):
    scores, direction = rng.normal(0, scale, (3, 31, 31)), rng.normal(size=(3, 31, 31))
    scores += symmetric * scores.swapaxes(1, 2)
    log_z, marginals = tree.log_partition(scores, **kind), tree.marginals(scores, **kind)
    ahead, behind = (tree.log_partition(scores + h * direction, **kind) for h in (1e-4, -1e-4))
    assert_allclose((marginals * direction).sum((1, 2)), (ahead - behind) / 2e-4, atol=1e-6)
    mean = (marginals * scores).sum((1, 2))
    assert_allclose(tree.entropy(scores, **kind), log_z - mean, atol=1e-10 * scale)

    heads, totals = tree.top_k(scores, 20, **kind)
    decoder = tree.eisner if kind["projective"] else tree.mst
    assert_allclose(totals[:, 0], decoder(scores, single_root=kind["single_root"]).scores)
    assert (np.diff(totals) < 0).all()
    assert_allclose(tree.log_prob(scores, heads[:, -1], **kind), totals[:, -1] - log_z, atol=1e-9)
    if scale >= 100 and not symmetric:
        assert_allclose(np.logaddexp.reduce(totals, 1), log_z)

    samples = tree.sample(scores, 600, 0, **kind)
    assert tree.is_tree(samples.reshape(-1, 31), **kind).all()
    assert_allclose((samples[..., None] == np.arange(31)).mean(1), marginals, atol=0.1)


@pytest.mark.parametrize("projective", [True, False])
@pytest.mark.parametrize("shift", [-5000, -30, 30, 5000])
def test_a_single_root_is_indifferent_to_a_shift_of_its_arcs(rng, projective, shift):
    scores = rng.normal(size=(2, 41, 41))
    shifted = scores + shift * (np.arange(41) == 0)
    expected = tree.marginals(scores, projective=projective)
    assert_allclose(tree.marginals(shifted, projective=projective), expected, atol=1e-11)


@every_kind
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("level", [-1e9, -1e17, -1e32, 1e32])
def test_a_word_whose_arcs_all_have_one_huge_score_is_indifferent(rng, kind, dtype, level):
    scores = rng.normal(size=(3, 6, 6)).astype(dtype)
    scores[:, :, 0] += np.array([[-3], [0], [5]], dtype)
    scores[:, 2] = 0
    masked = scores.copy()
    masked[:, 2] = level
    for function in tree.marginals, tree.entropy:
        assert_allclose(function(masked, **kind), function(scores, **kind), rtol=1e-6, atol=1e-6)


@pytest.mark.large
@pytest.mark.parametrize("words", [300, 307, 320, 376, 377, 378])
def test_projective_weights_that_near_the_largest_double(words):
    scores = np.zeros((1, words + 1, words + 1))
    assert_allclose(tree.marginals(scores, projective=True)[0, 1:].sum(1), 1)
    assert_allclose(tree.entropy(scores, projective=True), log_count(words, True, True))


@pytest.mark.parametrize(
    ("words", "scale"), [(100, 10), (200, 5), pytest.param(380, 0.01, marks=pytest.mark.large)]
)
@pytest.mark.parametrize("pruned", [0, 0.5])
def test_levelled_weights_agree_with_a_wider_range(rng, words, scale, pruned):
    """A strong arc that no tree can have changes nothing, but linear weights cannot hold it."""
    scores = rng.normal(0, scale, (words + 1, words + 1))
    scores[(rng.random(scores.shape) < pruned) & ~np.eye(words + 1, k=-1, dtype=bool)] = -np.inf
    scores[2:, 0] = -np.inf  # So word 1 hangs on the root.
    both = np.stack([scores, scores])
    both[1, 1, words] = 1000
    for function in tree.log_partition, tree.marginals, tree.entropy:
        assert_allclose(*function(both, projective=True), rtol=1e-10, atol=1e-10)


def test_an_arc_that_underflows_wins_by_the_number_of_its_trees():
    """Later words hang on the root or the word before. An arc over them leaves them no choice."""
    words = 250
    scores = np.where(np.eye(words + 1, k=-1), 0, -np.inf)
    scores[3:, 0] = scores[1, 2] = 0
    scores[1, [0, words]] = -715, -560
    log_z = tree.log_partition(scores[None], projective=True, single_root=False)
    assert_allclose(log_z, np.logaddexp(-560, -715 + (words - 2) * np.log(2)), rtol=1e-12)


@pytest.mark.large
@pytest.mark.parametrize("sizes", [(186, 186), (191, 192)], ids=str)
def test_two_heavy_halves_under_one_weak_arc(sizes):
    """The product of their weights nears the largest double, though no span's weight does."""
    left, last = sizes[0], sum(sizes)
    scores = np.full((last + 2, last + 2), -np.inf)
    scores[1, 0] = scores[2 : left + 1, 1 : left + 1] = 0
    scores[left + 1 : last, left + 1 : last + 1] = scores[last, -1] = scores[-1, last] = 0
    scores[last, 1] = -330
    marginals = tree.marginals(scores[None], projective=True)[0]
    scores[last, 1] = -800  # Every tree has that arc. This is too weak for linear weights.
    assert_allclose(marginals, tree.marginals(scores[None], projective=True)[0], atol=1e-12)
    assert_allclose(marginals[1:].sum(1), 1)


@pytest.mark.parametrize("stand_in", [-np.inf, -1e9, -1e30])
def test_an_extended_exponent_agrees_with_log_space(rng, stand_in):
    """2,048 more for all of a word's arcs changes no marginal, but needs log space."""
    scores = np.round(rng.normal(0, 60, (61, 61)) * 1024) / 1024
    scores[(rng.random((61, 61)) < 0.3) & ~np.eye(61, k=-1, dtype=bool)] = stand_in
    both = np.stack([scores, scores + 2048 * (np.arange(61) == 7)[:, None]])
    assert_allclose(*tree.marginals(both, projective=True), atol=1e-13)
    assert_allclose(np.diff(tree.log_partition(both, projective=True)), 2048, rtol=1e-14)


@every_kind
def test_a_short_ranking_begins_a_long_one_despite_ties(rng, kind):
    """Short lists prune their queue early, and long ones meet the same forks again."""
    scores = rng.integers(-9, 9, (2, 20, 20)).astype(float)
    heads, totals = tree.top_k(scores, 300, **kind)
    assert [len(np.unique(item, axis=0)) for item in heads] == [300, 300]
    assert (np.diff(totals) <= 0).all()
    for k in 1, 2, 7, 60:
        assert_allclose(tree.top_k(scores, k, **kind)[1], totals[:, :k], rtol=0)


@pytest.mark.parametrize("levels", [[0, -1e30], [0, 3e38, -3e38], [0, 1e9, -1e9, 1e30, -1e30]])
def test_projective_marginals_where_huge_scores_add_up(rng, backend, levels):
    if backend not in arcwise.build_info()["isas"]:
        pytest.skip("a GPU sums scores in two doubles")
    scores = rng.normal(size=(150, 5, 5)) + rng.choice(levels, (150, 5, 5))
    trees = np.array(list(reference.all_trees(4, projective=True)))[:, -4:]
    words, expected = np.arange(1, 5), np.zeros_like(scores)
    for item, wanted in zip(scores, expected, strict=True):
        totals = [sum(map(Fraction, item[words, heads])) for heads in trees]
        best = max(totals)
        weights = np.exp([float(max(total - best, -700)) for total in totals])
        np.add.at(wanted, (words, trees), (weights / weights.sum())[:, None])
    assert_allclose(tree.marginals(scores, projective=True), expected, atol=1e-9)
