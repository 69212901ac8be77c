"""A first use of the installed package: the quickstart, the self-check, train, predict and eval.

Everything runs in this one process, so that an emulated CPU covers all of it. An argument names
the instruction set that must have been chosen.
"""

import contextlib
import io
import json
import runpy
import sys
import tempfile
from pathlib import Path
from unittest import mock

import arcwise
from arcwise.cli import main

ROOT = Path(__file__).resolve().parent.parent
TRAIN, DEV = (ROOT / "examples/sample" / name for name in ("train.conllu", "dev.conllu"))
MODELS = {"tagger": "UPOS", "transition-parser": "LAS", "graph-parser": "LAS"}


def printed(function, *arguments, **options):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        function(*arguments, **options)
    return output.getvalue()


def command(*words):
    return printed(main, [str(word) for word in words], standalone_mode=False)


info = json.loads(command("info", "--check", "--json"))
assert sys.argv[1:] in ([], [info["isa"]]), f"{info['isa']} was chosen"
assert ROOT / "python" not in Path(arcwise.__file__).parents, "this is not an installed package"
for name in "arcwise.h", "__init__.pxd":
    assert Path(arcwise.get_include(), name).is_file(), f"{name} is missing"
print(*(f"{name} {info[name]}" for name in ("python", "numpy", "isa", "cuda_built")), sep=", ")

with mock.patch("sys.argv", ["quickstart.py"]):
    output = printed(runpy.run_path, str(ROOT / "examples/quickstart.py"), run_name="__main__")
assert "Replayed heads: [2, 3, 0, 5, 3]" in output, output

with tempfile.TemporaryDirectory() as folder:
    model, predicted = Path(folder, "model"), Path(folder, "predicted.conllu")
    for kind, metric in MODELS.items():
        command("train", kind, TRAIN, "-o", model)
        command("predict", model, DEV, "-o", predicted)
        score = json.loads(command("eval", DEV, predicted, "--json"))["metrics"][metric]["value"]
        print(f"{kind}: {metric} {score:.3f}")
        assert score > 0.7, "the model did not learn"
