"""The aligner's error rate on the Hansards test set, beside eflomal's from the same pairs.

ARCWISE_MODELS may list trained aligners, separated as in PATH. Otherwise this trains the short runs
of docs/aligner.md, which takes about a quarter of an hour.
"""

import os
from collections import Counter
from functools import cache

import eflomal
import pytest
from workloads import data_file

from arcwise import formats, metrics, models
from arcwise.models.aligner.linking import grow_diag_final

GIVEN = os.environ.get("ARCWISE_MODELS")
VARIANTS = {
    "whole": {},
    "no-leak": {"leaky": False},
    "no-agreement": {"agreement": False},
    "causal": {"decoder": "causal"},
}


@cache
def hansards(split):
    files = (data_file(f"align/hansards_en_fr/{split}.{side}.gz") for side in "ef")
    return list(formats.read_parallel(*files, encoding="latin-1" if split == "train" else "utf-8"))


@cache
def gold():
    return list(formats.read_wa(data_file("align/hansards_en_fr/test.wa.gz")))


def scores(links):
    result = metrics.alignment_scores(gold(), links)
    low, high = (100 * end for end in result["AER"].interval())
    error, precision, recall = (100 * result[n].value for n in ("AER", "precision", "recall"))
    return f"AER {error:.1f} [{low:.1f}, {high:.1f}], P {precision:.1f}, R {recall:.1f}"


def prediction_against_alignment(alignments):
    """Over target words that have a gold link. A word is aligned right if any link of its is."""
    cases = Counter()
    for wanted, found in zip(gold(), alignments, strict=True):
        right = {j for _, j in set(found.links) & set(wanted)}
        cases.update((found.predicted[j], j in right) for j in {j for _, j in wanted})
    names = "wrong", "right"
    return ", ".join(
        f"{names[guess]} word + {names[link]} link {count / cases.total():.1%}"
        for (guess, link), count in sorted(cases.items(), reverse=True)
    )


@pytest.mark.parametrize("name", GIVEN.split(os.pathsep) if GIVEN else VARIANTS)
def test_ours(note, name):
    if GIVEN:
        aligner = models.load(name)
    else:
        aligner = models.Aligner(epochs=1, max_length=40, **VARIANTS[name]).fit(hansards("train"))
    name, test = os.path.basename(name), hansards("test")
    for method in "threshold", "intersection", "grow-diag-final":
        note(f"{name}, {method}: {scores(aligner.predict(test, symmetrize=method))}")
    note(f"{name}: {prediction_against_alignment(aligner.align(test, guess=True))}")


def test_eflomal(note, tmp_path):
    """It aligns only text that it trains on, so it gets the test sentences too."""
    pairs, files = hansards("test") + hansards("train"), [tmp_path / "fwd", tmp_path / "rev"]
    sources, targets = (
        [" ".join(getattr(p, side)) for p in pairs] for side in ("source", "target")
    )
    eflomal.Aligner().align(sources, targets, *map(str, files))
    both = list(zip(*map(formats.read_links, files), strict=True))[: len(gold())]
    note(f"eflomal, intersection: {scores([a.sure & b.sure for a, b in both])}")
    note(f"eflomal, grow-diag-final: {scores([grow_diag_final(a.sure, b.sure) for a, b in both])}")
