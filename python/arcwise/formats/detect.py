"""Which format a file is in."""

import re
from collections import Counter
from collections.abc import Callable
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
    "jsonl": ".jsonl .ndjson .json",
}
_TREEBANK_LINE = re.compile(r"[0-9.-]+(\t[^\t]*){5}\t([0-9]+|_)\t[^\t]*((\t[^\t]*){2})?")
_LINKS_LINE = re.compile(r"\s*([0-9]+[-p?][0-9]+(\s+|$))+")
_WA_LINE = re.compile(r"\s*([0-9]+\s+){3}[SP](\s+[0-9.]+)?\s*")
_TREE_START = re.compile(r"\s*\(\s*([^\s()]+\s*)?\(")
_SPAN_TAG_LAST = re.compile(r" (O|[BIESLU]-\S+)\s*$")
_SAMPLE_LINES, _MANY_LINES = 200, 20


def _mostly(test: Callable[[str], object], lines: list[str]) -> bool:
    """A few broken lines must get an error from the right reader, not be taken for prose."""
    return 2 * sum(map(bool, map(test, lines))) > len(lines)


def _has_columns(lines: list[str], filled: list[str]) -> bool:
    """Prose has lines of many widths. Columns keep one, and have blank lines between sentences."""
    if _mostly(lambda line: "\t" in line.strip() or _SPAN_TAG_LAST.search(line), filled):
        return True
    [(width, times)] = Counter(len(line.split()) for line in filled).most_common(1)
    has_breaks = "\n\n" in "\n".join(line.strip() for line in lines).strip()
    is_regular = width > 1 and times > max(2, 0.7 * len(filled))
    return is_regular and (has_breaks or times >= _MANY_LINES)


def is_jsonl(path: FilePath, first_line: str) -> bool:
    is_named_so = extension(path) in _EXTENSIONS["jsonl"].split()
    return is_named_so or bool(re.match(r'\s*(\[\s*)?\{\s*"', first_line))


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
    if _TREEBANK_LINE.fullmatch(filled[0]) or _mostly(_TREEBANK_LINE.fullmatch, filled):
        is_conllu = any(re.match(r"#|[0-9]+[-.]", line) for line in lines)
        return "conllu" if is_conllu else "conllx"
    if suffix == ".conll":
        return "columns"
    if _TREE_START.match("".join(filled[:3])):
        return "brackets"
    if _mostly(_LINKS_LINE.fullmatch, filled):
        return "links"
    if _mostly(_WA_LINE.fullmatch, filled):
        return "wa"
    if is_jsonl(path, filled[0]):
        return "jsonl"
    if _mostly(lambda line: "|||" in line, filled):
        return "parallel"
    return "columns" if _has_columns(lines, filled) else "text"
