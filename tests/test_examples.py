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


def run(script, *arguments):
    command = [sys.executable, ROOT / "examples" / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_quickstart():
    output = run("quickstart.py")
    assert "man/VERB" in output
    assert "boats <-obj--- man" in output
    assert "Replayed heads: [2, 3, 0, 5, 3]" in output


def test_quickstart_on_real_scores(data):
    output = run("quickstart.py", data / "scores")
    for result in "upos: 23953", "xpos: 23775", "heads: 22119":
        assert f"{result} of 25094 right" in output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_in_the_docs(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = page.read_text("utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert result.attempted > 0
    assert result.failed == 0


def test_the_commands_in_the_readme(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    lines = (ROOT / "README.md").read_text("utf-8").splitlines()
    for command in (
        line.split()[1:]
        for line in lines
        if line.startswith("arcwise ") and "/" in line and "[" not in line
    ):
        program = [sys.executable, "-c", "from arcwise.cli import main; main()"]
        output = subprocess.check_output([*program, *command], cwd=tmp_path, text=True)
    assert "LAS" in output
    assert (tmp_path / "report.html").exists()


def test_the_transformers_example_learns(tmp_path):
    import transformers

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "in", "new", "york", "##er", "rain"]
    transformers.BertTokenizer({piece: i for i, piece in enumerate(pieces)}).save_pretrained(
        tmp_path
    )
    sizes = {"hidden_size": 64, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=9, num_hidden_layers=1, **sizes)
    transformers.BertModel(config).save_pretrained(tmp_path)
    text = "rain\tO\nin\tO\nNew\tB-loc\nYorker\tI-loc\n\t\n\u200b\tO\nYork\tI-loc\n\n"
    (tags := tmp_path / "tags.conll").write_text(text * 8, "utf-8")
    output = run("transformers_ner.py", tags, tags, "--encoder", tmp_path, "--epochs=300")
    assert "16 spans right, 16 found, 16 gold" in output
