"""Lemmas as tags. A tag is the rule that makes a word's lemma, so it carries over to new words.

A rule reads `case|cut|added|cut|added`: keep the case or lower it, and then change the front and
the back. These rules are part of the model file's format.
"""

import functools
import re
import unicodedata
from collections import Counter
from difflib import SequenceMatcher
from itertools import chain

from arcwise._core import tagger as core

RULE = re.compile(r"(keep|lower)\|([0-9]{1,6})\|([^|]*)\|([0-9]{1,6})\|(.*)|=(.+)", re.DOTALL)
_UNCHANGED = "keep|0||0|"


def _rule(word: str, lemma: str) -> str:
    word, lemma = (unicodedata.normalize("NFC", text) for text in (word, lemma))
    case = "lower" if lemma == lemma.lower() else "keep"
    word = word.lower() if case == "lower" else word
    front, start, size = SequenceMatcher(None, word, lemma, autojunk=False).find_longest_match()
    if size == 0 or "|" in lemma[:start]:
        return f"={lemma}"
    return f"{case}|{front}|{lemma[:start]}|{len(word) - front - size}|{lemma[start + size :]}"


def to_rules(words: list[list[str]], lemmas: list[list[str]]) -> list[list[str]]:
    """Past the limit on tags, the rarest rules give way to leaving the word as it is."""
    rule = functools.cache(_rule)
    rules = [list(map(rule, *pair)) for pair in zip(words, lemmas, strict=True)]
    kept = dict(Counter(chain.from_iterable(rules)).most_common(core.MAX_TAGS - 1))
    return [[name if name in kept else _UNCHANGED for name in row] for row in rules]


def apply_rule(word: str, rule: str) -> str:
    if not (parts := RULE.fullmatch(rule)):
        raise ValueError(f"{rule!r} is not a rule for a lemma")
    case, front, before, back, after, whole = parts.groups()
    if whole:
        return whole
    stem = unicodedata.normalize("NFC", word)
    stem = stem.lower() if case == "lower" else stem
    if int(front) + int(back) >= len(stem):
        return word
    return before + stem[int(front) : len(stem) - int(back)] + after
