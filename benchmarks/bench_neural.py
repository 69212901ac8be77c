"""Where the neural parsers' prediction time goes, on UD English EWT dev.

ARCWISE_MODELS may list trained parsers of any kind, separated as in PATH. Otherwise each neural
kind is trained for half a minute at its default size.
"""

import os
import statistics
import time
from functools import cache

import pytest
import torch
from workloads import data_file

from arcwise import models
from arcwise.formats import read_conllu
from arcwise.nn import CRF, Biaffine, TreeCRF

GIVEN = os.environ.get("ARCWISE_MODELS")
KINDS = {"biaffine": models.BiaffineParser, "transition": models.NeuralTransitionParser}


@cache
def ewt(split):
    return list(read_conllu(data_file(f"ud/en_ewt/{split}.conllu.gz")))


@pytest.mark.parametrize("name", GIVEN.split(os.pathsep) if GIVEN else KINDS)
def test_prediction(note, monkeypatch, name):
    torch.set_num_threads(1)
    parser = models.load(name) if GIVEN else KINDS[name]().fit(ewt("train"), max_minutes=0.5)
    dev, spent = ewt("dev"), []

    def watch(owner, method):
        inner = getattr(owner, method)

        def timed(*arguments, **options):
            began = time.perf_counter()
            result = inner(*arguments, **options)
            spent.append(time.perf_counter() - began)
            return result

        monkeypatch.setattr(owner, method, timed)

    searches = [{}]
    if parser.kind == "biaffine-parser":
        for layer, method in (Biaffine, "forward"), (TreeCRF, "decode"), (CRF, "decode"):
            watch(layer, method)
    elif parser.kind == "neural-transition-parser":
        watch(parser.network, "search")
        searches = [{"beam": 1}, {"beam": 4}]
    for search in searches:
        totals, shares = [], []
        for _ in range(1 if getattr(parser, "encoder", None) else 3):
            spent.clear()
            began = time.perf_counter()
            parser.predict(dev, **search)
            totals.append(time.perf_counter() - began)
            shares.append(sum(spent) / totals[-1])
        speed = sum(map(len, dev)) / statistics.median(totals)
        share = f", {statistics.median(shares):.1%} scoring and decoding" if spent else ""
        note(f"{os.path.basename(name)} {search or ''}: {speed:,.0f} words/s{share}")
