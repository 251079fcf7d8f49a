"""Numbers, lists and other people's words, as the shipped workflows write them."""

import re
from decimal import Decimal

from django.utils.translation import ngettext

# Whatever would make a line of someone's text into a link, emphasis, a heading, a list or a table's cells.
MARKUP = re.compile(r"[\\`*\[\]<~|]|\b_|_\b|&(?=#?\w+;)|^[#>+=-]")
NUMBERED = re.compile(r"^(\d+)([.)])(?=\s|$)")


def number(value: Decimal | float | None) -> str:
    """To two decimal places or four significant digits, whichever says more."""
    if value is None:
        return "–"
    exact = Decimal(str(value))
    return f"{exact:,.{max(2, 3 - exact.adjusted())}f}".rstrip("0").rstrip(".")


def in_full(value: Decimal | float) -> str:
    """Every digit, and never an exponent."""
    return f"{Decimal(str(value)):f}"


def as_percent(share: float) -> str:
    return f"{number(Decimal(str(share)) * 100)}%"


def shortened(lines: list[str], most: int) -> list[str]:
    more = len(lines) - most
    if more <= 0:
        return lines
    return [*lines[:most], ngettext("…and %(count)d more", "…and %(count)d more", more) % {"count": more}]


def as_text(text: str) -> str:
    """Markdown that reads as exactly this text."""
    return NUMBERED.sub(r"\1\\\2", MARKUP.sub(r"\\\g<0>", " ".join(text.split())))


def bullets(lines: list[str]) -> str:
    return "\n".join(f"- {as_text(line)}" for line in lines)
