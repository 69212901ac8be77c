"""Each path that the CPU's tree kernels may choose: lanes, float32, blocks and random walks."""

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal

import arcwise
from arcwise import tree

every_kind = pytest.mark.parametrize(
    "kind",
    [{"single_root": s, "projective": p} for s in (True, False) for p in (True, False)],
    ids=str,
)


@pytest.fixture(autouse=True)
def _on_the_cpu(backend):
    if backend not in arcwise.build_info()["isas"]:
        pytest.skip("these paths are the CPU's")


def mixed_batch(rng, dtype):
    """Runs of equal and of ragged lengths, from flat scores to ones that need log space."""
    lengths = np.r_[rng.integers(0, 20, 60), [7, 8, 15, 16, 31, 32] * 16, rng.integers(58, 68, 20)]
    scales = rng.choice([0, 1, 4, 15, 300], (len(lengths), 1, 1), p=[0.1, 0.4, 0.3, 0.17, 0.03])
    scores = rng.normal(size=(len(lengths), 68, 68)) * scales
    scores[::7][rng.random(scores[::7].shape) < 0.4] = -np.inf
    scores[5::11] = scores[5::11].round()
    for item in scores[1:60:4]:
        item[rng.random(item.shape) < 0.2] = rng.choice([8e5, 1e9, -1e9, np.finfo(dtype).min])
    scores[3::29, 1, 0], scores[4::29, 2, 1] = np.nan, np.inf
    for item, words in zip(scores, lengths, strict=True):
        item[0] = item[words + 1 :] = item[:, words + 1 :] = np.nan
        np.fill_diagonal(item, np.nan)
    return scores.astype(dtype), lengths


@every_kind
def test_a_sentence_gets_the_same_bits_in_a_batch_as_alone(rng, kind, dtype):
    scores, lengths = mixed_batch(rng, dtype)
    decoder = tree.eisner if kind["projective"] else tree.mst
    permitted = rng.random(scores.shape) < 0.8

    def results(scores, permitted, lengths):
        return [
            tree.log_partition(scores, lengths=lengths, **kind),
            tree.marginals(scores, lengths=lengths, **kind),
            tree.log_prob(scores, permitted, lengths=lengths, **kind),
            *decoder(scores, lengths=lengths, single_root=kind["single_root"], check=False),
        ]

    alone = [results(*(a[[i]] for a in (scores, permitted, lengths))) for i in range(len(scores))]
    for together, *each in zip(results(scores, permitted, lengths), *alone, strict=True):
        assert_array_equal(together, np.concatenate(each))


@pytest.mark.parametrize("words", [1, 2, 3, 6, 9])
def test_outputs_narrower_than_a_vector(rng, words, dtype):
    scores = rng.normal(size=(40, words + 1, words + 1)).astype(dtype)
    assert_array_equal(tree.marginals(scores), [tree.marginals(item[None])[0] for item in scores])


@every_kind
@pytest.mark.parametrize("words", [6, 25, 90, 192])
def test_float32_keeps_its_error_bounds(rng, kind, words):
    """The scales pass the point where float32 underflows. Symmetric scores make sharp cycles."""
    scales = np.geomspace(0.1, 40, 3000 // words**2 * 4 + 6)[:, None, None]
    scores = rng.normal(size=(len(scales), words + 1, words + 1)) * scales
    scores[::2] += scores[::2].swapaxes(1, 2)
    scores[::3, :, 0] += 25
    scores = scores[: 4 if words > 100 else None].astype(np.float32)
    exact = scores.astype(float)
    assert_allclose(tree.marginals(scores, **kind), tree.marginals(exact, **kind), 0, 3e-6)
    heads = tree.top_k(exact, 1, **kind).heads[:, 0]
    found, expected = (tree.log_prob(s, heads, **kind) for s in (scores, exact))
    assert_allclose(found, expected, 1e-7, 3e-6 + 1e-7 * words)


@pytest.mark.parametrize("single_root", [True, False])
@pytest.mark.parametrize(("size", "words"), [(300, 5), (100, 24), (3, 70)])
def test_eisner_sees_leads_that_float32_sums_round_away(rng, size, words, single_root):
    shape = size, words + 1, words + 1
    scores = (rng.integers(0, 3, shape) * 8 + rng.integers(0, 4, shape) * 2.0**-19).astype("f4")
    # Each word would rather have a head that is far off, so the trees lose much to their best arcs.
    scores[:, np.arange(words + 1), (np.arange(words + 1) + words // 2) % words + 1] = 31
    kind = {"lengths": rng.integers(words - 2, words + 1, size), "single_root": single_root}
    exact = scores.astype(float)
    best = tree.top_k(exact, 1, projective=True, **kind).heads[:, 0]
    found, expected = (
        np.take_along_axis(exact, heads[..., None], 2)[..., 0].sum(1, where=heads >= 0)
        for heads in (tree.eisner(scores, **kind).heads, best)
    )
    assert_array_equal(found, expected)


@pytest.mark.parametrize("words", [3, 4, 64, 158, 159, 160, 161, 164, 320])
def test_elimination_at_the_edges_of_its_blocks(rng, words):
    scores = rng.normal(size=(words + 1, words + 1))
    weights = np.exp(scores[1:]) * (1 - np.eye(words + 1)[1:])
    laplacian = np.diag(weights[:, 1:].sum(1)) - weights[:, 1:]
    laplacian[:, 0] = weights[:, 0]
    inverse = np.linalg.inv(laplacian)
    log_z = np.linalg.slogdet(laplacian)[1]
    assert_allclose(tree.log_partition(scores[None]), log_z)
    marginals = tree.marginals(scores[None])[0]
    assert_allclose(marginals[1:, 0], weights[:, 0] * inverse[0], atol=1e-12)
    assert_allclose(tree.entropy(scores[None]), log_z - (marginals * scores).sum())


@pytest.mark.parametrize("single_root", [True, False])
@pytest.mark.parametrize(("gain", "root"), [(5.5, 0), (6.5, 0), (7.5, 0), (0, -2.5), (0, -30)])
def test_samples_are_exact_where_walks_need_help(rng, dtype, single_root, gain, root):
    """On a cycle that stalls some of them, and with a root that is hard to find.

    Many items take few draws each, as an item whose walks stall soon stops trying them.
    """
    scores = rng.normal(0, 0.5, (5, 5)).astype(dtype)
    scores[1, 2] = scores[2, 1] = gain
    scores[:, 0] += root
    batch = np.broadcast_to(scores, (6000, 5, 5))
    samples = tree.sample(batch, 4, 0, single_root=single_root)
    assert_array_equal(tree.sample(batch[:99], 2, 0, single_root=single_root), samples[:99, :2])
    trees, seen = np.unique(samples.reshape(-1, 5), axis=0, return_counts=True)
    expected = seen.sum() * np.exp(
        tree.log_prob(batch[: len(trees)], trees, single_root=single_root).astype(float)
    )
    common = (expected >= 10) & (expected < expected.max())  # The rest share a cell.
    cells = [np.append(c[common], seen.sum() - c[common].sum()) for c in (seen, expected)]
    assert scipy.stats.chisquare(*cells).pvalue > 1e-4
