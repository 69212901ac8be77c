import itertools

import numpy as np
import pytest
import reference
from hypothesis import assume, given
from hypothesis import strategies as st
from lattices import assert_matches_textbook, random_batch, sequences
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_close, enumerate_paths, live_positions
from strategies import chains, seeds

from arcwise import crf
from arcwise._frameworks import call

pytestmark = pytest.mark.usefixtures("backend")


@given(data=st.data())
def test_ties_take_the_lowest_tag(dtype, data):
    batch = data.draw(chains(dtype, ["ties"]))
    for item, row in enumerate(crf.viterbi(**batch, check=False).tags):
        best = [path[::-1] for path, gap in enumerate_paths(batch, item).gaps.items() if gap == 0]
        assert tuple(row[row >= 0][::-1]) == min(best, default=())


@given(data=st.data(), seed=seeds)
def test_expected_counts_match_enumeration(dtype, data, seed):
    batch = data.draw(chains(dtype))
    size, width, tags = batch["emissions"].shape
    truths = [enumerate_paths(batch, item) for item in range(size)]
    assume(not any(truth.needs_stand_in for truth in truths))
    weights = np.random.default_rng(seed).normal(size=size).astype(dtype)
    marginals, transitions = np.zeros((size, width, tags)), np.zeros((tags, tags))
    start, end = np.zeros(tags), np.zeros(tags)
    for item, truth in enumerate(truths):
        live = live_positions(batch, item)
        if not truth.scores:
            marginals[item, live], weights[item] = np.nan, 0
        for path, p in truth.probabilities.items():
            marginals[item, live, list(path)] += p
            start[list(path[:1])] += p * float(weights[item])
            end[list(path[-1:])] += p * float(weights[item])
            for pair in itertools.pairwise(path):
                transitions[pair] += p * float(weights[item])

    counts = crf.expected_counts(**batch, weights=weights)
    expected = [truth.log_partition for truth in truths], marginals, transitions, start, end
    for actual, wanted in zip(counts, expected, strict=True):
        assert_close(actual, wanted, dtype)
    assert not (counts.marginals > 1).any()
    assert_array_equal(crf.marginals(**batch), counts.marginals)
    assert_array_equal(crf.log_partition(**batch), counts.log_partition)


@pytest.mark.parametrize("tags", [*range(1, 20), 24, 31, 32, 33, 48, 49, 64, 65, 130])
def test_every_tile_shape(dtype, rng, tags):
    assert_matches_textbook(random_batch(rng, dtype, 15, 9, tags), dtype)


@pytest.mark.parametrize("tags", [13, 30, 49, 70, 130])
def test_confident_scores_with_ties(dtype, rng, tags):
    """Most tags are pruned from each step here, and the exact ties must survive that."""
    batch = random_batch(rng, dtype, 9, 40, tags, scale=10)
    batch |= {key: batch[key].round() for key in ("emissions", "transitions", "start", "end")}
    for row, sequence in zip(crf.viterbi(**batch).tags, sequences(batch), strict=True):
        assert row[row >= 0].tolist() == reference.viterbi(*sequence)[0]


@pytest.mark.parametrize("scale", [1, 10, 30, 100])
@pytest.mark.parametrize("forbidden", [-np.inf, -1e4])
def test_bio_constraints(dtype, rng, scale, forbidden):
    batch = random_batch(rng, dtype, 12, 30, 9, scale)
    for inside in range(2, 9, 2):
        batch["start"][inside] = forbidden
        batch["transitions"][np.delete(range(9), [inside - 1, inside]), inside] = forbidden
    assert_matches_textbook(batch, dtype)


@pytest.mark.parametrize("gap", [20, 100, 800])
@pytest.mark.parametrize("leads", [[-1, 3, -1], [-1] * 8 + [1] * 9, [1] * 8 + [-1] * 9])
def test_mass_that_underflows_and_then_wins(dtype, gap, leads):
    emissions = np.zeros((1, len(leads), 2), dtype)
    emissions[0, :, 1] = gap * np.array(leads)
    transitions = np.where(np.eye(2), 0, -np.inf).astype(dtype)
    counts = crf.expected_counts(emissions, transitions)
    totals = np.array([0, gap * sum(leads)])
    log_z = np.logaddexp(*totals)
    assert_close(counts.log_partition, [log_z], dtype)
    assert_close(counts.marginals[0], [np.exp(totals - log_z)] * len(leads), dtype)
    entropy = -np.exp(totals - log_z) @ (totals - log_z)
    assert_close(crf.entropy(emissions, transitions), [entropy], dtype)
    assert (crf.sample(emissions, transitions, 5, seed=0) == totals.argmax()).all()


