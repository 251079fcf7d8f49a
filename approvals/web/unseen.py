"""Showing text so that nothing in it is hidden from whoever signs it."""

import re
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from workflows.templatetags.ui import pretty

# Characters that draw nothing, or that reorder the text around them.
UNSEEN = re.compile(
    "[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff\U000e0000-\U000e007f]"
)


def reveal(value: Any) -> SafeString:
    text = escape(pretty(value))
    return mark_safe(UNSEEN.sub(lambda found: f"<mark>U+{ord(found[0]):04X}</mark>", text))
