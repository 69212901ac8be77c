"""arcwise against itself: more threads, longer input, and the memory that a call takes."""

import functools
import os

import pytest
import workloads
from memory import peak_megabytes

import arcwise
from arcwise import biaffine, crf, tree


def chains(size, length, tags):
    return workloads.random_chains([length] * size, tags)


LARGE = {
    "crf.expected_counts": (crf.expected_counts, "2048x100, K=17", lambda: chains(2048, 100, 17)),
    "crf.viterbi": (crf.viterbi, "2048x100, K=17", lambda: chains(2048, 100, 17)),
    "tree.mst": (tree.mst, "512x100", lambda: workloads.random_graphs(512, 100)),
    "biaffine.arc_scores": (biaffine.arc_scores, "wide", lambda: workloads.vectors("wide", 500)),
    "biaffine.label_scores": (
        biaffine.label_scores,
        "wide",
        lambda: workloads.vectors("wide", 100, 50),
    ),
}
BY_LENGTH = {
    "crf.expected_counts": (crf.expected_counts, 1000, lambda length: chains(4, length, 64)),
    "crf.viterbi": (crf.viterbi, 1000, lambda length: chains(4, length, 64)),
    "tree.mst": (tree.mst, 200, lambda length: workloads.random_graphs(4, length)),
}


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.parametrize("name", LARGE)
def test_two_threads(race, name):
    function, workload, make = LARGE[name]
    batch = make()

    def on(threads):
        arcwise.set_num_threads(threads)
        function(**batch)

    race(f"{name}, 2 threads", workload, lambda: on(2), {"1 thread": lambda: on(1)})


@pytest.mark.parametrize("name", BY_LENGTH)
def test_ten_times_the_length(race, note, name):
    function, length, make = BY_LENGTH[name]
    short, long = (functools.partial(function, **make(n)) for n in (length, 10 * length))
    race(name, f"4x{length}", short, {"10 times the length": long})
    peaks = [peak_megabytes(call) for call in (short, long)]
    note(f"{name}: peak {peaks[0]:.1f} MB at length {length}, {peaks[1]:.1f} MB at ten times that")
