import functools
import math

import numpy as np
import pytest
import torch
from calls import NAMES, every_call
from families import every_family, items
from hypothesis import assume, given
from hypothesis import strategies as st
from reference import assert_close
from strategies import seeds
from torch.autograd import forward_ad, grad, gradcheck, gradgradcheck

from arcwise import biaffine, crf

TWICE = [name for name in NAMES if name.endswith((".log_partition", ".log_prob"))]
NEVER = (".sample", ".is_tree", ".oracle", ".replay", ".expected_counts")
ONCE = [name for name in NAMES if name not in TWICE and not name.endswith(NEVER)]


def as_function(function, arguments, dtype=torch.float64):
    """A function of the float arguments alone that gives finite floats, and those arguments."""
    names = [k for k, v in arguments.items() if isinstance(v, np.ndarray) and v.dtype.kind == "f"]

    def call(*scores):
        result = function(**arguments | dict(zip(names, scores, strict=True)))
        result = result[1] if isinstance(result, tuple) else result
        return result.masked_fill(result == -math.inf, 0)

    return call, [torch.tensor(arguments[name], dtype=dtype, requires_grad=True) for name in names]


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("name", ONCE + TWICE)
def test_first_derivatives(name):
    assert gradcheck(*as_function(*every_call(2, 5, 3)[name]), atol=1e-7, rtol=1e-6)


@pytest.mark.parametrize("name", TWICE)
def test_second_derivatives(name):
    assert gradgradcheck(*as_function(*every_call(2, 5, 3)[name]), atol=1e-7, rtol=1e-6)


@every_family
def test_derivatives_of_partial_annotation(family, rng):
    for batch in family.examples(rng, 1):
        shape = batch[family.parts].shape
        permitted = (rng.random(shape) < 0.5) | (
            family.decode(**batch)[0][..., None] == np.arange(shape[2])
        )
        call, scores = as_function(family.log_prob, batch | {family.gold: permitted})
        assert gradcheck(call, scores)
        assert gradgradcheck(call, scores)


@pytest.mark.parametrize("name", ONCE + TWICE)
def test_any_higher_order_raises(name):
    call, scores = as_function(*every_call()[name])
    value = call(*scores).sum()
    for _ in range(2 if name in TWICE else 1):
        value = grad(value, scores[0], create_graph=True)[0].square().sum()
    with pytest.raises(NotImplementedError, match="derivative"):
        grad(value, scores[0])


def test_expected_counts_and_forward_mode_raise():
    emissions, transitions = torch.zeros(1, 2, 2, requires_grad=True), torch.zeros(2, 2)
    with pytest.raises(NotImplementedError, match="no derivative"):
        crf.expected_counts(emissions, transitions).marginals.sum().backward()
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        crf.log_partition(
            forward_ad.make_dual(emissions.detach(), torch.ones(1, 2, 2)), transitions
        )


def in_log_space(emissions, transitions):
    """One sequence's log-marginals, marginals and entropy, for autograd to follow."""
    alpha, beta = [emissions[0]], [torch.zeros_like(emissions[0])]
    for here, there in zip(emissions[1:], emissions.flip(0), strict=False):
        alpha.append((alpha[-1][:, None] + transitions).logsumexp(0) + here)
        beta.append((transitions + there + beta[-1]).logsumexp(1))
    log_z = alpha[-1].logsumexp(0)
    logs = torch.stack(alpha) + torch.stack(beta[::-1]) - log_z
    (counts,) = grad(log_z, transitions, create_graph=True)
    entropy = log_z - (logs.exp() * emissions).sum() - (counts * transitions).sum()
    return {"log_marginals": logs, "marginals": logs.exp(), "entropy": entropy}


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("name", ["log_marginals", "marginals", "entropy"])
@pytest.mark.parametrize(("tags", "band", "pruned"), [(3, 3, 0), (23, 23, 0), (41, 3, 0.3)])
def test_derivatives_of_a_long_sequence_match_log_space(rng, name, tags, band, pruned):
    """Long enough for several blocks of steps. Pruning leaves tags that no path reaches."""
    low = -1e4
    emissions = np.where(rng.random((70, tags)) < pruned, low, rng.normal(size=(70, tags)))
    step = np.arange(tags) - np.arange(tags)[:, None]
    transitions = np.where((step < -band) | (step > 2 * band), low, rng.normal(size=step.shape))
    emissions[5, 3:] += low * (pruned > 0)
    scores = [torch.tensor(array, requires_grad=True) for array in (emissions, transitions)]
    expected, found = in_log_space(*scores)[name], getattr(crf, name)(scores[0][None], scores[1])[0]
    upstream = torch.tensor(rng.normal(size=found.shape))
    torch.testing.assert_close(found, expected, rtol=1e-9, atol=1e-9)
    torch.testing.assert_close(
        grad(found, scores, upstream), grad(expected, scores, upstream), rtol=1e-8, atol=1e-8
    )


