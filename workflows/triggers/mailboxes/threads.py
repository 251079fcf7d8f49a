"""A reply rests on its message being the last in its thread. That is evidence, so it is read again before sending."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.db.models.functions import Lower

from workflows.definitions.evidence import Evidence
from workflows.sources.text import shorten
from workflows.support import clock
from workflows.support.people import User
from workflows.triggers.mailboxes import checks
from workflows.triggers.models import Arrival

TOOL = "mail_thread"
# A burst of replies shares one look into the mailbox.
FRESH, LOOK_SECONDS = timedelta(seconds=5), 10
MOST_SHOWN = 20


def newer_than(arrival: Arrival) -> QuerySet[Arrival]:
    same = Arrival.objects.filter(trigger=arrival.trigger_id, thread=arrival.thread, pk__gt=arrival.pk)
    # Strangers who each answer one newsletter share its thread, and have nothing to do with each other.
    given = arrival.plain_input
    people = [each.lower() for each in [arrival.sender, given["reply_to"], *given["to"], *given["cc"]]]
    follows = Q(input_json__contains=arrival.message_id) if arrival.message_id else Q(pk__in=[])
    same = same.alias(who=Lower("sender")).filter(Q(who__in=people) | follows)
    return same.exclude(thread="").exclude(outcome=Arrival.Outcome.BOUNCED).order_by("pk")


def nothing_newer(arrival: Arrival) -> Evidence:
    """What the draft takes for granted, even if a newer message is here already: its run knows of no other."""
    return Evidence(tool=TOOL, params=[arrival.pk, arrival.message_id], result={"hits": []})


def reread(user: User, earlier: Evidence) -> Evidence:
    pk, message_id = earlier.params
    # An admin may have run someone else's again.
    theirs = {} if user.reads_everything else {"run__requester": user}
    arrival = Arrival.objects.filter(pk=pk, message_id=message_id, **theirs).first()
    if arrival is None:
        return earlier
    if (trigger := arrival.trigger) and clock.now() - (trigger.checked_at or trigger.created_at) > FRESH:
        checks.check(trigger, LOOK_SECONDS)
    newest = list(newer_than(arrival).reverse()[:MOST_SHOWN])[::-1]
    hits = [
        {"source": f"{each.sender} · {each.subject}", "text": shorten(each.plain_input.get("text", ""), 2000)}
        for each in newest
    ]
    return earlier.model_copy(update={"result": {"hits": hits}, "at": clock.now()}) if hits else earlier
