"""The engine's own keys in a run's state, and a value's stored form."""

from typing import Any

from django.utils.translation import gettext as _

from workflows.support import codec
from workflows.support.errors import PermanentError

MAX_VALUE_BYTES = 5_000_000
INPUT, RESULT, ITEM, ACTION = "$input", "$result", "$item", "$action:"
# Begins the keys of a step's own bookkeeping, which pages leave out.
UNSHOWN = "$$"
# Before a key: its value is an answer that one foreach item asked for, and is that item's alone.
ASKED = "$$asked:"
# Before a branch's id: the steps that it is to pass over, having gone back.
KEPT = "$$kept:"


def shown_key(key: str) -> str:
    return key.removeprefix("$")


def encode(key: str, value: Any) -> str:
    """A value's stored form, or a failure that names its key."""
    try:
        text = codec.dumps(value)
    except codec.Unstorable as error:
        message = _("The value of “%(key)s” can't be stored. %(cause)s")
        raise PermanentError(message % {"key": shown_key(key), "cause": error}) from None
    if len(text) > MAX_VALUE_BYTES // 4 and len(text.encode()) > MAX_VALUE_BYTES:
        message = _("The value of “%(key)s” is larger than %(limit)d MB. Keep it elsewhere and store its address.")
        raise PermanentError(message % {"key": shown_key(key), "limit": MAX_VALUE_BYTES // 1_000_000})
    return text


def decode(key: str, text: str) -> Any:
    try:
        return codec.loads(text)
    except (ImportError, AttributeError, KeyError, TypeError, ValueError) as error:
        message = _("The value of “%(key)s” can't be read back, because its class has moved or changed: %(cause)s")
        raise PermanentError(message % {"key": shown_key(key), "cause": error}) from None
