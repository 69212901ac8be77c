"""Which format a file is in."""

import re
from typing import Literal, TypeAlias

from arcwise.formats.files import FilePath, extension, peek_lines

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
_WA_LINE = re.compile(r"\s*([0-9]+\s+){3}[SP](\s+[0-9.]+)?\s*")
_TREE_START = re.compile(r"\s*\(\s*[^\s()]*\s*\(")
_SAMPLE_LINES = 200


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

    `.conll` and `.txt` name several. A pipe loses nothing by this. An empty file gives None.
    """
    suffix = extension(path)
    for name, suffixes in _EXTENSIONS.items():
        if suffix in suffixes.split():
            return name
    lines = peek_lines(path, _SAMPLE_LINES, encoding=encoding)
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
    if all(map(_WA_LINE.fullmatch, filled)):
        return "wa"
    if filled[0].lstrip().startswith('{"'):
        return "jsonl"
    if "|||" in filled[0]:
        return "parallel"
    return "columns" if _has_columns(lines, filled) else "text"
