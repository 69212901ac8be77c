"""How near each CPU kernel comes to its floor: the time that its arithmetic alone would take at
the machine's peak, or its bytes alone at the machine's bandwidth, whichever is longer.

Operations are the textbook algorithm's, on live words. Bytes are the live input and all the output.
"""

import functools
import statistics
import time
import timeit

import numpy as np
import pytest
import workloads

from arcwise import biaffine, crf, transition, tree

EXP = 20  # The operations in one exponential.
COUNT = 5  # Ranks, or samples.
SINGLE, DOUBLE = "float32", "float64"

# Each call: its options, the type that it computes in, and its operations for n words and k tags.
CHAINS = {
    "viterbi": ({}, SINGLE, lambda n, k: 2 * (n - 1) * k**2),
    "log_partition": ({}, SINGLE, lambda n, k: 2 * (n - 1) * k**2 + EXP * n * k),
    "expected_counts": ({}, SINGLE, lambda n, k: 6 * (n - 1) * k**2 + EXP * n * k),
    "entropy": ({}, DOUBLE, lambda n, k: 6 * (n - 1) * k**2 + EXP * n * k),
    "top_k": ({"k": COUNT}, DOUBLE, lambda n, k: 2 * (n - 1) * k**2 + 2 * COUNT * n * k),
    "sample": ({"n": COUNT}, DOUBLE, lambda n, k: 2 * (n - 1) * k**2 + (EXP + 2 * COUNT) * n * k),
}
SPANNING = {
    "mst": ({}, SINGLE, lambda n: n**2),
    "log_partition": ({}, SINGLE, lambda n: 2 / 3 * n**3 + EXP * n**2),
    "marginals": ({}, SINGLE, lambda n: 2 * n**3 + EXP * n**2),
    "entropy": ({}, DOUBLE, lambda n: 2 * n**3 + EXP * n**2),
    "top_k": ({"k": COUNT}, DOUBLE, lambda n: 4 * COUNT * n**2),
    "sample": ({"n": COUNT}, SINGLE, lambda n: (EXP + COUNT) * n**2),
}
PROJECTIVE = {
    "eisner": ({}, SINGLE, lambda n: n**3),
    "log_partition": ({}, SINGLE, lambda n: n**3 + EXP * n**2),
    "marginals": ({}, SINGLE, lambda n: 3 * n**3 + EXP * n**2),
    "entropy": ({}, DOUBLE, lambda n: 3 * n**3 + EXP * n**2),
    "top_k": ({"k": COUNT}, DOUBLE, lambda n: n**3 + 2 * COUNT * n**2),
    "sample": ({"n": COUNT}, DOUBLE, lambda n: n**3 + (EXP + 2 * COUNT) * n**2),
}
chains, graphs = functools.cache(workloads.chains), functools.cache(workloads.graphs)


def cpu_seconds(call, rounds):
    """The first quartile: whatever else runs on the host can only slow a round."""
    times = timeit.repeat(call, timer=time.process_time, number=1, repeat=rounds)
    return statistics.quantiles(times)[0]


@pytest.fixture(scope="module")
def machine(note):
    """Operations a second in NumPy's BLAS, and bytes a second in a copy of about a workload."""
    rates = {}
    for dtype in SINGLE, DOUBLE:
        a, b, out = np.ones((3, 480, 480), dtype)
        rates[dtype] = 2 * 480**3 / cpu_seconds(functools.partial(np.matmul, a, b, out=out), 100)
    both = np.ones((2, 2**21), np.uint8)
    rates["bytes"] = both.nbytes / cpu_seconds(functools.partial(np.copyto, *both), 1000)
    note("Peaks a second: " + ", ".join(f"{r / 1e9:.0f} G {name}" for name, r in rates.items()))
    note("| Call | Workload | Operations | Bytes | Floor | Time | Share |")
    return rates


@pytest.fixture
def against_floor(machine, note):
    def run(name, workload, calls, dtype, operations, bytes_in):
        def run_all():
            for call in calls:
                call()

        results = (call() for call in calls)
        arrays = (a for r in results for a in (r if isinstance(r, tuple) else [r]))
        moved = bytes_in + sum(array.nbytes for array in arrays)
        floor = max(operations / machine[dtype], moved / machine["bytes"])
        taken = cpu_seconds(run_all, 15)
        note(
            f"| {name} | {workload} | {operations / 1e6:,.1f} M {dtype} | {moved / 1e6:.1f} MB"
            f" | {floor * 1e3:.2f} ms | {taken * 1e3:.2f} ms | {floor / taken:.0%} |"
        )

    return run


def on_each(function, batches, options):
    """The calls, and the lengths of all the items."""
    calls = [functools.partial(function, **batch, **options) for batch in batches]
    return calls, np.concatenate([batch["lengths"] for batch in batches])


@pytest.mark.parametrize("workload", ["real-upos", "real-xpos"])
@pytest.mark.parametrize("name", CHAINS)
def test_crf(against_floor, name, workload):
    options, dtype, operations = CHAINS[name]
    calls, n = on_each(getattr(crf, name), chains(workload), options)
    k = len(chains(workload)[0]["start"])
    against_floor(f"`crf.{name}`", workload, calls, dtype, operations(n, k).sum(), 4 * k * n.sum())


@pytest.mark.parametrize(
    ("name", "projective"), [*((n, False) for n in SPANNING), *((n, True) for n in PROJECTIVE)]
)
def test_tree(against_floor, name, projective):
    options, dtype, operations = (PROJECTIVE if projective else SPANNING)[name]
    title = f"`tree.{name}`"
    if projective and name != "eisner":
        options, title = {**options, "projective": True}, f"{title}, projective"
    calls, n = on_each(getattr(tree, name), graphs("real"), options)
    against_floor(title, "real", calls, dtype, operations(n).sum(), 4 * (n * (n + 1)).sum())


@pytest.mark.parametrize("name", ["arc_scores", "label_scores", "pair_scores"])
def test_biaffine(against_floor, name):
    batch = workloads.vectors("wide", *((500,) if name == "arc_scores" else (100, 50)))
    if name == "pair_scores":
        del batch["heads"]
    calls, n = on_each(getattr(biaffine, name), [batch], {})
    weight = batch["weight"]
    per_pair = weight.size // weight.shape[-2]
    projected, pairs = (n + 1).sum(), ((n + 1) ** 2).sum()
    if name == "label_scores":  # Words with the same head share its projection.
        projected, pairs = sum(len(set(row[row >= 0])) for row in batch["heads"]), n.sum()
    operations = 2 * (projected * weight.size + pairs * per_pair)
    bytes_in = weight.nbytes + 2 * batch["dep"][0, 0].nbytes * (n + 1).sum()
    against_floor(f"`biaffine.{name}`", "wide", calls, SINGLE, operations, bytes_in)


@pytest.mark.parametrize("name", ["oracle", "replay"])
def test_transition(against_floor, name):
    """Either reads two integers a word, and does about ten operations for each of two actions."""
    batches = workloads.tree_batches(workloads.treebank("en_ewt/train"))
    words = sum(n.sum() for _, _, n in batches)
    if name == "replay":
        runs = [transition.oracle(*batch) for batch in batches]
        batches = [(run, (run >= 0).sum(1) // 2) for run in runs]
    calls = [functools.partial(getattr(transition, name), *batch) for batch in batches]
    against_floor(f"`transition.{name}`", "EWT train", calls, DOUBLE, 20 * words, 16 * words)
