"""Tag columns: a token on each line and a blank line after each sentence, as in CoNLL-2003."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from arcwise.formats._notebook import Drawable
from arcwise.formats.files import FilePath, FormatError, open_output, quote, read_blocks

SPAN_TAG = re.compile(r"O|[BIESLU](-.+)?")

_SAMPLE_SENTENCES = 200
_METADATA = re.compile(r"#[^\S\t]+(\w[\w. -]*[^\S\t]=([^\S\t]|$)|newdoc\b|newpar\b)")
_DOCUMENT_START = re.compile(r"-DOCSTART-(\s|$)")
_SPACES = re.compile("[ \t]+")


class Layout(NamedTuple):
    """Columns count from 0. `tag_column` is None where there are no tags."""

    separator: str = "\t"
    token_column: int = 0
    tag_column: int | None = 1


@dataclass(slots=True)
class TaggedSentence(Drawable):
    """`rows` holds every column of each token's line, and may be left out.

    `preamble` is the comments and `-DOCSTART-` lines before the tokens, with "" for a blank line;
    `postamble` is those that end the file. `line` is the first token's line in its file.
    """

    tokens: list[str]
    tags: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    layout: Layout = field(default_factory=Layout)
    preamble: list[str] = field(default_factory=list)
    postamble: list[str] = field(default_factory=list)
    line: int = field(default=0, compare=False)

    def __len__(self) -> int:
        return len(self.tokens)

    def line_of(self, token: int) -> int:
        """The line in the file of the token with this index, counted from 0."""
        return self.line + token

    def with_tags(self, tags: Iterable[str]) -> "TaggedSentence":
        """A copy with these tags. They are written in the tag column, or else in a new last one."""
        return replace(self, tags=list(tags))

    def to_columns(self) -> str:
        """The sentence's lines and the blank one after them."""
        separator, token_column, tag_column = self.layout
        if self.tags and len(self.tags) != len(self):
            raise ValueError(f"there are {len(self.tags)} tags for {len(self)} tokens")
        lines = []
        for index, token in enumerate(self.tokens):
            row = list(self.rows[index]) if self.rows else [token]
            row[token_column] = token
            if self.tags:
                column = len(row) if tag_column is None else tag_column
                row[column : column + 1] = [self.tags[index]]
            lines.append(line := separator.join(row))
            if line.count(separator) >= len(row) or "\n" in line or "\r" in line or not token:
                raise ValueError(f"{row!r} has an empty token, a separator or a line end in it")
        return "\n".join([*self.preamble, *lines, "", *self.postamble, ""])


class _Shape(NamedTuple):
    separator: str
    width: int

    def split(self, line: str) -> list[str]:
        if self.separator == " ":
            return _SPACES.split(line.strip(" \t"))
        fields = line.split("\t")
        while len(fields) > self.width and not fields[-1].strip(" "):
            fields.pop()
        return [value.strip(" ") or value for value in fields] if " " in line else fields

    def is_preamble(self, line: str) -> bool:
        """`#` begins a token unless the line reads as a remark and does not fit the columns."""
        if line.startswith("#"):
            fields = self.split(line)
            is_remark = line.startswith("# ") or not line.strip("# ")
            is_remark &= not SPAN_TAG.fullmatch(fields[-1])
            fits = len(fields) == self.width and (self.width > 1 or " " not in line)
            return bool(_METADATA.match(line)) or (is_remark and not fits)
        return bool(_DOCUMENT_START.match(line))


def _shape_of(blocks: list[tuple[int, str]]) -> _Shape:
    lines = [
        line.rstrip(" \t")
        for _, text in blocks
        for line in text.split("\n")
        if not (_METADATA.match(line) or _DOCUMENT_START.match(line))
    ]
    line = next((line for line in lines if line[0] != "#"), lines[0] if lines else "")
    if "\t" in line or " " not in line.lstrip(" "):
        return _Shape("\t", line.count("\t") + 1)
    return _Shape(" ", len(_SPACES.split(line.lstrip(" "))))


