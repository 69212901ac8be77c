"""examples/cython, which calls the C table once a sentence, against Python calls and peers."""

import copy
import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import workloads
from peers import peer_for, peer_module
from ufal.chu_liu_edmonds import chu_liu_edmonds

from arcwise import biaffine, crf, transition, tree

EXAMPLE = Path(__file__).parent.parent / "examples" / "cython"
SENTENCES = 256
ALONE, BATCHED = "Python call a sentence", "Python call a batch"


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    folder = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("cython") / "example")
    command = [sys.executable, "setup.py", "build_ext", "--inplace"]
    subprocess.run(
        command, cwd=folder, env=os.environ | {"CFLAGS": "-O2 -g0"}, check=True, capture_output=True
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("pipeline")


@pytest.fixture
def compare(race, note):
    def run(name, workload, sentences, ours, peers):
        race(f"C {name}", workload, ours, peers, rounds=5)
        note(f"C {name}, {workload}: {sentences} sentences, so divide the times by that")

    return run


def first_batches(batches):
    return batches[: SENTENCES // workloads.BATCH]


def each(function, batches):
    return lambda: [function(**batch) for batch in batches]


@pytest.mark.parametrize("name", ["viterbi", "forward_backward"])
def test_chains(pipeline, compare, name):
    whole = first_batches(workloads.chains("real-upos"))
    moves = whole[0]["transitions"]
    batches = [{key: b[key] for key in ("emissions", "transitions", "lengths")} for b in whole]
    rows = [e[:n] for b in batches for e, n in zip(b["emissions"], b["lengths"], strict=True)]
    given = np.concatenate(rows), np.array(list(map(len, rows))), moves
    zeros = np.zeros_like(moves[0])
    peer = peer_module({"transitions": moves, "start": zeros, "end": zeros})
    tensors = [torch.tensor(row[:, None]).requires_grad_() for row in rows]
    golds = [torch.zeros(len(row), 1, dtype=torch.long) for row in rows]

    @torch.inference_mode()
    def decode():
        return [peer.decode(emissions)[0] for emissions in tensors]

    def differentiate(layer=peer, inputs=tensors):
        return [torch.autograd.grad(layer(e, g), e)[0] for e, g in zip(inputs, golds, strict=True)]

    if name == "viterbi":
        ours, function, theirs = pipeline.tag, crf.viterbi, decode
        expected = np.concatenate(decode())
    else:
        ours, function, theirs = pipeline.marginals, crf.marginals, differentiate
        # In float32 the peer's own marginals pass 1.0001.
        exact = differentiate(copy.deepcopy(peer).double(), [e.double() for e in tensors])
        expected = np.eye(len(moves))[0] - torch.cat(exact)[:, 0].numpy()
    np.testing.assert_allclose(ours(*given), expected, atol=1e-4)
    alone = [{"emissions": row[None], "transitions": moves} for row in rows]
    peers = {ALONE: each(function, alone), BATCHED: each(function, batches), "pytorch-crf": theirs}
    compare(name, "real-upos", len(rows), lambda: ours(*given), peers)


def test_mst(pipeline, compare):
    """The peer solves the easier problem: it allows several roots."""
    batches = first_batches(workloads.graphs("real"))
    squares = [
        scores[: n + 1, : n + 1].copy()
        for batch in batches
        for scores, n in zip(batch["scores"], batch["lengths"], strict=True)
    ]
    given = np.concatenate(squares, None), np.array([len(square) - 1 for square in squares])
    alone = each(tree.mst, [{"scores": square[None]} for square in squares])
    expected = np.concatenate([found.heads[0] for found in alone()])
    np.testing.assert_array_equal(pipeline.best_trees(*given), expected)
    doubles = [square.astype(np.float64) for square in squares]
    peers = {ALONE: alone, BATCHED: each(tree.mst, batches)}
    peers["ufal.chu_liu_edmonds"] = lambda: list(map(chu_liu_edmonds, doubles))
    compare("mst", "real", len(squares), lambda: pipeline.best_trees(*given), peers)


@torch.inference_mode()
def test_biaffine_parser(pipeline, compare):
    """Arc scores, the best tree, and the labels' scores on it."""
    arcs, labels = workloads.vectors("wide", 100), workloads.vectors("wide", 100, labels=50)
    lengths, weights = arcs["lengths"], (arcs["weight"], labels["weight"])
    deps, heads = (
        [row[None, : n + 1] for row, n in zip(arcs[key], lengths, strict=True)]
        for key in ("dep", "head")
    )
    given = np.concatenate(deps, 1)[0], np.concatenate(heads, 1)[0], lengths, *weights
    of_arcs, of_labels = peer_for(arcs)[0], peer_for(labels)[0]
    tensors = [(torch.tensor(d), torch.tensor(h)) for d, h in zip(deps, heads, strict=True)]
    supar_mst = pytest.importorskip("supar.structs.fn").mst

    def parse(dep, head, lengths=None):
        found = tree.mst(biaffine.arc_scores(dep, head, weights[0], lengths), lengths=lengths).heads
        return found, biaffine.label_scores(dep, head, weights[1], found, lengths)

    def supar(dep, head):
        words = torch.arange(dep.shape[1])
        found = supar_mst(of_arcs(dep, head), words[None] > 0)[0]
        return of_labels(dep, head)[0, :, words, found].T

    found, scores = pipeline.parse(*given)
    expected = torch.cat([supar(*pair) for pair in tensors]).numpy()
    np.testing.assert_allclose(scores[found >= 0], expected[found >= 0], atol=1e-4)
    peers = {
        ALONE: lambda: list(map(parse, deps, heads)),
        BATCHED: lambda: parse(arcs["dep"], arcs["head"], lengths),
        "SuPar": lambda: [supar(*pair) for pair in tensors],
    }
    compare("arc_scores + mst + label_scores", "wide", 64, lambda: pipeline.parse(*given), peers)


def greedy_in_batch(scores, lengths):
    states = transition.States(lengths, scores.shape[2] // 2 - 1)
    rows = np.arange(len(lengths))
    while not (done := states.done).all():
        best = np.where(states.valid(), scores[rows, states.context()[:, 0]], -np.inf).argmax(1)
        states.apply(np.where(done, -1, best))
    return states.heads


def greedy_in_plain_python(scores):
    """Keeps no children and makes no context, which the C loop does at each step."""
    heads, stack, front = [-1] * len(scores), [0], 1
    arcs = range(2, len(scores[0]))
    while (more := front < len(scores)) or len(stack) > 1:
        valid = [0] * more + list(arcs if len(stack) > 2 else [] if more else arcs[1::2])
        if action := max(valid, key=scores[stack[-1]].__getitem__):
            word = stack.pop() if action % 2 else stack.pop(-2)
            heads[word] = stack[-1]
        else:
            stack.append(front)
            front += 1
    return heads


def test_greedy_parser(pipeline, compare):
    """Context, valid actions, the choice among 82 and its application, at each step."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(10, 51, 64)
    scores = workloads.normal(rng, 64, 51, 82)
    rows = [own[: n + 1] for own, n in zip(scores, lengths, strict=True)]
    flat, lists = np.concatenate(rows), [row.tolist() for row in rows]
    expected = np.concatenate(list(map(greedy_in_plain_python, lists)))
    np.testing.assert_array_equal(pipeline.parse_greedily(flat, lengths)[0], expected)
    peers = {
        ALONE: lambda: [greedy_in_batch(row[None], [len(row) - 1]) for row in rows],
        BATCHED: lambda: greedy_in_batch(scores, lengths),
        "plain Python": lambda: list(map(greedy_in_plain_python, lists)),
    }
    compare("state, greedy", "wide", 64, lambda: pipeline.parse_greedily(flat, lengths), peers)
