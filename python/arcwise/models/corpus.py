"""Reading the text that a model is to annotate, and adding notes to it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any, TypeVar

from arcwise.formats import (
    FilePath,
    Format,
    FormatError,
    Sentence,
    detect_format,
    read_conllu,
    read_conllx,
    read_lines,
)
from arcwise.formats.columns import SPAN_TAG
from arcwise.formats.files import peek_lines
from arcwise.formats.parallel import tokens_of
from arcwise.models.options import one_of

_Sentence = TypeVar("_Sentence")
_PREAMBLE = re.compile(r"# (\w[\w. -]* =( |$)|newdoc\b|newpar\b)|-DOCSTART-")


def batches(
    sentences: Iterable[_Sentence], words: int = 8192, count: Callable[[Any], int] = len
) -> Iterator[list[_Sentence]]:
    """Runs of sentences with about this many words each."""
    batch, size = [], 0
    for sentence in sentences:
        batch.append(sentence)
        if (size := size + count(sentence) + 1) >= words:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def has_one_item_a_line(path: FilePath, encoding: str, split: Callable[[str], Sized]) -> bool:
    """Whether a file is one column, with blank lines between sentences of several items.

    It may have comments, and a rare token with a space in it.
    """
    lines = [line for line in peek_lines(path, 200, encoding=encoding) if not _PREAMBLE.match(line)]
    outline = "".join(str(min(len(split(line.strip())), 2)) for line in lines)
    return 10 * outline.count("2") < outline.count("1") and "11" in outline and "10" in outline


def may_be_even_sentences(path: FilePath, encoding: str) -> bool:
    """Lines of one width are sentences if no blank line, tab or span tag says otherwise."""
    lines = peek_lines(path, 200, encoding=encoding)
    if len(lines) < 20 or not all(" " in line.strip() and "\t" not in line for line in lines[:-2]):
        return False
    return not all(SPAN_TAG.fullmatch(line.split()[-1]) for line in lines[:-2])


def input_format(path: FilePath, format: Format | None, encoding: str) -> Format:
    """The format that was asked for, or else `conllu`, `conllx`, `columns` or `text`."""
    known: tuple[Format, ...] = ("conllu", "conllx", "columns", "text")
    if format is not None:
        one_of("format", format, known)
        return format
    found = detect_format(path, encoding=encoding)
    if found == "text" and has_one_item_a_line(path, encoding, str.split):
        return "columns"
    if found == "columns" and may_be_even_sentences(path, encoding):
        return "text"
    return found if found in known else "text"


def read_text(path: FilePath, encoding: str = "utf-8") -> Iterator[Sentence]:
    """One tokenised sentence a line. Blank lines are passed over."""
    for number, line in read_lines(path, encoding=encoding):
        if line.count("\t") >= 7 and line[0].isdigit():
            cause = "this looks like CoNLL-U, not a sentence; say so with --format conllu"
            raise FormatError(path, number, cause)
        if len(tokens := tokens_of(line)) == 1:
            tokens = line.split()  # No-break or ideographic spaces are all that this line has.
        if line.strip():
            yield Sentence(tokens, line=number)


def read_sentences(path: FilePath, format: Format, encoding: str = "utf-8") -> Iterator[Sentence]:
    """A treebank or tokenised text, as CoNLL-U sentences."""
    if format == "columns":
        cause = (
            "this looks like tag columns, but the model reads CoNLL-U or one sentence a line; "
            "for the latter, say --format text"
        )
        raise FormatError(path, None, cause)
    if format == "text":
        return read_text(path, encoding)
    return (read_conllx if format == "conllx" else read_conllu)(path, encoding=encoding)


def noted(misc: list[str], key: str, values: list[str]) -> list[str]:
    """Sets one key in each word's MISC, and keeps the others."""
    return [
        "|".join(
            [
                *(p for p in old.split("|") if p != "_" and not p.startswith(f"{key}=")),
                f"{key}={value}",
            ]
        )
        for old, value in zip(misc, values, strict=True)
    ]
