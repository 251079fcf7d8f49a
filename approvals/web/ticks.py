"""Actions that were ticked in a list, each with the version that its row showed."""

from django.contrib import messages
from django.utils.translation import gettext as _

from approvals.review.batches import MOST, Decided
from workflows.support.redaction import storable
from workflows.web.request import Request

MOST_NAMED = 20


def ticked(request: Request) -> list[tuple[str, int]]:
    pairs = (storable(value).partition(":") for value in request.POST.getlist("action")[:MOST])
    return list(
        {each: int(version) for each, _colon, version in pairs if version.isdecimal() and len(version) < 10}.items()
    )


def report_left(request: Request, decided: list[Decided]) -> None:
    left = [(each.action, each.refusal) for each in decided if each.action and each.refusal]
    for action, why in left[:MOST_NAMED]:
        messages.warning(
            request, _("“%(title)s” was left as it is. %(why)s") % {"title": action.label or action.title, "why": why}
        )
    if len(left) > MOST_NAMED:
        messages.warning(request, _("So were %(n)d more.") % {"n": len(left) - MOST_NAMED})