def _untyped(
    path: FilePath, blocks: Iterable[tuple[int, str]], shape: _Shape
) -> Iterator[TaggedSentence]:
    """Sentences with their rows, but as yet no tokens or tags."""
    preamble: list[str] = []
    held = None
    for first, text in blocks:
        rows: list[list[str]] = []
        for number, line in enumerate([*text.split("\n"), ""], first):
            if rows and (not line or line.startswith("-DOCSTART-")):
                if held is not None:
                    yield held
                held = TaggedSentence([], rows=rows, preamble=preamble, line=number - len(rows))
                preamble, rows = [], []
                if not line:
                    break
            if not rows and (not line or shape.is_preamble(line)):
                preamble.append(line)
            elif len(row := shape.split(line)) == shape.width:
                rows.append(row)
            else:
                kind = "tab" if shape.separator == "\t" else "space"
                expected = f"expected {shape.width} {kind}-separated columns, as on the first line"
                raise FormatError(path, number, f"{expected}; found {len(row)} in {quote(line)}")
    if held is not None:
        held.postamble = preamble
        yield held


def _is_numbered(sample: Sequence[TaggedSentence]) -> bool:
    numbers = [[row[0] for row in sentence.rows] for sentence in sample]
    return max(map(len, numbers)) > 1 and any(
        all(found == [str(start + n) for n in range(len(found))] for found in numbers)
        for start in (1, 0)
    )


def _find_tags(path: FilePath, sample: Sequence[TaggedSentence], token_column: int) -> int:
    """The last column, unless the file gives reason to doubt it."""
    rows = [row for sentence in sample for row in sentence.rows]
    last = len(rows[0]) - 1
    others = range(token_column + 1, last + 1)
    if not others:
        raise FormatError(path, sample[0].line, "there is no column of tags after the tokens")
    spans = [c for c in others if all(SPAN_TAG.fullmatch(row[c]) for row in rows)]
    if len(others) == 1 or (token_column == 0 and (last in spans or not spans)):
        return last
    if token_column > 0 and len(spans) == 1:
        return spans[0]
    choices = " or ".join(f"{c + 1} ({quote(rows[0][c])})" for c in others)
    cause = f"the tags could be in column {choices}; choose with --tag-column"
    raise FormatError(path, sample[0].line, cause)


def read_columns(
    path: FilePath,
    *,
    encoding: str = "utf-8",
    token_column: int | None = None,
    tag_column: int | None = None,
    tagged: bool = True,
) -> Iterator[TaggedSentence]:
    """The sentences of a file whose columns are separated by tabs or by spaces.

    Columns count from 0, or from the end if negative. By default tokens are in the first column
    and tags in the last. If the first column numbers the tokens, they are in the second, and tags
    in the only column of span tags. With `tagged=False` no tags are read.
    """
    blocks = read_blocks(path, encoding=encoding)
    opening = list(itertools.islice(blocks, _SAMPLE_SENTENCES))
    shape = _shape_of(opening)
    sentences = _untyped(path, itertools.chain(opening, blocks), shape)
    if not (sample := list(itertools.islice(sentences, _SAMPLE_SENTENCES))):
        return

    def resolve(column: int) -> int:
        if not -shape.width <= column < shape.width:
            asked = column + 1 if column >= 0 else column
            cause = f"there is no column {asked}: lines have {shape.width}"
            raise FormatError(path, sample[0].line, cause)
        return column % shape.width

    if token_column is None:
        token_column = int(shape.width > 1 + tagged and _is_numbered(sample))
    tokens_at, tags_at = resolve(token_column), None
    if tagged:
        tags_at = _find_tags(path, sample, tokens_at) if tag_column is None else resolve(tag_column)
        if tags_at == tokens_at:
            raise FormatError(path, sample[0].line, f"column {tags_at + 1} holds the tokens")
    layout = Layout(shape.separator, tokens_at, tags_at)
    for sentence in itertools.chain(sample, sentences):
        sentence.layout = layout
        sentence.tokens = [row[tokens_at] for row in sentence.rows]
        sentence.tags = [] if tags_at is None else [row[tags_at].strip() for row in sentence.rows]
        for name, values in ("token", sentence.tokens), ("tag", sentence.tags):
            if "" in values:
                raise FormatError(path, sentence.line_of(values.index("")), f"the {name} is empty")
        yield sentence


def write_columns(
    path: FilePath, sentences: Iterable[TaggedSentence], *, encoding: str = "utf-8"
) -> None:
    with open_output(path, encoding=encoding) as file:
        for sentence in sentences:
            file.write(sentence.to_columns())
