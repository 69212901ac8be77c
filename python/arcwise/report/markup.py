"""HTML and SVG elements in which every plain string is escaped."""

import html
import re
import unicodedata
from collections.abc import Iterable

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class Markup(str):
    """Text that is already markup."""


def printable(text: str) -> str:
    """Spells out characters that would steer a terminal, reorder a line or break XML."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def columns(text: str) -> int:
    """How many cells of a terminal the text fills."""
    if text.isascii():
        return len(text)
    visible = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in visible)


def joined(parts: Iterable[str]) -> Markup:
    return Markup("".join(p if isinstance(p, Markup) else html.escape(printable(p)) for p in parts))


def element(name: str, /, *children: str, **attributes: str | float | None) -> Markup:
    """`class_` gives the attribute `class`, and `font_size` gives `font-size`."""
    pairs = [
        f' {key.rstrip("_").replace("_", "-")}="{_value(value)}"'
        for key, value in attributes.items()
        if value is not None
    ]
    return Markup(f"<{name}{''.join(pairs)}>{joined(children)}</{name}>")


def _value(value: str | float) -> str:
    return html.escape(printable(value)) if isinstance(value, str) else f"{round(value, 1):.10g}"
