"""Checks of a model's options. Each returns the value, or raises an error that names the option."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

_Value = TypeVar("_Value")


def one_of(name: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}; expected one of {', '.join(choices)}")
    return value


def real(name: str, value: Any, least: float, below: float = 1e12) -> float:
    complaint = f"{name} is {value!r}; expected a number from {least:g} up to {below:g}"
    if not isinstance(value, numbers.Real):
        raise TypeError(complaint)
    if not least <= float(value) < below:
        raise ValueError(complaint)
    return float(value)


def integer(name: str, value: Any, least: int, most: int = 2**63 - 1) -> int:
    complaint = f"{name} is {value!r}; expected an integer from {least} to {most}"
    if not isinstance(value, numbers.Integral):
        raise TypeError(complaint)
    if not least <= int(value) <= most:
        raise ValueError(complaint)
    return int(value)


def optional(check: Callable[..., _Value], name: str, value: Any, *bounds: float) -> _Value | None:
    return None if value is None else check(name, value, *bounds)
