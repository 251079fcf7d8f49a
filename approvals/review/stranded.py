"""Actions that nobody who is here can approve. The admins are told, at most once a day, and their inbox lists them."""

from django.conf import settings
from django.db import transaction
from django.db.models import Min, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals.models import Action, Switches
from approvals.policy.authority import Authority
from approvals.statuses import Status
from workflows.notices.sender import notify
from workflows.support import clock
from workflows.support.people import admins, speaking_as

# Actions that agree in all of these have the same approvers, so the oldest of them answers for the rest.
ALIKE = ("kind", "workflow", "requester", "group", "fallback_group", "escalated", "revision")
MOST = 200


def look() -> None:
    pending = Action.objects.filter(status=Status.PENDING_APPROVAL)
    oldest = pending.order_by().values(*ALIKE).annotate(oldest=Min("pk")).order_by("oldest")
    asked = pending.filter(pk__in=[row["oldest"] for row in oldest[:MOST]]).select_related("requester").order_by("pk")
    found, before = [action.pk for action in asked if Authority(action).lacks_people()], Switches.read().stranded
    if found == before:
        return
    with transaction.atomic():
        switches = Switches.locked()
        new, switches.stranded = set(found) - set(switches.stranded), found
        switches.save(update_fields=["stranded"])
        for admin in admins() if new else []:
            with speaking_as(admin):
                subject = _("Nobody who is here can approve some actions.")
                link = settings.COUNTERSIGN_URL + reverse("inbox")
                notify(admin, subject, link, key=f"stranded:{admin.pk}:{clock.now():%F}")


def listed(switches: Switches) -> QuerySet[Action]:
    return Action.objects.filter(pk__in=switches.stranded, status=Status.PENDING_APPROVAL).order_by("pk")
