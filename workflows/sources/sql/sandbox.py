"""Running users' SQL in a sandbox, and wording what went wrong."""

import json
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from workflows.sources import limits
from workflows.sources.sandbox import Pool
from workflows.sources.sql.process import answer
from workflows.support.refusals import Invalid

_queries = Pool(at_once=4)


class BadQuery(Invalid):
    """The SQL is wrong or not allowed. The message says why, well enough to rewrite it."""


class BadSyntax(BadQuery):
    pass


def ask(request: dict[str, Any], seconds: float) -> dict[str, Any]:
    try:
        reply = _queries.call(partial(answer, json.dumps(request)), 3 * limits.QUERY_MEMORY_BYTES, seconds)
    except TimeoutError:
        message = _("The query was stopped after %(seconds)s seconds. Filter or group it more.")
        raise TimeoutError(message % {"seconds": f"{seconds:g}"}) from None
    except MemoryError:
        message = _("The query needs more than %(size)s MB of memory. Filter or group it more.")
        raise BadQuery(message % {"size": limits.QUERY_MEMORY_BYTES // limits.MEGABYTE}) from None
    return _checked(json.loads(reply))


def _checked(reply: dict[str, Any]) -> dict[str, Any]:
    if "refused" in reply:
        raise BadQuery(_("Only one SELECT statement can be run. A PIVOT must list its values with IN."))
    if reply.get("error", "").startswith("Parser Error"):
        hint = _('A name that has spaces or is a word of SQL needs double quotation marks, like "order".')
        raise BadSyntax(_("The query failed: %(error)s") % {"error": reply["error"]} + f"\n{hint}")
    if "error" in reply:
        raise BadQuery(_("The query failed: %(error)s") % {"error": reply["error"]})
    return reply
