import doctest
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if ">>>" in page.read_text("utf-8")
]


def quickstart(*arguments):
    command = [sys.executable, ROOT / "examples/quickstart.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_quickstart():
    output = quickstart()
    assert "man/VERB" in output
    assert "boats <-obj--- man" in output
    assert "Replayed heads: [2, 3, 0, 5, 3]" in output


def test_quickstart_on_real_scores(data):
    output = quickstart(data / "scores")
    for result in "upos: 23953", "xpos: 23775", "heads: 22119":
        assert f"{result} of 25094 right" in output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_in_the_docs(page):
    text = page.read_text("utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert result.attempted > 0
    assert result.failed == 0
