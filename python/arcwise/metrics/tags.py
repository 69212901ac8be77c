"""Accuracy of tags, and precision, recall and F1 of the spans that they mark."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any, Literal, TypeAlias

import numpy as np

from arcwise import schemes
from arcwise.formats.columns import SPAN_TAG
from arcwise.metrics.arguments import ItemError, as_list, as_sentences, is_flat
from arcwise.metrics.counting import (
    Items,
    Vocabulary,
    break_down,
    by_length,
    commonest_confusions,
    sentence_of_each,
    tally,
)
from arcwise.metrics.evaluation import Analysis, Evaluation, Example
from arcwise.metrics.score import f_score, proportion

Mode: TypeAlias = Literal["conlleval", "strict"]

_NO_SPAN = "(none)"


def tag_scores(gold: Any, system: Any) -> Evaluation:
    """`accuracy`, with precision, recall and F1 for each tag in `.breakdowns["tag"]`.

    Both are lists of sentences, or arrays [B, T], of strings or integers. A negative gold
    integer is padding. In a flat list, every item counts as a sentence of its own.
    """
    gold, system = as_list("gold", gold), as_list("system", system)
    if is_flat(gold) and is_flat(system):
        gold, system = [[tag] for tag in gold], [[tag] for tag in system]
    gold = as_sentences("gold", gold)
    system = as_sentences("system", system, like=gold)
    size, vocabulary = len(gold), Vocabulary()
    wanted, given = vocabulary.encode(chain(*gold)), vocabulary.encode(chain(*system))
    names = list(vocabulary)
    if len({isinstance(name, str) for name in names}) > 1:
        raise TypeError("some tags are strings and some are not; expected one kind")
    is_live = np.array([isinstance(name, str) or name >= 0 for name in names], bool)[wanted]
    sentence = sentence_of_each(np.array([len(tags) for tags in gold]))[is_live]
    wanted, given = wanted[is_live], given[is_live]
    hits, lengths = wanted == given, tally(sentence, size)

    def analyse() -> Analysis:
        sides = Items(sentence, wanted, hits), Items(sentence, given, hits)
        breakdowns = {
            "tag": break_down("tags", names, *sides, size),
            "sentence length": by_length("tags", lengths, *sides),
        }
        return Analysis(breakdowns, {"tag": commonest_confusions(names, wanted, given)})

    def example(index: int) -> Example:
        a, b = gold[index], system[index]
        differ = {position for position in range(len(a)) if a[position] != b[position]}
        return Example(a, b, differ, differ)

    accuracy = proportion(tally(sentence, size, hits), lengths, hits=hits)
    return Evaluation(
        {"accuracy": accuracy}, "accuracy", tally(sentence, size, ~hits), analyse, example
    )


def marks_spans(tags: Sequence[Sequence[str]]) -> bool:
    """Whether these sentences' tags are meant as BIO or a relative, despite any stray tag."""
    times = Counter(chain(*tags))
    fitting = [tag for tag in times if SPAN_TAG.fullmatch(tag)]
    are_most = 2 * sum(times[tag] for tag in fitting) > times.total()
    return len(fitting) == len(times) or (are_most and any("-" in tag for tag in fitting))


def find_scheme(tags: Sequence[Sequence[str]], otherwise: str | None = None) -> str:
    """The scheme that the prefixes show. It is IOB1 if most spans open with I."""
    prefixes = {tag[0] for tag in set(chain(*tags))}
    if prefixes & {"E", "S"}:
        return "BIOES"
    if prefixes & {"L", "U"}:
        return "BILOU"
    if otherwise:
        return otherwise
    openers = Counter(
        tag[0]
        for row in tags
        for before, tag in zip(["O", *row], row, strict=False)
        if before == "O" or before[1:] != tag[1:]
    )
    return "IOB1" if openers["I"] > openers["B"] else "BIO"


