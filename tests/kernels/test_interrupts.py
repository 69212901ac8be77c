"""Signal handlers run during a kernel call, and what they raise stops it."""

import signal
import sys

import numpy as np
import pytest
from calls import assert_identical

import arcwise
from arcwise import biaffine, crf, tree

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs setitimer")


def graphs(size, words, scale):
    return np.random.default_rng(0).normal(0, scale, (size, words + 1, words + 1))


def chain(length, tags, scale):
    rng = np.random.default_rng(0)
    return rng.normal(0, scale, (1, length, tags)), rng.normal(0, scale, (tags, tags))


# Each would take several times as long as five signals do, even on two idle cores.
LONG_CALLS = {
    "crf.entropy": lambda: crf.entropy(*chain(5000, 200, 1000)),
    "crf.marginals": lambda: crf.marginals(*chain(5000, 1000, 1)),
    "crf.viterbi": lambda: crf.viterbi(*chain(2000, 1500, 1)),
    "many items": lambda: tree.entropy(graphs(1000, 64, 1e4), projective=True),
    "sample": lambda: tree.sample(graphs(2, 100, 1000), 5000, 0),
    "projective sample": lambda: tree.sample(  # In log space, with ties for the draws to differ on.
        graphs(2, 30, 0.5).round() * 1e4, 200_000, 0, projective=True
    ),
    "top_k": lambda: tree.top_k(graphs(2, 200, 1), 10_000),
    "marginals": lambda: tree.marginals(graphs(2, 700, 1e4)),
    "projective marginals": lambda: tree.marginals(graphs(2, 1200, 1), projective=True),
    "label_scores": lambda: biaffine.label_scores(
        *np.ones((2, 1, 4000, 400), np.float32), np.ones((99, 400, 400), np.float32), [range(4000)]
    ),
}


def interrupt(call):
    """Signals that wait for the end of a call count as one, so the fifth comes from within."""
    heard = []

    def handler(*_):
        heard.append(sys.float_info.min / 4)
        if len(heard) == 5:
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.04, 0.04)
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert all(heard), "handlers run with subnormal numbers"


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", LONG_CALLS)
def test_a_long_call_stops_and_the_next_is_unharmed(name, threads):
    arcwise.set_num_threads(threads)
    scores = graphs(20, 40, 1)
    expected = tree.marginals(scores)
    interrupt(LONG_CALLS[name])
    assert_identical([tree.marginals(scores)], [expected])
