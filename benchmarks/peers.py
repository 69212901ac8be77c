"""The peers' layers and inputs, made from a workload. A peer that is missing skips its rows."""

import numpy as np
import pytest
import torch

from arcwise import biaffine

SHARED = ("transitions", "start", "end")


def time_major(batch):
    mask = np.arange(batch["emissions"].shape[1])[:, None] < batch["lengths"]
    return np.ascontiguousarray(batch["emissions"].swapaxes(0, 1)), mask


def torch_inputs(batches):
    return [tuple(map(torch.from_numpy, time_major(batch))) for batch in batches]


def peer_module(batch, module=None):
    peer = (module or pytest.importorskip("torchcrf").CRF)(len(batch["start"]))
    keys = ("transitions", "start_transitions", "end_transitions")
    peer.load_state_dict({k: torch.tensor(batch[s]) for k, s in zip(keys, SHARED, strict=True)})
    return peer


def crf_step(layer, emissions, tags, mask):
    return torch.autograd.grad(-layer(emissions, tags, mask), [emissions, *layer.parameters()])


def peer_for(batch):
    weight = torch.tensor(batch["weight"])
    weight = weight.reshape(-1, *weight.shape[-2:])
    features = batch["dep"].shape[2]
    layers = pytest.importorskip("supar.modules")
    peer = layers.Biaffine(features, len(weight), bias_y=weight.shape[2] > features)
    peer.load_state_dict({"weight": weight})
    return peer, torch.tensor(batch["dep"]), torch.tensor(batch["head"])


def our_scores(peer, dep, head, lengths, heads):
    if heads is None:
        return biaffine.arc_scores(dep, head, peer.weight[0], lengths)
    return biaffine.label_scores(dep, head, peer.weight, heads, lengths)


def their_scores(peer, dep, head, _, heads):
    if heads is None:
        return peer(dep, head)
    chosen = heads.clamp(min=0)[:, None, :, None].expand(-1, peer.n_out, -1, 1)
    return peer(dep, head).gather(3, chosen)[..., 0].mT
