import functools

import numpy as np
import pytest
import torch
import workloads
from bench_training import compare_memory
from supar.structs import DependencyCRF, MatrixTree
from ufal.chu_liu_edmonds import chu_liu_edmonds

from arcwise import tree

pytestmark = pytest.mark.usefixtures("cpu_time")


@pytest.mark.parametrize("name", ["sorted", "real", "dense-25", "dense-100", "dense-500", "single"])
def test_mst(race, name):
    """The peer solves the easier problem: it allows several roots."""
    batches = workloads.graphs(name)
    matrices = [
        scores[: n + 1, : n + 1].astype(np.float64)
        for batch in batches
        for scores, n in zip(batch["scores"], batch["lengths"], strict=True)
    ]
    np.testing.assert_allclose(
        np.concatenate([tree.mst(**batch, single_root=False).scores for batch in batches]),
        [chu_liu_edmonds(matrix)[1] for matrix in matrices],
        rtol=1e-6,
    )

    def ours():
        for batch in batches:
            tree.mst(**batch)

    def ufal():
        for matrix in matrices:
            chu_liu_edmonds(matrix)

    race("tree.mst", name, ours, {"ufal.chu_liu_edmonds": ufal})


def as_tensors(batches):
    return [{key: torch.tensor(array) for key, array in batch.items()} for batch in batches]


def ours_on(function, batches):
    return [function(**batch) for batch in batches]


def supar_on(distribution, attribute, batches):
    return [
        getattr(distribution(b["scores"].detach(), b["lengths"]), attribute).detach()
        for b in batches
    ]


@pytest.mark.parametrize(
    ("name", "function", "distribution", "attribute"),
    [
        ("tree.eisner", tree.eisner, DependencyCRF, "argmax"),
        (
            "tree.marginals, projective",
            functools.partial(tree.marginals, projective=True),
            DependencyCRF,
            "marginals",
        ),
        ("tree.marginals", tree.marginals, MatrixTree, "marginals"),
    ],
    ids=["eisner", "inside-outside", "matrix-tree"],
)
def test_against_supar(race, note, name, function, distribution, attribute):
    arrays = workloads.graphs("sorted")
    tensors = as_tensors(arrays)
    ours = functools.partial(ours_on, function)
    theirs = functools.partial(supar_on, distribution, attribute)
    for actual, expected in zip(ours(arrays), theirs(tensors), strict=True):
        actual = actual.heads.clip(0) if attribute == "argmax" else actual
        np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-3)

    def in_turn(call, batches):
        for batch in batches:
            call([batch])

    peers = {"SuPar": lambda: in_turn(theirs, tensors)}
    race(name, "sorted", lambda: in_turn(ours, arrays), peers, rounds=3)
    last = functools.partial(ours, tensors[-1:]), functools.partial(theirs, tensors[-1:])
    compare_memory(note, f"{name}, last batch", *last)


@pytest.mark.parametrize("words", [30, 60, 100, 150])
def test_marginals_without_padding(race, words):
    batches = [workloads.random_graphs(16, words)]
    ours = functools.partial(ours_on, tree.marginals, batches)
    theirs = functools.partial(supar_on, MatrixTree, "marginals", as_tensors(batches))
    np.testing.assert_allclose(ours()[0], theirs()[0], atol=1e-4)
    race("tree.marginals", f"16 x {words}", ours, {"SuPar": theirs})


@pytest.mark.parametrize("name", ["sample", "top_k"])
def test_five_trees(race, name):
    """SuPar has neither for non-projective trees, so its marginals are the yardstick."""
    batches = workloads.graphs("sorted")
    function = functools.partial(getattr(tree, name), **{"n" if name == "sample" else "k": 5})
    yardstick = functools.partial(supar_on, MatrixTree, "marginals", as_tensors(batches))
    ours = functools.partial(ours_on, function, batches)
    race(f"tree.{name}, 5 trees", "sorted", ours, {"SuPar marginals": yardstick}, rounds=5)
