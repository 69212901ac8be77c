"""For each task, a gold file that is read once and then scores any number of system files."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal, NamedTuple

from arcwise import formats
from arcwise.formats import FilePath, Format, FormatError, Links, SentencePair, Tree
from arcwise.formats.aligned import LinkFile, load_links, with_links
from arcwise.formats.brackets import parse_tree, tree_lines
from arcwise.formats.detect import is_jsonl
from arcwise.formats.files import place, quote
from arcwise.formats.jsonl import parse_object, strings_in
from arcwise.formats.parallel import split_pair
from arcwise.formats.records import fingerprint
from arcwise.metrics.alignment import alignment_scores
from arcwise.metrics.arguments import ItemError
from arcwise.metrics.dependencies import score_treebanks
from arcwise.metrics.evaluation import Evaluation, Example
from arcwise.metrics.link_checks import check_blank_lines, direction_note, settle_base
from arcwise.metrics.pairing import Lines, check_tokens, pair_lines
from arcwise.metrics.parseval import EvalbParameters, parseval_scores
from arcwise.metrics.tags import marks_spans, span_scores, tag_scores
from arcwise.metrics.text import text_scores
from arcwise.metrics.treebank import Treebank


@dataclass(frozen=True)
class Options:
    """The options of `arcwise eval`. Columns count from 0 here."""

    encoding: str = "utf-8"
    punctuation: bool = True
    subtypes: bool = False
    allow_non_trees: bool = False
    token_column: int | None = None
    tag_column: int | None = None
    system_column: int | None = None
    spans: Literal["conlleval", "strict", "off"] | None = None
    scheme: str | None = None
    gold_base: int | None = None
    system_base: int | None = None
    text: Sequence[FilePath] = ()
    params: FilePath | None = None
    max_length: int | None = None
    tokenizer: str | None = None
    stem: bool = False
    progress: Callable[[Iterable[Any], FilePath], Iterable[Any]] = lambda items, _path: items


@contextmanager
def naming_option(general: str, own: str) -> Iterator[None]:
    """For a file that has an option of its own, since the general one would change gold too."""
    try:
        yield
    except FormatError as error:
        raise FormatError(error.path, error.line, error.cause.replace(general, own)) from None


class Gold(ABC):
    FORMATS: tuple[Format, ...]
    OPTIONS: tuple[str, ...]
    lines: Sequence[int]

    def __init__(self, path: FilePath, format: Format, options: Options) -> None:
        self.path, self.format, self.options = path, format, options
        self.load()
        if not len(self.lines):
            raise FormatError(path, None, "there are no sentences")

    @abstractmethod
    def load(self) -> None:
        """Reads the file, and sets `lines` to where each sentence begins."""

    @abstractmethod
    def score(self, path: FilePath) -> Evaluation: ...

    def score_all(self, paths: Sequence[FilePath]) -> list[Evaluation]:
        return [self.score(path) for path in paths]

    @abstractmethod
    def keys(self) -> list[bytes]:
        """Each sentence's fingerprint, as `read_records` gives it for a training file."""

    def line_of(self, sentence: int, position: int) -> int:
        return self.lines[sentence] + position

    @contextmanager
    def naming_lines(self, path: FilePath, line_of: Callable[[int, int], int]) -> Iterator[None]:
        try:
            yield
        except ItemError as error:
            file, find = (self.path, self.line_of) if error.side == "gold" else (path, line_of)
            raise FormatError(file, find(error.sentence, error.position), error.cause) from None