@pytest.mark.usefixtures("backend")
@every_family
@given(data=st.data(), seed=seeds)
def test_derivatives_match_enumeration_at_any_range(family, dtype, data, seed):
    """Both gradients are covariances with the counts: of a direction, and of the surprise."""
    batch, rng = data.draw(family.batches(dtype)), np.random.default_rng(seed)
    cases = list(items(family, batch))
    assume(not any(truth.needs_stand_in for _, truth, _ in cases))
    usable = np.array([bool(truth.scores) for _, truth, _ in cases])
    direction = (rng.normal(size=batch[family.parts].shape) * usable[:, None, None]).astype(dtype)
    tensors = {
        k: torch.tensor(batch[k], requires_grad=True) for k in family.score_names if k in batch
    }

    def along(item, _, live, structure):
        return direction[item, live, list(structure)].sum(dtype=float)

    def surprise(_, truth, __, structure):
        return truth.surprises[structure]

    for function, upstream, value in (
        (family.marginals, direction, along),
        (family.entropy, usable.astype(dtype), surprise),
    ):
        expected = {name: np.zeros(tensor.shape) for name, tensor in tensors.items()}
        for item, truth, live in cases:
            mean = truth.mean(functools.partial(value, item, truth, live))
            for structure, p in truth.probabilities.items():
                for name, counts in (
                    family.counts(batch, item, structure).items() if p > 1e-30 else ()
                ):
                    expected[name] += p * (value(item, truth, live, structure) - mean) * counts
        gradients = grad(
            function(**batch | tensors), list(tensors.values()), torch.tensor(upstream)
        )
        for name, gradient in zip(tensors, gradients, strict=True):
            assert_close(gradient.numpy(), expected[name], dtype)


@pytest.mark.parametrize(
    "name", [n for n in ONCE + TWICE if not n.endswith(("viterbi", "mst", "eisner", "top_k"))]
)
def test_a_bad_item_reaches_the_gradients_unless_its_upstream_is_zero(name):
    call, scores = as_function(*every_call()[name])
    clean = grad(call(*scores)[1:].square().sum(), scores)
    with torch.no_grad():
        scores[0][0, 1] = math.nan
    assert any(g.isnan().any() for g in grad(call(*scores)[0].sum(), scores))
    torch.testing.assert_close(grad(call(*scores)[1:].square().sum(), scores), clean)


@pytest.mark.parametrize("name", ONCE + TWICE)
def test_gradients_have_each_inputs_type_and_ignore_padding(name):
    function, arguments = every_call()[name]
    call, scores = as_function(function, arguments, torch.float32)
    first = scores[0].detach().bfloat16()
    padding = torch.arange(6) >= torch.tensor(arguments["lengths"])[:, None] + (
        not name.startswith("crf")
    )
    first[padding] = math.nan
    scores[0] = first.requires_grad_()
    result = call(*scores)
    assert result.dtype == torch.float32
    gradients = grad(result.square().sum(), scores)
    assert [g.dtype for g in gradients] == [s.dtype for s in scores]
    assert all(g.isfinite().all() for g in gradients)
    assert not gradients[0][padding].any()


@pytest.mark.parametrize("name", ONCE + TWICE)
def test_the_same_gradient_bits_at_any_thread_count(name):
    call, scores = as_function(*every_call(150, 30, 20)[name], torch.float32)
    upstream, before, results = torch.randn_like(call(*scores)), torch.get_num_threads(), []
    for threads in 1, 3:
        torch.set_num_threads(threads)
        results.append(grad(call(*scores), scores, upstream))
    torch.set_num_threads(before)
    assert all(map(torch.equal, *results))


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("biases", [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize(
    ("size", "width", "features"),
    [(3, 9, (8, 16)), (40, 20, (33, 7)), (2, 300, (270, 260)), (0, 3, (2, 2))],
)
@pytest.mark.parametrize("labels", [1, 3])
def test_biaffine_gradients_match_einsum(size, width, features, biases, labels):
    torch.manual_seed(0)
    shapes = [(size, width, count) for count in features] + [(labels, *np.add(features, biases))]
    inputs = dep, head, weight = [
        torch.randn(s, dtype=torch.float64, requires_grad=True) for s in shapes
    ]
    lengths = torch.randint(width, (size,))
    live = torch.arange(width) <= lengths[:, None]
    heads = torch.randint(10**6, (size, width)) % (lengths[:, None] + 2) - 1
    x, y = (
        torch.nn.functional.pad(v, (0, b), value=1) for v, b in zip(inputs, biases, strict=False)
    )
    pairs = (x[:, None] @ weight @ y.mT[:, None]) * (live[:, :, None] & live[:, None])[:, None]
    for ours, theirs in [
        (biaffine.pair_scores(*inputs, lengths), pairs),
        (biaffine.arc_scores(dep, head, weight[0], lengths), pairs[:, 0]),
        (
            biaffine.label_scores(*inputs, heads, lengths),
            (pairs * (heads[:, None, :, None] == torch.arange(width))).sum(3).mT,
        ),
    ]:
        upstream = torch.randn_like(ours)
        torch.testing.assert_close(
            grad(ours, inputs, upstream), grad(theirs, inputs, upstream, retain_graph=True)
        )
