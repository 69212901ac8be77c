import itertools

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

from arcwise import tree


@pytest.mark.usefixtures("backend")
class TestMst:
    @pytest.mark.parametrize("words", [7, 8, 9, 16, 17, 33, 70])
    @pytest.mark.parametrize("style", ["plain", "symmetric", "ties", "strong root", "weak root"])
    def test_matches_the_textbook_algorithm(self, dtype, rng, words, style):
        scores = rng.normal(size=(8, words + 1, words + 1))
        if style == "symmetric":
            scores += scores.swapaxes(1, 2)
        if style == "ties":
            scores = scores.round()
        scores[:, :, 0] += {"strong root": 3, "weak root": -10}.get(style, 0)
        scores = scores.astype(dtype)
        for single_root, penalty in (False, 0), (True, 1000):
            heads, totals = tree.mst(scores, single_root=single_root)
            assert tree.is_tree(heads, single_root=single_root).all()
            penalised = scores - penalty * (np.arange(words + 1) == 0.0).astype(float)
            expected = [reference.best_tree_score(block) + penalty for block in penalised]
            assert_allclose(totals, expected, rtol=1e-6)

    @pytest.mark.parametrize("stand_in", [-1e4, -1e9, -1e32, "min"])
    @pytest.mark.parametrize("single_root", [True, False])
    def test_a_stand_in_gives_the_same_tree_as_minus_infinity(
        self, dtype, rng, stand_in, single_root
    ):
        scores = rng.normal(size=(300, 13, 13)).astype(dtype)
        scores[rng.random(scores.shape) < 0.7] = -np.inf
        exact = tree.mst(scores, single_root=single_root, check=False)
        scores[scores == -np.inf] = np.finfo(dtype).min if stand_in == "min" else stand_in
        heads, _ = tree.mst(scores, single_root=single_root)
        possible = np.isfinite(exact.scores)
        assert 0 < possible.sum() < len(possible)
        assert_array_equal(heads[possible], exact.heads[possible])
        assert tree.is_tree(heads, single_root=single_root).all()

    @pytest.mark.parametrize("bad", [np.nan, np.inf])
    @pytest.mark.parametrize("head", [0, 1, 10])
    def test_a_bad_score(self, dtype, bad, head):
        scores = np.zeros((2, 11, 11), dtype)
        scores[1, 3, head] = bad
        with pytest.raises(ValueError, match=r"batch item 1 .*NaN or \+inf"):
            tree.mst(scores)
        heads, totals = tree.mst(scores, check=False)
        assert (heads[1] == -1).all()
        assert_array_equal(totals, [0, np.nan])

    def test_two_words_that_need_the_root(self):
        scores = np.full((1, 3, 3), -np.inf)
        scores[0, :, 0] = 1
        assert tree.mst(scores, single_root=False).heads.tolist() == [[-1, 0, 0]]
        with pytest.raises(ValueError, match="batch item 0 has no permitted tree with one root"):
            tree.mst(scores)


@pytest.mark.large
def test_the_most_words_with_the_deepest_nesting():
    positions = np.arange(tree.MAX_WORDS + 1, dtype=np.float32)
    scores = -np.abs(positions[:, None] - positions)
    scores[:, 0] = -1e5
    scores[-1, 0] = -9e4
    heads, totals = tree.mst(scores[None])
    assert heads[0].tolist() == [-1, *range(2, tree.MAX_WORDS + 1), 0]
    assert totals[0] == -9e4 - (tree.MAX_WORDS - 1)


@pytest.mark.parametrize("single_root", [True, False])
@pytest.mark.parametrize("projective", [True, False])
@pytest.mark.parametrize("words", range(6))
def test_is_tree_on_every_row_of_heads(words, single_root, projective):
    rows = list(itertools.product(range(-1, words + 2), repeat=words))
    kind = {"single_root": single_root, "projective": projective}
    answers = tree.is_tree([[-1, *row, 99] for row in rows], lengths=[words] * len(rows), **kind)
    assert answers.tolist() == [reference.is_tree(row, **kind) for row in rows]


@pytest.mark.parametrize("single_root", [True, False])
@pytest.mark.parametrize("projective", [True, False])
@pytest.mark.parametrize("words", [17, 62, 63, 64, 65])
def test_is_tree_on_projective_trees_with_one_head_changed(rng, words, single_root, projective):
    heads = tree.eisner(rng.normal(size=(150, words + 1, words + 1))).heads
    heads[0, 1:], heads[1, 1:] = np.arange(words), np.arange(2, words + 2) % (words + 1)
    for row, word in zip(heads[2:], rng.integers(1, words + 1, 148), strict=True):
        row[word] = np.clip(row[word] + rng.integers(-2, 3), 0, words)
    kind = {"single_root": single_root, "projective": projective}
    expected = [reference.is_tree(row[1:], **kind) for row in heads.tolist()]
    assert 0 < sum(expected) < len(expected)
    assert tree.is_tree(heads, **kind).tolist() == expected
