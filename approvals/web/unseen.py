"""Showing text so that nothing in it is hidden from whoever signs it."""

import re
import unicodedata
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from workflows.templatetags.ui import pretty

# Characters that draw nothing, or that reorder the text around them.
UNSEEN = re.compile(
    "[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff\U000e0000-\U000e007f]"
)


# In a command or a file these matter too: every kind of space, joiner and filler, and a lone carriage return.
IN_CODE = re.compile("[^\t\n -~]")
FILLERS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def reveal_code(value: Any) -> SafeString:
    def shown(found: re.Match[str]) -> str:
        return _marked(found) if unicodedata.category(found[0])[0] in "CZ" or FILLERS.match(found[0]) else found[0]

    return mark_safe(IN_CODE.sub(shown, escape(pretty(value))))


def _marked(found: re.Match[str]) -> str:
    return f"<mark>U+{ord(found[0]):04X}</mark>"


def reveal(value: Any) -> SafeString:
    text = escape(pretty(value))
    return mark_safe(UNSEEN.sub(_marked, text))