class GoldTreebank(Gold):
    FORMATS = ("conllu", "conllx")
    OPTIONS = ("punctuation", "subtypes", "allow_non_trees")

    def _read(self, path: FilePath, format: Format | None, like: Treebank | None) -> Treebank:
        read = formats.read_conllx if format == "conllx" else formats.read_conllu
        sentences = self.options.progress(read(path, encoding=self.options.encoding), path)
        bank = Treebank(sentences, None if like is None else like.vocabularies)
        if not len(bank):
            raise FormatError(path, None, "there are no sentences")
        if not self.options.allow_non_trees and (fault := bank.tree_fault(format != "conllx")):
            cause = f"{fault[2]} (--allow-non-trees scores it anyway)"
            raise FormatError(path, bank.line_of(*fault[:2]), cause)
        return bank

    def load(self) -> None:
        self.bank = self._read(self.path, self.format, None)
        self.lines = self.bank.lines

    def line_of(self, sentence: int, position: int) -> int:
        return self.bank.line_of(sentence, position)

    def score(self, path: FilePath) -> Evaluation:
        format = formats.detect_format(path, encoding=self.options.encoding)
        system = self._read(path, format if format in self.FORMATS else self.format, self.bank)
        with self.naming_lines(path, system.line_of):
            return score_treebanks(
                self.bank,
                system,
                punctuation=self.options.punctuation,
                subtypes=self.options.subtypes,
            )

    def keys(self) -> list[bytes]:
        names, forms = self.bank.names("forms"), self.bank.columns["forms"]
        rows = (forms[self.bank.words_of(index)].tolist() for index in range(len(self.lines)))
        return [fingerprint(map(names.__getitem__, row)) for row in rows]


class GoldTags(Gold):
    FORMATS = ("columns",)
    OPTIONS = ("token_column", "tag_column", "system_column", "spans", "scheme")

    def _read(self, path: FilePath, column: int | None) -> list[formats.TaggedSentence]:
        options = self.options
        sentences = formats.read_columns(
            path, encoding=options.encoding, token_column=options.token_column, tag_column=column
        )
        sentences = iter(options.progress(sentences, path))
        return [*islice(sentences, 1), *(replace(sentence, rows=[]) for sentence in sentences)]

    def load(self) -> None:
        self.sentences = self._read(self.path, self.options.tag_column)
        self.lines = [sentence.line for sentence in self.sentences]

    def score(self, path: FilePath) -> Evaluation:
        options, gold = self.options, self.sentences
        column = options.tag_column if options.system_column is None else options.system_column
        with naming_option("--tag-column", "--system-column"):
            system = self._read(path, column)
        check_tokens(self.path, gold, path, system)
        wanted, given = [s.tags for s in gold], [s.tags for s in system]
        at, width = system[0].layout.tag_column, len(system[0].rows[0])
        has_more = width > len(gold[0].rows[0]) and at != width - 1
        if has_more and wanted == given and options.system_column is None:
            cause = "the tags read are gold's own, and a column was added; give --system-column"
            raise FormatError(path, system[0].line, cause)
        mode = options.spans or ("conlleval" if options.scheme or marks_spans(wanted) else "off")
        with self.naming_lines(path, lambda index, position: system[index].line_of(position)):
            if mode == "off":
                result = tag_scores(wanted, given)
            else:
                result = span_scores(wanted, given, mode=mode, scheme=options.scheme)
        marks = result.example

        def example(index: int) -> Example:
            assert marks is not None
            return marks(index)._replace(gold=gold[index], system=system[index])

        columns = dict.fromkeys(
            str((side[0].layout.tag_column or 0) + 1) for side in (gold, system)
        )
        result.settings["tag column"] = " and ".join(columns)
        result.example = example
        return result

    def keys(self) -> list[bytes]:
        return [fingerprint(sentence.tokens) for sentence in self.sentences]


def _lines_of(path: FilePath, items: Sequence[Any]) -> Lines:
    return Lines(path, [item.line for item in items], [not item for item in items])


