"""The page that `arcwise show` makes of a file."""

from collections.abc import Iterable, Sequence
from typing import Any

from arcwise import formats
from arcwise.formats import FilePath, Format, FormatError, SentencePair
from arcwise.formats.aligned import load_links, with_links
from arcwise.formats.files import place
from arcwise.report import copies, heat_map
from arcwise.report.pages import sentences_page


def file_page(
    path: FilePath,
    *,
    format: Format | None = None,
    start: int = 1,
    limit: int | None = 100,
    text: Sequence[FilePath] = (),
    base: int | None = None,
    token_column: int | None = None,
    tag_column: int | None = None,
    encoding: str = "utf-8",
) -> tuple[str, str]:
    """A page of `limit` sentences from number `start` on, and a note of what it holds."""
    sentences: Iterable[Any]
    remark, unit = None, "Sentence"
    match format or formats.detect_format(path, encoding=encoding):
        case "conllu":
            sentences = formats.read_conllu(path, encoding=encoding)
        case "conllx":
            sentences = formats.read_conllx(path, encoding=encoding)
        case "brackets":
            sentences = formats.read_brackets(path, encoding=encoding)
        case "columns":
            sentences = formats.read_columns(
                path, encoding=encoding, token_column=token_column, tag_column=tag_column
            )
        case "links" | "wa":
            links, _, _, remark = load_links(path, base=base, encoding=encoding)
            sentences = [SentencePair([], [], one, one.line) for one in links]
            if len(text) > 2:
                raise ValueError("the text is one file of 'source ||| target' lines, or two files")
            if text:
                pairs = list(formats.read_parallel(*text, encoding=encoding))
                sentences = with_links(path, links, pairs)
            else:
                remark = (
                    f"{remark or ''} Positions stand for words; --text gives the words.".strip()
                )
        case "jsonl" if heat_map.has_weights(path, encoding):
            sentences, remark = heat_map.read_weights(path, encoding), heat_map.KEY
        case "jsonl":
            sentences, remark, unit = copies.read_summaries(path, encoding), copies.KEY, "Document"
        case None:
            sentences = []
        case _:
            raise FormatError(path, None, "this is text, with no trees, tags or links to draw")
    shown: list[tuple[str, object]] = []
    total = 0
    for total, sentence in enumerate(sentences, 1):
        if total >= start and (limit is None or len(shown) < limit):
            name = getattr(sentence, "id", None)
            shown.append((f"{unit} {total:,}" + (f": {name}" if name else ""), sentence))
    if not shown:
        raise FormatError(
            path, None, f"there are {f'only {total:,}' if total else 'no'} {unit.lower()}s"
        )
    note = f"{unit}s {start:,} to {start + len(shown) - 1:,} of {total:,}. {remark or ''}".strip()
    return sentences_page(place(path), shown, note), note
