"""Which format a file is in."""

import os
import re
from contextlib import closing
from typing import Any, Literal, TypeAlias

from arcwise.formats.files import FilePath, extension, read_lines

Format: TypeAlias = Literal[
    "conllu", "conllx", "columns", "links", "wa", "brackets", "parallel", "jsonl", "text"
]

_EXTENSIONS: dict[Format, str] = {
    "conllu": ".conllu",
    "conllx": ".conllx",
    "columns": ".iob .iob1 .iob2 .bio .bioes .iobes .bilou .tags",
    "links": ".pharaoh .align .links .talp",
    "wa": ".wa",
    "brackets": ".mrg .ptb .gld .tree .trees .brackets",
    "parallel": ".src-tgt",
    "jsonl": ".jsonl .ndjson",
}
_TREEBANK_LINE = re.compile(r"[0-9.-]+(\t[^\t]*){5}\t([0-9]+|_)\t[^\t]*((\t[^\t]*){2})?")
_LINKS_LINE = re.compile(r"\s*([0-9]+[-p?][0-9]+(\s+|$))+")
_TREE_START = re.compile(r"\s*\(\s*[^\s()]*\s*\(")
_SAMPLE_LINES = 200


def _opening(path: FilePath, encoding: str) -> list[str]:
    lines: Any = read_lines(path, encoding=encoding)
    with closing(lines):
        return [line for _, (_, line) in zip(range(_SAMPLE_LINES), lines, strict=False)]


def _has_columns(lines: list[str], filled: list[str]) -> bool:
    """Prose has lines of many widths. Columns keep one, and have blank lines between sentences."""
    rows = [line for line in filled if not line.startswith("-DOCSTART-")]
    if all("\t" in row for row in rows):
        return True
    widths = {len(re.split("[ \t]+", row.strip(" \t"))) for row in rows}
    has_span_tags = all(re.search(r"\s(O|[BIESLU]-\S+)\s*$", row) for row in rows)
    has_breaks = any(not line.strip() for line in lines)
    return has_span_tags or (len(widths) == 1 and widths != {1} and has_breaks and len(rows) > 2)


def detect_format(path: FilePath, *, encoding: str = "utf-8") -> Format | None:
    """The format that the extension names, or else the one that the first lines show.

    `.conll`, `.txt` and `.tsv` name several. A pipe cannot be looked into, and gives None.
    """
    suffix = extension(path)
    for name, suffixes in _EXTENSIONS.items():
        if suffix in suffixes.split():
            return name
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        return None
    lines = _opening(path, encoding)
    if not (filled := [line for line in lines if line.strip() and line[0] != "#"]):
        return "columns" if suffix == ".conll" else None
    if _TREEBANK_LINE.fullmatch(filled[0]):
        is_conllu = any(re.match(r"#|[0-9]+[-.]", line) for line in lines)
        return "conllu" if is_conllu else "conllx"
    if suffix == ".conll":
        return "columns"
    if _TREE_START.match("".join(filled[:3])):
        return "brackets"
    if all(map(_LINKS_LINE.fullmatch, filled)):
        return "links"
    if filled[0].lstrip().startswith('{"'):
        return "jsonl"
    if "|||" in filled[0]:
        return "parallel"
    return "columns" if _has_columns(lines, filled) else "text"