class GoldAlignment(Gold):
    FORMATS = ("links", "wa")
    OPTIONS = ("gold_base", "system_base", "text")

    def load(self) -> None:
        options = self.options
        self.file = load_links(self.path, base=options.gold_base, encoding=options.encoding)
        self.links = self.file.pairs
        self.lines = [links.line for links in self.links] if any(self.links) else []
        self.text = None
        if options.text:
            text = list(formats.read_parallel(*options.text, encoding=options.encoding))
            self.text = with_links(self.path, self.links, text)

    def _read(self, path: FilePath) -> LinkFile:
        """The system's links for each gold line."""
        otherwise = 0 if self.file.is_wa else self.file.base
        file = load_links(
            path, base=self.options.system_base, otherwise=otherwise, encoding=self.options.encoding
        )
        system, missing = file.pairs, len(self.links) - len(file.pairs)
        if file.is_wa and missing > 0:
            system = system + [Links()] * missing
        sides = _lines_of(self.path, self.links), _lines_of(path, system)
        system = [system[index] for index in pair_lines(*sides, gold_may_be_empty=True)]
        system += [Links()] * (len(self.links) - len(system))
        if not (file.is_wa or self.file.is_wa):
            check_blank_lines(path, self.links, system)
        is_given = self.options.gold_base is not None, self.options.system_base is not None
        return settle_base((self.path, path), self.file, file._replace(pairs=system), is_given)

    def score(self, path: FilePath) -> Evaluation:
        return self.score_all([path])[0]

    def score_all(self, paths: Sequence[FilePath]) -> list[Evaluation]:
        files = [self._read(path) for path in paths]
        # Blank lines that end the gold file are sentences only if some system has links there.
        size = 1 + max(i for f in (self.file, *files) for i, links in enumerate(f.pairs) if links)
        self.lines = [links.line for links in self.links[:size]]
        return [self._score(path, file, size) for path, file in zip(paths, files, strict=True)]

    def _score(self, path: FilePath, file: LinkFile, size: int) -> Evaluation:
        gold, system = self.links[:size], file.pairs[:size]
        notes = [note for note in (self.file.note, file.note, direction_note(gold, system)) if note]
        if (last := max((i + 1 for i, links in enumerate(system) if links), default=0)) < size:
            notes.append(f"{place(path)} has no links after sentence {last:,}.")
        result = alignment_scores(gold, system)
        texts = [self.text, self.text and with_links(path, system, self.text)]

        def example(index: int) -> Example:
            a, b = gold[index], system[index]
            pairs = [
                t[index] if t else SentencePair([], [], s)
                for t, s in zip(texts, (a, b), strict=True)
            ]
            return Example(pairs[0], pairs[1], a.sure - set(b), set(b) - set(a))

        result.example, result.notes = example, notes
        result.settings = {"gold base": str(self.file.base), "system base": str(file.base)}
        return result

    def keys(self) -> list[bytes]:
        if self.text is None:
            raise ValueError("links hold no words: --train needs the gold sentences, from --text")
        return [fingerprint(pair.source) for pair in self.text[: len(self.lines)]]


class GoldBrackets(Gold):
    FORMATS = ("brackets",)
    OPTIONS = ("params", "max_length")

    def _read(self, path: FilePath) -> tuple[list[Tree], Lines]:
        trees, blanks = [], []
        for lines in self.options.progress(tree_lines(path, self.options.encoding), path):
            blanks.append((tree := parse_tree(path, lines)) is None)
            trees.append(Tree(line=lines[0][0]) if tree is None else tree)
        return trees, Lines(path, [tree.line for tree in trees], blanks)

    def load(self) -> None:
        trees, self.file = self._read(self.path)
        self.trees = [trees[index] for index in self.file.filled]
        self.lines = [tree.line for tree in self.trees]
        path, encoding = self.options.params, self.options.encoding
        self.parameters = None if path is None else EvalbParameters.read(path, encoding=encoding)

    def score(self, path: FilePath) -> Evaluation:
        trees, file = self._read(path)
        system = [trees[index] for index in pair_lines(self.file, file, gold_may_be_empty=False)]
        with self.naming_lines(path, lambda index, _: system[index].line):
            return parseval_scores(
                self.trees, system, parameters=self.parameters, max_length=self.options.max_length
            )

    def keys(self) -> list[bytes]:
        return [fingerprint(tree.words) for tree in self.trees]


