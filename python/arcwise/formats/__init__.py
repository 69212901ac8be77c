"""Streaming readers and writers. Every path may be gzipped, or "-" for a standard stream."""

from arcwise.formats.columns import Layout, TaggedSentence, read_columns, write_columns
from arcwise.formats.conllu import (
    NO_HEAD,
    Multiword,
    Sentence,
    read_conllu,
    read_conllx,
    tree_fault,
    write_conllu,
    write_conllx,
)
from arcwise.formats.detect import Format, detect_format
from arcwise.formats.files import (
    FilePath,
    FormatError,
    open_binary_output,
    open_output,
    read_blocks,
    read_lines,
)

__all__ = [
    "NO_HEAD",
    "FilePath",
    "Format",
    "FormatError",
    "Layout",
    "Multiword",
    "Sentence",
    "TaggedSentence",
    "detect_format",
    "open_binary_output",
    "open_output",
    "read_blocks",
    "read_columns",
    "read_conllu",
    "read_conllx",
    "read_lines",
    "tree_fault",
    "write_columns",
    "write_conllu",
    "write_conllx",
]
