"""A batch is announced once it has settled, and summed up for its requester once it has ended."""

from collections import Counter
from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import Case, F, Min, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from approvals.models import Action, Batch, Switches
from approvals.notices import chat, digests
from approvals.statuses import OPEN, Status
from workflows.engine.ancestry import forks_in
from workflows.models import Attempt, Branch
from workflows.support import clock, prepared
from workflows.support.people import Role, User, speaking_as

# Reviewers hear of a batch that is still being drafted, or sent, after this long.
LONGEST_WAIT = timedelta(minutes=10)
MOST_NAMED = 50


def book(action: Action, occasion: str) -> None:
    """The request outranks a reminder that is booked with it.

    The row is written even if it is booked already. Otherwise an announcement made before this transaction commits
    would clear the booking without having seen this action.
    """
    standing = Case(When(ask_at=None, then=Value(occasion)), default=F("occasion"))
    Batch.objects.filter(pk=action.batch_id or 0).update(
        ask_at=Coalesce("ask_at", Value(clock.now())), occasion=occasion if occasion == "request" else standing
    )


def book_summaries(batch_ids: set[int]) -> None:
    for batch_id in batch_ids:
        with transaction.atomic():
            prepared.write(Batch, {"id": batch_id}, owes_summary=True)


def tell() -> None:
    for batch in _to_announce():
        if not _is_moving(batch) or clock.now() - (batch.ask_at or clock.now()) > LONGEST_WAIT:
            _announce(batch.pk)
    for batch in _to_sum_up():
        if not batch.actions.filter(status__in=OPEN).exists():
            _sum_up(batch)


@prepared.query
def _to_announce() -> QuerySet[Batch]:
    return Batch.objects.filter(ask_at__isnull=False)


@prepared.query
def _to_sum_up() -> QuerySet[Batch]:
    return Batch.objects.filter(owes_summary=True).exclude(fork__status=Attempt.Status.WAITING)


def _is_moving(batch: Batch) -> bool:
    """Whether more of it may be about to need people."""
    prefix = f"{batch.fork.branch.lineage}{batch.fork_id}." if batch.fork else "-"
    working = Branch.objects.filter(run=batch.run_id or 0, status__in=[Branch.Status.READY, Branch.Status.RUNNING])
    sending = batch.actions.filter(status=Status.APPROVED, due_at__lte=clock.now())
    return working.filter(lineage__startswith=prefix).exists() or (sending.exists() and not Switches.read().paused)


@transaction.atomic
def _announce(batch_id: int) -> None:
    for batch in Batch.objects.select_for_update(no_key=True).filter(pk=batch_id, ask_at__isnull=False):
        now, link = clock.now(), settings.COUNTERSIGN_URL + batch.get_absolute_url()
        likely = Q(role__in=[Role.REVIEWER, Role.ADMIN]) | Q(pk=batch.requester_id)
        for user in get_user_model().objects.filter(likely, is_active=True):
            waiting = Action.objects.waiting_for(user).filter(batch=batch).order_by()
            if _is_news(batch, str(user.pk), waiting.aggregate(at=Min("changed_at"))["at"]):
                with speaking_as(user):
                    subject = _subject(batch, Counter(waiting.values_list("kind", "workflow")))
                    body = _("%(requester)s asked for them. They are on one page:") % {"requester": batch.requester}
                digests.hold(user, subject, f"{body}\n\n{link}", f"batch:{batch.public_id}:{now}", batches=[batch.pk])
        waiting = batch.actions.filter(status__in=[Status.PENDING_APPROVAL, Status.OUTCOME_UNKNOWN])
        if _is_news(batch, "chat", waiting.aggregate(at=Min("changed_at"))["at"]):
            with speaking_as(batch.requester):
                subject = _subject(batch, Counter(waiting.values_list("kind", "workflow")))
                chat.post(waiting.earliest("pk"), batch.occasion, subject, link)
        batch.ask_at = None
        batch.save(update_fields=["ask_at", "told"])


def _is_news(batch: Batch, who: str, oldest_waiting: datetime | None) -> bool:
    """Someone who still has some of it to decide, from when they were told, needs no second word. Notes the telling."""
    key = f"{batch.occasion} {who}"
    told = batch.told.get(key)
    if not oldest_waiting or (told and (batch.occasion != "request" or oldest_waiting <= datetime.fromisoformat(told))):
        return False
    batch.told[key] = clock.now().isoformat()
    return True


def _subject(batch: Batch, counts: Counter[tuple[str, str]]) -> str:
    subject = digests.what_waits(counts)[0]
    return _("Reminder: %(subject)s") % {"subject": subject} if batch.occasion == "reminder" else subject


@transaction.atomic
def _sum_up(batch: Batch) -> None:
    if not Batch.objects.filter(pk=batch.pk, owes_summary=True).update(owes_summary=False):
        return
    requester: User = batch.requester
    ended = batch.actions.exclude(status=Status.SENT_BACK)
    with speaking_as(requester):
        undrafted = _undrafted(batch)
        counts = Counter([*ended.values_list("status", flat=True), *[Status.FAILED.value] * len(undrafted)])
        tally = ", ".join(f"{Status(status).label}: {count}" for status, count in counts.most_common())
        others = list(ended.exclude(status__in=[Status.COMPLETED, Status.DRAFT_ONLY]).order_by("pk")[: MOST_NAMED + 1])
        partly = [
            each
            for each in ended.filter(status=Status.COMPLETED).only("label", "why", "status", "kind")
            if "missed" in each.why.get("values", {})
        ]
        lines = [
            f"- {each.label or each.kind_label} ({each.get_status_display()}): {each.reason}"
            for each in [*others, *partly]
        ] + undrafted
        subject = _("%(workflow)s has ended. %(tally)s") % {"workflow": batch.workflow_label, "tally": tally}
    named = "\n".join([*lines[:MOST_NAMED], *["…"] * (len(lines) > MOST_NAMED)])
    body = "\n\n".join(filter(None, [named, settings.COUNTERSIGN_URL + batch.get_absolute_url()]))
    digests.hold(requester, subject, body, f"summary:{batch.public_id}:{sorted(counts.items())}")


def _undrafted(batch: Batch) -> list[str]:
    """A line for each item that failed before it had any action, and that the batch's page therefore lacks."""
    failed = list(Branch.objects.filter(fork=batch.fork_id or 0, status=Branch.Status.FAILED).order_by("index"))
    if not (failed and batch.run):
        return []
    lineages = batch.actions.values_list("wait__attempt__branch__lineage", flat=True)
    drafted = {place for lineage in lineages for place in forks_in(lineage or "")}
    lines = []
    for item in (each for each in failed if (each.fork_id, each.index) not in drafted):
        name = item.label or _("Item %(number)d") % {"number": item.index + 1}
        lines.append(f"- {name} ({Status.FAILED.label})" + ("" if batch.run.is_private else f": {item.error}"))
    return lines