@pytest.mark.parametrize("size", [1e-100, 1, 1e100])
@pytest.mark.parametrize("leads", [[-275, -275, 275, 275], [-360, -360, 0, 0], [-99, -99, 0, 198]])
def test_the_derivative_of_marginals_where_mass_nearly_underflows(leads, size):
    emissions, direction = np.zeros((2, 1, 4, 2))
    emissions[0, :, 1], direction[0, 0, 1] = leads, size
    chains = emissions, np.where(np.eye(2), 0, -np.inf), *[None] * 4
    # As a framework calls it, so that it is tested where there is none.
    found, *_ = call("crf_gradient", *chains, [1], None, None, "direction", direction, *[None] * 3)
    variance = 0.25 * (sum(leads) == 0)
    assert_close(found[0] / size, [[-variance, variance]] * 4, np.float64)


def test_a_long_sequence_keeps_float32_precision(rng):
    single = random_batch(rng, np.float32, 1, 100_000, 5) | {"lengths": [100_000]}
    single["emissions"] += 50
    double = single | {"emissions": single["emissions"].astype(float)}
    assert_array_equal(crf.viterbi(**single).tags, crf.viterbi(**double).tags)
    for a, b in zip(crf.expected_counts(**single), crf.expected_counts(**double), strict=True):
        assert_close(a, b, np.float32)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_item_spoils_only_itself_and_the_weighted_sums(dtype, rng, bad):
    batch = random_batch(rng, dtype, 4, 6, 11) | {"lengths": [6, 5, 4, 3]}
    clean = crf.expected_counts(**batch, weights=[1, 1, 0, 1])
    batch["emissions"][2, 1, 9] = bad
    with pytest.raises(ValueError, match=r"batch item 2 .*NaN or \+inf"):
        crf.viterbi(**batch)
    tags, scores = crf.viterbi(**batch, check=False)
    assert (tags[2] == -1).all()
    assert_array_equal(np.isnan(scores), [0, 0, 1, 0])
    assert_array_equal(np.isnan(crf.log_prob(**batch, tags=np.zeros((4, 6), int))), [0, 0, 1, 0])

    counts = crf.expected_counts(**batch)
    assert_array_equal(counts.marginals[[0, 1, 3]], clean.marginals[[0, 1, 3]])
    assert np.isnan(counts.marginals[2, :4]).all()
    assert not counts.marginals[2, 4:].any()
    assert all(np.isnan(sums).all() for sums in counts[2:])
    skipped = crf.expected_counts(**batch, weights=[1, 1, 0, 1])
    for actual, expected in zip(skipped[2:], clean[2:], strict=True):
        assert_array_equal(actual, expected)


@pytest.mark.parametrize("key", ["transitions", "start", "end"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_shared_score_spoils_every_item_with_words(dtype, rng, key, bad):
    batch = random_batch(rng, dtype, 3, 4, 3) | {"lengths": [0, 4, 2]}
    batch[key].flat[-1] = bad
    assert_array_equal(crf.log_partition(**batch), [0, np.nan, np.nan])
    with pytest.raises(ValueError, match="batch item 1"):
        crf.viterbi(**batch)


def test_no_permitted_path():
    emissions, transitions = np.zeros((2, 2, 2)), np.full((2, 2), -np.inf)
    assert_allclose(crf.log_partition(emissions, transitions, lengths=[1, 2]), [np.log(2), -np.inf])
    with pytest.raises(ValueError, match="batch item 1 has no permitted"):
        crf.viterbi(emissions, transitions, lengths=[1, 2])


def test_large_weights_leave_forbidden_counts_at_zero():
    emissions = np.float32([[[0, -50], [-50, 0]]])
    transitions = np.float32([[0, -np.inf], [0, 0]])
    counts = crf.expected_counts(emissions, transitions, np.float32([1e30]))
    assert_allclose(counts.transitions, [[5e29, 0], [0, 5e29]], atol=1e23)


@pytest.mark.large
def test_the_most_tags(rng):
    batch = random_batch(rng, np.float32, 1, 2, crf.MAX_TAGS) | {"lengths": [2]}
    first, second = batch["emissions"][0].astype(float)
    paths = (batch["start"] + first)[:, None] + batch["transitions"] + second + batch["end"]
    counts = crf.expected_counts(**batch)
    assert_allclose(counts.transitions, np.exp(paths) / np.exp(paths).sum(), rtol=1e-4)
    assert tuple(crf.viterbi(**batch).tags[0]) == divmod(paths.argmax(), crf.MAX_TAGS)


@pytest.mark.parametrize("key", ["emissions", "transitions", "start", "end"])
@pytest.mark.parametrize("offset", [-900, 5000, 1e6])
def test_a_shared_offset_hides_no_small_difference(key, offset):
    batch = {"emissions": np.zeros((1, 7, 2), "f"), "transitions": np.zeros((2, 2), "f")}
    batch |= {"start": np.zeros(2, "f"), "end": np.zeros(2, "f")}
    batch[key] += offset
    batch["emissions" if key == "transitions" else "transitions"][..., 1] = 1e-5
    assert crf.viterbi(**batch).tags[0, 1:].all()
