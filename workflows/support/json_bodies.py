"""Request bodies: JSON as the standard has it, which is stricter than Python's."""

import json
from typing import Any

from django.utils.translation import gettext as _

from workflows.support.refusals import Invalid

DEEPEST = 100


def read_object(data: bytes) -> dict[str, Any]:
    try:
        body = json.loads(data)
        # Refuses NaN, infinities and lone surrogates, none of which could be stored or sent back.
        json.dumps(body, allow_nan=False, ensure_ascii=False).encode()
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise Invalid(_("The body is not valid JSON: %(why)s") % {"why": error}) from error
    if not isinstance(body, dict):
        raise Invalid(_("The body must be a JSON object."))
    level: list[Any] = [body]
    for _depth in range(DEEPEST):
        inside = (each for one in level for each in (one.values() if isinstance(one, dict) else one))
        if not (level := [each for each in inside if isinstance(each, dict | list)]):
            return body
    raise _too_deep()


def _too_deep() -> Invalid:
    return Invalid(_("The body is nested more than %(most)d levels deep.") % {"most": DEEPEST})
