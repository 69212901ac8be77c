"""A file of any format as its sentences' own text, for work that does not look inside them."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from arcwise.formats.brackets import parse_tree, tree_lines
from arcwise.formats.columns import read_columns
from arcwise.formats.conllu import read_conllu, read_conllx
from arcwise.formats.detect import Format
from arcwise.formats.files import FilePath, FormatError, read_lines
from arcwise.formats.jsonl import parse_object, strings_in
from arcwise.formats.parallel import split_pair


class Record(NamedTuple):
    """`key` is the `fingerprint` of the sentence's words, or of the source side of a pair."""

    text: str
    key: bytes


def fingerprint(words: Iterable[str]) -> bytes:
    """The same for the same characters, however they are spaced or tokenised."""
    characters = "".join("".join(words).split()).encode("utf-8", "surrogatepass")
    return hashlib.blake2b(characters, digest_size=16).digest()


def read_records(
    path: FilePath, format: Format, *, encoding: str = "utf-8", token_column: int | None = None
) -> Iterator[Record]:
    """Blank lines are records in plain text and links, where they can stand for a sentence."""
    if format in ("conllu", "conllx"):
        read = read_conllu if format == "conllu" else read_conllx
        for sentence in read(path, encoding=encoding):
            yield Record(sentence.to_conllu(), fingerprint(sentence.forms))
    elif format == "columns":
        for tagged in read_columns(
            path, encoding=encoding, token_column=token_column, tagged=False
        ):
            yield Record(tagged.to_columns(), fingerprint(tagged.tokens))
    elif format == "brackets":
        for lines in tree_lines(path, encoding):
            if (tree := parse_tree(path, lines)) is not None:
                yield Record("".join(f"{line}\n" for _, line in lines), fingerprint(tree.words))
    elif format == "wa":
        raise FormatError(path, None, "a .wa file has no sentences of its own; use i-j lines")
    else:
        for number, line in read_lines(path, encoding=encoding):
            words = [line]
            if format in ("jsonl", "parallel") and not line.strip():
                continue
            if format == "parallel":
                words = split_pair(path, number, line).source
            elif format == "jsonl" and "source" in (record := parse_object(path, number, line)):
                words = strings_in(path, number, record, "source")
            yield Record(line + "\n", fingerprint(words))
