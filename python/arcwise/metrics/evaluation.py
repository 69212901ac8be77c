"""What scoring one system gives: its scores, and where its errors lie."""

from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from arcwise.metrics.score import Array, Score, f_score, proportion, ratio

_MOST_GROUPS, _FEWEST_GROUPS, _MOST_CELLS = 2048, 64, 1 << 19
_MOST_CONFUSIONS = 20


class Category(NamedTuple):
    """How many items of one kind gold and system have, and how well they agree."""

    gold: int
    system: int
    missed: int
    precision: Score
    recall: Score
    f1: Score


class Breakdown(NamedTuple):
    """`measure` says what makes an item right. Categories that `is_ordered` are a scale."""

    measure: str
    categories: dict[str, Category]
    is_ordered: bool = False


class Confusion(NamedTuple):
    gold: str
    system: str
    times: int


class Example(NamedTuple):
    """One sentence as gold and system have it, with the parts of each that the other lacks."""

    gold: Any
    system: Any
    missed: Collection[Any] = ()
    wrong: Collection[Any] = ()


class Analysis(NamedTuple):
    breakdowns: dict[str, Breakdown]
    confusions: dict[str, list[Confusion]]


class Overlap(NamedTuple):
    """The indices of the sentences that are also in training, and the main score without them."""

    sentences: list[int]
    unseen: Score


@dataclass(eq=False, repr=False)
class Evaluation(Mapping[str, Score]):
    """Scores by name. `main` names the one that is usually reported.

    `errors` counts each sentence's mistakes, `example(index)` gives a sentence to draw, and
    `lines` has the sentences' lines in the gold file, if there is one.
    """

    scores: dict[str, Score]
    main: str
    errors: Array
    analyse: Callable[[], Analysis] = lambda: Analysis({}, {})
    example: Callable[[int], Example] | None = None
    settings: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    lines: Sequence[int] = ()
    overlap: Overlap | None = None

    def __getitem__(self, name: str) -> Score:
        return self.scores[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.scores)

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        parts = [f"{name}={score.value:.4f}" for name, score in self.items()]
        parts += [f"{name}={value!r}" for name, value in self.settings.items()]
        return f"Evaluation({', '.join(parts)})"

    @cached_property
    def _analysis(self) -> Analysis:
        return self.analyse()

    @property
    def breakdowns(self) -> dict[str, Breakdown]:
        return self._analysis.breakdowns

    @property
    def confusions(self) -> dict[str, list[Confusion]]:
        return self._analysis.confusions

    @property
    def badness(self) -> Array:
        """Errors times their rate, so that neither the longest nor the shortest sentences win."""
        main = self[self.main]
        own = np.nan_to_num(main.per_sentence())
        weighted: Array = self.errors * (own if main.lower_is_better else 1 - own)
        return weighted

    def worst(self, count: int) -> list[int]:
        """The indices of the sentences that went worst."""
        return highest(self.badness, count)


def highest(values: Array, count: int) -> list[int]:
    """The indices of the largest positive values."""
    return [int(index) for index in np.argsort(-values, kind="stable")[:count] if values[index] > 0]


class Items(NamedTuple):
    """For each item of one side: its sentence, its category's number, and whether it is right."""

    sentence: Array
    category: Array
    is_right: Array


class Vocabulary(dict[Any, int]):
    """Numbers values in the order of their first use."""

    def __missing__(self, value: Any) -> int:
        self[value] = number = len(self)
        return number

    def encode(self, values: Iterable[Any]) -> Array:
        return np.asarray(array("i", list(map(self.__getitem__, values))))

    def items_of(self, rows: Sequence[tuple[int, Any, bool]]) -> Items:
        sentences, categories, right = zip(*rows, strict=True) if rows else ((), (), ())
        return Items(np.array(sentences, np.intp), self.encode(categories), np.array(right, bool))


def tally(sentence: Array, sentences: int, chosen: Array | None = None) -> Array:
    """How many items, or chosen items, each sentence has."""
    return np.bincount(sentence if chosen is None else sentence[chosen], minlength=sentences)


def _harmonic_mean(totals: Array) -> Array:
    found, gold, right, system = np.moveaxis(totals, -1, 0)
    mean = ratio(np.stack([2 * found * right, found * system + right * gold], -1))
    return np.where(gold + system > 0, np.nan_to_num(mean), np.nan)


def _f1(found: Array, gold: Array, right: Array, system: Array) -> Score:
    """An item can be right yet lie in another category on the other side, or be only possible."""
    if np.array_equal(found, right):
        return f_score(found, gold, system)
    counts = np.column_stack([found, gold, right, system]).astype(np.float64)
    return Score(counts, _harmonic_mean)


