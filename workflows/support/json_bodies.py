"""Request bodies: JSON as the standard has it, which is stricter than Python's."""

import json
from typing import Any

from django.utils.translation import gettext as _

from workflows.support.refusals import Invalid


def read_object(data: bytes) -> dict[str, Any]:
    try:
        body = json.loads(data)
        # Refuses NaN, infinities and lone surrogates, none of which could be stored or sent back.
        json.dumps(body, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise Invalid(_("The body is not valid JSON: %(why)s") % {"why": error}) from error
    if not isinstance(body, dict):
        raise Invalid(_("The body must be a JSON object."))
    return body
