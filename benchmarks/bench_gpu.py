"""The GPU kernels against peers on the same card. Every timed call ends by waiting for it."""

import functools

import pytest
import torch
import workloads
from peers import crf_step, our_scores, peer_for, peer_module, their_scores, torch_inputs

import arcwise
from arcwise import crf, tree
from arcwise.compat.torchcrf import CRF

DEVICE = "cuda"
LONG = ["long-9", "long-17", "long-64", "long-128"]
GRAPHS = ["real", "dense-25", "dense-100", "dense-500"]

pytestmark = pytest.mark.skipif(
    not (torch.cuda.is_available() and arcwise.build_info()["cuda_available"]), reason="no GPU"
)


def finished(call, *arguments, **options):
    def run():
        result = call(*arguments, **options)
        torch.cuda.synchronize()
        return result

    return run


def on_card(batch):
    return {key: torch.tensor(array, device=DEVICE) for key, array in batch.items()}


@pytest.mark.parametrize("name", LONG)
def test_crf_loss(race, name):
    (batch,) = workloads.chains(name)
    emissions, mask = (tensor.to(DEVICE) for tensor in torch_inputs([batch])[0])
    tags = torch.randint(emissions.shape[2], mask.shape, device=DEVICE)
    ours, theirs = (
        finished(
            crf_step, peer_module(batch, kind).to(DEVICE), emissions.requires_grad_(), tags, mask
        )
        for kind in (CRF, None)
    )
    torch.testing.assert_close(ours(), theirs(), rtol=1e-3, atol=2e-3)
    race("GPU compat.torchcrf loss + backward", name, ours, {"pytorch-crf": theirs}, rounds=5)


@pytest.mark.parametrize("name", LONG)
@torch.inference_mode()
def test_viterbi(race, name):
    (batch,) = workloads.chains(name)
    inputs = [tensor.to(DEVICE) for tensor in torch_inputs([batch])[0]]
    ours = finished(crf.viterbi, **on_card(batch))
    theirs = finished(peer_module(batch).to(DEVICE).decode, *inputs)
    assert [row[row >= 0].tolist() for row in ours().tags] == theirs()
    race("GPU crf.viterbi", name, ours, {"pytorch-crf": theirs}, rounds=5)


def supar_mst(scores, lengths):
    positions = torch.arange(scores.shape[1], device=DEVICE)
    mask = (positions > 0) & (positions <= lengths[:, None])
    return pytest.importorskip("supar.structs.fn").mst(scores, mask)


def supar_eisner(scores, lengths):
    return pytest.importorskip("supar.structs").DependencyCRF(scores.detach(), lengths).argmax


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize(("decoder", "peer"), [(tree.mst, supar_mst), (tree.eisner, supar_eisner)])
def test_trees(race, decoder, peer, name):
    batches = [on_card(batch) for batch in workloads.graphs(name)]

    def decode_all(function):
        return [function(batch["scores"], lengths=batch["lengths"]) for batch in batches]

    ours, theirs = (finished(decode_all, function) for function in (decoder, peer))
    # SuPar tries only the roots that its first tree has, so its single root may not be the best.
    for batch, found, heads in zip(batches, ours(), theirs(), strict=True):
        chosen = batch["scores"].gather(2, heads[..., None])[..., 0] * (found.heads >= 0)
        gains = (found.scores - chosen.sum(1)) / found.scores.abs().clamp(min=1)
        assert gains.min() > -1e-5
        assert gains.median() < 1e-5
    race(f"GPU tree.{decoder.__name__}", name, ours, {"SuPar": theirs}, rounds=3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize(("name", "sizes"), [("arc", (500,)), ("label", (100, 50))])
@torch.inference_mode()
def test_biaffine(race, name, sizes, dtype):
    arrays = workloads.vectors("wide", *sizes)
    peer, dep, head = (part.to(DEVICE, dtype) for part in peer_for(arrays))
    batch = on_card(arrays)
    inputs = peer, dep, head, batch["lengths"], batch.get("heads")
    ours, theirs = (finished(functools.partial(f, *inputs)) for f in (our_scores, their_scores))
    scores = ours()
    live = scores.isfinite() & (scores != 0)
    # The peer rounds its projections and its scores to the input's type.
    atol = 1e-4 if dtype == torch.float32 else 0.05
    torch.testing.assert_close(scores[live], theirs()[live].float(), rtol=0, atol=atol)
    race(f"GPU biaffine.{name}_scores, {str(dtype)[6:]}", "wide", ours, {"SuPar": theirs})