def break_down(
    measure: str,
    names: Sequence[Any],
    gold: Items,
    system: Items,
    sentences: int,
    *,
    is_ordered: bool = False,
) -> Breakdown:
    """Precision, recall and F1 by category, commonest first unless `is_ordered`.

    Sentences are pooled at random into a bounded number of groups, which the bootstrap then
    draws. That estimates the same spread without a count for every sentence and category.
    """
    groups = min(sentences, _MOST_GROUPS, max(_FEWEST_GROUPS, _MOST_CELLS // max(len(names), 1)))
    group_of = np.random.default_rng(0).permutation(sentences) % groups

    def count(items: Items) -> tuple[Array, Array]:
        cells = group_of[items.sentence]
        cells += items.category.astype(np.intp) * groups
        cells *= 2
        cells += items.is_right
        table = np.bincount(cells, minlength=len(names) * groups * 2).reshape(-1, groups, 2)
        return table[..., 1], table.sum(2)

    (found, in_gold), (right, in_system) = count(gold), count(system)
    categories = {
        str(name): Category(
            int(in_gold[c].sum()),
            int(in_system[c].sum()),
            int((in_gold[c] - found[c]).sum()),
            proportion(right[c], in_system[c]),
            proportion(found[c], in_gold[c]),
            _f1(found[c], in_gold[c], right[c], in_system[c]),
        )
        for c, name in enumerate(names)
        if in_gold[c].any() or in_system[c].any()
    }
    if not is_ordered:
        categories = dict(sorted(categories.items(), key=lambda item: (-item[1].gold, item[0])))
    return Breakdown(measure, categories, is_ordered)


def by_length(measure: str, lengths: Array, gold: Items, system: Items) -> Breakdown:
    """The same items, by the number of words in their sentence."""
    names = ["1-10", "11-20", "21-30", "31-40", "41-50", "51+"]
    bins = np.clip((lengths - 1) // 10, 0, len(names) - 1).astype(np.int8)
    gold, system = (side._replace(category=bins[side.sentence]) for side in (gold, system))
    return break_down(measure, names, gold, system, len(lengths), is_ordered=True)


def commonest_confusions(names: Sequence[Any], gold: Array, system: Array) -> list[Confusion]:
    differ = gold != system
    cells = gold[differ].astype(np.int64) * len(names) + system[differ]
    cells, times = np.unique(cells, return_counts=True)
    confusions = [
        Confusion(str(names[cell // len(names)]), str(names[cell % len(names)]), count)
        for cell, count in zip(cells.tolist(), times.tolist(), strict=True)
    ]
    return sorted(confusions, key=lambda one: (-one.times, one))[:_MOST_CONFUSIONS]


class ItemError(ValueError):
    """A sentence cannot be scored. Its place is kept, so that a file's line can be named."""

    def __init__(self, side: str, sentence: int, position: int, cause: str) -> None:
        super().__init__(side, sentence, position, cause)
        self.side, self.sentence, self.position, self.cause = side, sentence, position, cause

    def __str__(self) -> str:
        return f"{self.side}[{self.sentence}][{self.position}]: {self.cause}"


def as_list(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes | set | dict) or not hasattr(values, "__iter__"):
        raise TypeError(f"{name} is a {type(values).__name__}; expected a list or an array")
    return list(values.tolist() if hasattr(values, "tolist") else values)


def is_flat(values: list[Any]) -> bool:
    return bool(values) and (isinstance(values[0], str) or not hasattr(values[0], "__iter__"))


def as_sentences(name: str, values: Any, like: list[list[Any]] | None = None) -> list[list[Any]]:
    """A list of lists, shaped `like` the gold one. A flat list is one sentence."""
    values = as_list(name, values)
    rows = [values] if is_flat(values) else [as_list(f"a row of {name}", row) for row in values]
    if like is not None:
        same_count(like, rows, name)
        for index, (row, expected) in enumerate(zip(rows, like, strict=True)):
            if len(row) != len(expected):
                raise ValueError(f"{name}[{index}] has {len(row)} items; gold has {len(expected)}")
    return rows


def same_count(gold: Sequence[Any], system: Sequence[Any], name: str = "system") -> None:
    if len(gold) != len(system):
        raise ValueError(f"{name} has {len(system)} sentences; gold has {len(gold)}")
    if not gold:
        raise ValueError("there are no sentences to score")


def sentence_of_each(lengths: Array) -> Array:
    return np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
