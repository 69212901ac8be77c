"""Training files: which columns a tagger reads, and which one it learns."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from arcwise.formats import (
    FilePath,
    Format,
    FormatError,
    Sentence,
    detect_format,
    read_columns,
    read_lines,
)
from arcwise.formats.jsonl import parse_object
from arcwise.models.corpus import read_sentences
from arcwise.models.tagger.characters import characters_of, to_offsets, to_unit_tags
from arcwise.models.tagger.inputs import readable_width
from arcwise.models.tagger.labels import likely_scheme, settle_labels, spans_in
from arcwise.models.tagger.templates import Templates
from arcwise.schemes import Span

# The fields of a `Sentence`, in the order in which templates number them.
FIELDS = {"FORM": "forms", "LEMMA": "lemmas", "UPOS": "upos", "XPOS": "xpos", "FEATS": "feats"}
FIELDS |= {"HEAD": "heads", "DEPREL": "deprels", "DEPS": "deps", "MISC": "misc"}
TREEBANKS = "conllu", "conllx"


class Data(NamedTuple):
    """`column` is a CoNLL-U column's name, or how far right of the tokens the tags were."""

    sentences: list[Any]
    tags: list[Any]
    column: str | int | None = None
    scheme: str | None = None  # Of the tags that spans were read from.
    tokens_at: int = 0  # In each word's row.
    width: int | None = None  # How many of a file's columns the default features read.


class Choice(NamedTuple):
    """What the user asked of a file."""

    column: str | int | None
    token_column: int | None
    templates: Templates | None
    words_only: bool


def treebank_column(column: str | int | None) -> str:
    """The name of a column given by name or by its place in the file, from 0."""
    names = ["ID", *FIELDS]
    name = "UPOS" if column is None else str(column).upper()
    if isinstance(column, int) and -len(names) <= column < len(names):
        name = names[column]
    if name in ("HEAD", "DEPS"):
        raise ValueError(f"{name} holds a graph, not tags; train a parser to predict heads")
    if name not in names[2:]:
        raise ValueError(f"column is {name}; expected LEMMA, UPOS, XPOS, FEATS, DEPREL or MISC")
    return name


def treebank_rows(sentence: Sentence, templates: Templates | None) -> list[Any]:
    if not templates or templates.columns == {0}:
        return sentence.forms
    fields = list(FIELDS.values())[: max(templates.columns) + 1]
    return list(zip(*(map(str, getattr(sentence, name)) for name in fields), strict=True))


def _check_reach(path: FilePath, templates: Templates | None, width: int, answer: int) -> None:
    for column in sorted(templates.columns if templates else ()):
        if column == answer or column >= width:
            fault = "holds the tags to be learnt" if column == answer else "this file lacks"
            raise FormatError(path, None, f"the templates read column {column}, which {fault}")


def _read_treebank(path: FilePath, format: Format, encoding: str, choice: Choice) -> Data:
    name = treebank_column(choice.column)
    _check_reach(path, choice.templates, len(FIELDS), list(FIELDS).index(name))
    data, share = Data([], [], name), dict[str, str]().setdefault
    for sentence in read_sentences(path, format, encoding):
        data.sentences.append(treebank_rows(sentence, choice.templates))
        data.tags.append([share(tag, tag) for tag in getattr(sentence, FIELDS[name])])
    if data.tags and all(tag == "_" for tags in data.tags for tag in tags):
        raise FormatError(path, None, f"{name} is _ throughout; choose another with --column")
    return data


def _read_columns(path: FilePath, encoding: str, choice: Choice) -> Data:
    if isinstance(choice.column, str):
        cause = f"these are tag columns, which have numbers; {choice.column} is for CoNLL-U"
        raise FormatError(path, None, cause)
    read = list(
        read_columns(
            path, encoding=encoding, token_column=choice.token_column, tag_column=choice.column
        )
    )
    if not read:
        return Data([], [])
    _, tokens_at, tags_at = read[0].layout
    assert tags_at is not None
    _check_reach(path, choice.templates, len(read[0].rows[0]), tags_at)
    tags = [sentence.tags for sentence in read]
    data = Data([sentence.tokens for sentence in read], tags, tags_at - tokens_at, width=1)
    if choice.templates:
        if tokens_at and choice.templates.columns == {0}:
            cause = f"the templates read only column 0, but the tokens are %x[0,{tokens_at}]"
            raise FormatError(path, None, cause)
        rows = [sentence.rows for sentence in read]
        return data._replace(sentences=rows, tokens_at=tokens_at)
    # Beside plain tags, a column such as the lemma or a finer tag would give the answer away.
    if choice.words_only or tags_at <= tokens_at + 1 or not likely_scheme(tags):
        return data
    rows = [[row[tokens_at:tags_at] for row in sentence.rows] for sentence in read]
    return data._replace(sentences=rows, width=readable_width(rows))


def read_tagged(path: FilePath, format: Format | None, encoding: str, choice: Choice) -> Data:
    """Anything that is not a treebank is read as tag columns."""
    format = format or detect_format(path, encoding=encoding)
    if format in TREEBANKS:
        data = _read_treebank(path, format, encoding, choice)
    elif format == "jsonl":
        raise FormatError(path, None, "JSON lines with spans need --characters")
    else:
        data = _read_columns(path, encoding, choice)
    if not data.sentences:
        raise FormatError(path, None, "there are no sentences")
    return data


def read_texts(path: FilePath, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """JSON lines, each an object with a `text`."""
    for number, line in read_lines(path, encoding=encoding):
        if not line.strip():
            continue
        record = parse_object(path, number, line)
        if not isinstance(record.get("text"), str):
            raise FormatError(path, number, 'expected an object with a string as its "text"')
        yield number, record


def _spans_of(record: dict[str, Any]) -> list[Any]:
    if not isinstance(spans := record.get("spans"), list):
        raise ValueError('expected a list of "spans"')
    spans = [[s.get(key) for key in Span._fields] if isinstance(s, dict) else s for s in spans]
    to_unit_tags(characters_of(record["text"]), spans, "BIO")
    return spans


def read_spanned(path: FilePath, format: Format | None, encoding: str, choice: Choice) -> Data:
    """Texts and their spans. Tagged words are run together; unless their tags mark spans, each
    word is a span."""
    format = format or detect_format(path, encoding=encoding)
    if format == "jsonl":
        data = Data([], [])
        for number, record in read_texts(path, encoding):
            try:
                data.tags.append(_spans_of(record))
            except (ValueError, TypeError) as error:
                raise FormatError(path, number, str(error)) from None
            data.sentences.append(record["text"])
        return data
    words = read_tagged(path, format, encoding, choice._replace(templates=None, words_only=True))
    scheme = settle_labels(words.tags, "auto")[0].scheme
    spans = [
        to_offsets(row, spans_in(tags, scheme) if scheme else _each_word(tags))
        for row, tags in zip(words.sentences, words.tags, strict=True)
    ]
    return Data(["".join(row) for row in words.sentences], spans, words.column, scheme)


def _each_word(tags: list[str]) -> list[Span]:
    return [Span(index, index + 1, tag) for index, tag in enumerate(tags)]