def _check_tags(side: str, tags: list[list[Any]]) -> None:
    strays = {t for t in set(chain(*tags)) if not (isinstance(t, str) and SPAN_TAG.fullmatch(t))}
    for index, row in enumerate(tags if strays else ()):
        for position, tag in enumerate(row):
            if tag in strays:
                cause = f"{tag!r} is not a span tag such as O, B-PER or I-PER"
                raise ItemError(side, index, position, cause)


def spans_of(
    side: str, tags: list[list[str]], scheme: str, strict: bool = False
) -> list[set[schemes.Span]]:
    schemes.to_spans([], scheme)
    spans = []
    for index, row in enumerate(tags):
        try:
            is_empty = row.count("O") == len(row)
            spans.append(set(() if is_empty else schemes.to_spans(row, scheme, strict=strict)))
        except ValueError as error:
            position = next(i for i, tag in enumerate(row) if str(error).startswith(repr(tag)))
            raise ItemError(side, index, position, str(error)) from None
    return spans


def span_scores(
    gold: Any, system: Any, *, mode: Mode = "conlleval", scheme: str | None = None
) -> Evaluation:
    """`precision`, `recall` and `F1` of spans, and the tags' `accuracy`, from lists of sentences.

    In conlleval mode a tag that cannot go on with a span opens one. In strict mode spans that
    `scheme` does not permit are left out. The scheme is found from the tags unless it is given.
    """
    if mode not in ("conlleval", "strict"):
        raise ValueError(f"mode is {mode!r}; expected conlleval or strict")
    gold = as_sentences("gold", gold)
    system = as_sentences("system", system, like=gold)
    _check_tags("gold", gold)
    _check_tags("system", system)
    gold_scheme = scheme or find_scheme(gold)
    system_scheme = scheme or find_scheme(system, gold_scheme)
    wanted = spans_of("gold", gold, gold_scheme, mode == "strict")
    given = spans_of("system", system, system_scheme, mode == "strict")
    tags = tag_scores(gold, system)
    size, types = len(gold), Vocabulary()

    def items(own: list[set[schemes.Span]], other: list[set[schemes.Span]]) -> Items:
        rows = [(i, s.label or "span", s in other[i]) for i in range(size) for s in sorted(own[i])]
        return types.items_of(rows)

    sides = items(wanted, given), items(given, wanted)
    in_gold, in_system = (tally(side.sentence, size) for side in sides)
    right = tally(sides[0].sentence, size, sides[0].is_right)

    def analyse() -> Analysis:
        breakdowns = {
            "span type": break_down("spans", list(types), *sides, size),
            "sentence length": by_length("spans", np.array([len(row) for row in gold]), *sides),
            "tag": tags.breakdowns["tag"],
        }
        names, pairs = Vocabulary(), []
        for both in zip(wanted, given, strict=True):
            a, b = ({span[:2]: span.label or "span" for span in spans} for spans in both)
            pairs += [(a.get(ends, _NO_SPAN), b.get(ends, _NO_SPAN)) for ends in a | b]
        codes = names.encode(chain(*pairs)).reshape(-1, 2)
        confusions = commonest_confusions(list(names), codes[:, 0], codes[:, 1])
        return Analysis(breakdowns, {"span type": confusions, **tags.confusions})

    def example(index: int) -> Example:
        a, b = wanted[index], given[index]
        return Example(gold[index], system[index], a - b, b - a)

    scores = {
        "accuracy": tags["accuracy"],
        "precision": proportion(right, in_system),
        "recall": proportion(right, in_gold, hits=sides[0].is_right),
        "F1": f_score(right, in_gold, in_system),
    }
    result = Evaluation(scores, "F1", in_gold + in_system - 2 * right, analyse, example)
    result.settings = {"mode": mode, "scheme": gold_scheme}
    if system_scheme != gold_scheme:
        result.notes.append(f"The system's tags are {system_scheme}, so accuracy means little.")
    if mode == "strict":
        for side, rows, rules, kept in (
            ("gold", gold, gold_scheme, in_gold),
            ("system", system, system_scheme, in_system),
        ):
            if lost := sum(map(len, spans_of(side, rows, rules))) - kept.sum():
                result.notes.append(f"Ill-formed {side} spans left out in strict mode: {lost:,}.")
    return result