class _Segment(NamedTuple):
    targets: list[str]
    source: bytes | None = None
    line: str | None = None  # In JSON.


class GoldText(Gold):
    FORMATS = ("text", "jsonl", "parallel")
    OPTIONS = ("tokenizer", "stem")

    def _read(self, path: FilePath, is_gold: bool = False) -> tuple[list[_Segment], Lines]:
        lines = list(formats.read_lines(path, encoding=self.options.encoding))
        first = next((line.strip() for _, line in lines if line.strip()), "")
        is_json = is_jsonl(path, first)
        segments = []
        for number, line in lines:
            if line.strip() and is_json:
                record = parse_object(path, number, line)
                key = next((k for k in ("prediction", "summary") if k in record), "target")
                if is_gold and "target" in record:
                    is_output = record["target"] == record.get("prediction")
                    key = "reference" if is_output and "reference" in record else "target"
                source = strings_in(path, number, record, "source") if "source" in record else None
                targets = strings_in(path, number, record, key)
                segments.append(_Segment(targets, fingerprint(source) if source else None, line))
            elif line.strip() and "|||" in first:
                pair = split_pair(path, number, line)
                segments.append(_Segment([" ".join(pair.target)], fingerprint(pair.source)))
            else:
                segments.append(_Segment([line]))
        return segments, Lines(path, range(1, len(lines) + 1), [not s.strip() for _, s in lines])

    def load(self) -> None:
        segments, self.file = self._read(self.path, is_gold=True)
        self.segments = [segments[index] for index in self.file.filled]
        self.lines = [index + 1 for index in self.file.filled]

    def _refuse_copied_targets(self, path: FilePath, number: int, system: list[_Segment]) -> None:
        """Gold's objects with the output added under some other name would score 100%."""
        wanted, given = self.segments[0].line, system[0].line
        if wanted and given and [s.targets for s in system] == [s.targets for s in self.segments]:
            added = [key for key in json.loads(given) if key not in json.loads(wanted)]
            if added and not {"prediction", "summary"}.intersection(added):
                cause = f"the targets are gold's own; if {quote(added[0])} is the output, name it"
                raise FormatError(path, number, f"{cause} 'prediction'")

    def score(self, path: FilePath) -> Evaluation:
        segments, file = self._read(path)
        chosen = pair_lines(self.file, file, gold_may_be_empty=False)
        system = [segments[index] for index in chosen]
        line_by_source = {s.source: line for s, line in zip(self.segments, self.lines, strict=True)}
        for index, wanted, given in zip(chosen, self.segments, system, strict=True):
            if given.source not in (None, wanted.source) and given.source in line_by_source:
                cause = (
                    f"out of order: this source is on gold's line {line_by_source[given.source]}"
                )
                raise FormatError(path, index + 1, cause)
        self._refuse_copied_targets(path, chosen[0] + 1, system)
        with self.naming_lines(path, lambda index, _: chosen[index] + 1):
            result = text_scores(
                [segment.targets for segment in self.segments],
                [next(iter(segment.targets), "") for segment in system],
                tokenizer=self.options.tokenizer,
                stem=self.options.stem,
                progress=lambda items: self.options.progress(items, path),
            )
        if any(len(segment.targets) > 1 for segment in system):
            result.notes.append("Where the system gives several targets, the first is scored.")
        return result

    def keys(self) -> list[bytes]:
        return [s.source or fingerprint([s.line] if s.line else s.targets) for s in self.segments]


TASKS: dict[str, type[Gold]] = {
    "treebank": GoldTreebank,
    "tags": GoldTags,
    "alignment": GoldAlignment,
    "brackets": GoldBrackets,
    "text": GoldText,
}
