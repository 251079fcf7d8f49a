"""When a person hears of actions. Word is held, and then goes as it is or, if more has gathered, as one digest."""

from collections import Counter
from datetime import datetime, time, timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.models import Action
from approvals.models.policies import kind_label, workflow_label
from workflows.notices import sender
from workflows.notices.models import Notice
from workflows.support import clock, prepared
from workflows.support.ids import new_public_id
from workflows.support.people import Notices, User, speaking_as

Status = Notice.Status
# For someone who wants to hear at once: so many go singly in a minute, and the rest when a burst pauses or has lasted.
SINGLY, MINUTE, PAUSE = 2, timedelta(minutes=1), timedelta(seconds=3)
MORNING = time(8)
MOST_LINES, MOST_HELD = 30, 5_000


def hold(user: User, subject: str, body: str, key: str, *, actions: list[int] = [], batches: list[int] = []) -> None:  # noqa: B006
    """With `actions` or `batches`, it asks for a decision, and is dropped once none of them waits for this person."""
    if user.notice_times != Notices.NEVER:
        sender.queue(user, subject, body, key=key, held_about={"actions": actions, "batches": batches})


def still_waiting(user: User, about: dict[str, Any]) -> QuerySet[Action]:
    waiting = Action.objects.waiting_for(user).order_by()
    # Not one query with OR, for which neither index would do.
    return waiting.filter(batch__in=about["batches"]) if about["batches"] else waiting.filter(pk__in=about["actions"])


def is_wanted(notice: Notice) -> bool:
    """Asked just before a notice is sent, on every try. A digest that now has only outcomes to tell is cut to them."""
    about = notice.about or {}
    parts = [{"actions": [], "batches": [], name: about[name]} for name in ("actions", "batches") if about.get(name)]
    if not parts or any(still_waiting(notice.user, each).exists() for each in parts):
        return True
    if outcomes := about.get("outcomes", 0):
        notice.subject, notice.body = _outcomes(outcomes), notice.body.split(reverse("inbox") + "\n\n", 1)[-1]
    return bool(outcomes)


def release() -> None:
    people = [pk for (pk,) in _people_with_held()]
    for user in get_user_model().objects.filter(pk__in=people) if people else []:
        if _is_time(user):
            with speaking_as(user):
                _release(user)


@prepared.query
def _people_with_held() -> QuerySet[Notice, tuple[int]]:
    return Notice.objects.filter(status=Status.HELD).values_list("user").distinct()


def _held(user: User) -> QuerySet[Notice]:
    return Notice.objects.filter(status=Status.HELD, user=user).order_by("pk")


def _is_time(user: User) -> bool:
    times, now = _held(user).values_list("created_at", flat=True), clock.now()
    if not (oldest := times.first()):
        return False
    if user.notice_times == Notices.HOURLY:
        return now >= oldest.astimezone(user.zone).replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
    if user.notice_times == Notices.DAILY:
        mornings = (
            datetime.combine(oldest.astimezone(user.zone).date() + timedelta(days), MORNING, user.zone)
            for days in (0, 1)
        )
        return now >= next(each for each in mornings if each > oldest)
    return _room(user) > 0 or now - (times.last() or now) >= PAUSE or now - oldest >= MINUTE


def _room(user: User) -> int:
    """How many more may go singly."""
    lately = Notice.objects.filter(user=user, released_at__gt=clock.now() - MINUTE)
    return SINGLY - lately.count() if user.notice_times == Notices.AT_ONCE else 0


@transaction.atomic
def _release(user: User) -> None:
    held = list(_held(user).select_for_update().only("subject", "body", "about")[:MOST_HELD])
    about = {name: sorted({pk for each in held for pk in each.about[name]}) for name in ("actions", "batches")}
    columns = ("pk", "batch", "kind", "workflow")
    waiting = {
        row
        for name in about
        if about[name]
        for row in still_waiting(user, {"actions": [], "batches": [], name: about[name]}).values_list(*columns)
    }
    open_ones = {"actions": {row[0] for row in waiting}, "batches": {row[1] for row in waiting}}
    news = [each for each in held if not any(each.about.values())]
    asking = [each for each in held if any(open_ones[name].intersection(each.about[name]) for name in about)]
    asking = list({str(each.about): each for each in asking}.values())  # Only the latest word on each.
    wanted = [] if user.notice_times == Notices.NEVER else sorted([*asking, *news], key=lambda each: each.pk)

    _held(user).filter(pk__lte=held[-1].pk if held else 0, pk__in=[each.pk for each in held]).update(
        status=Status.DROPPED
    )
    # A batch's own subject has the count of when it was written, which may be hours ago.
    is_dated = user.notice_times != Notices.AT_ONCE and any(each.about["batches"] for each in wanted)
    if is_dated or len(wanted) > max(_room(user), 1):
        subject, body = _digest(Counter((kind, workflow) for *_ids, kind, workflow in waiting), news)
        wanted = [sender.queue(user, subject, body, key=new_public_id(), held_about=about | {"outcomes": len(news)})]
    Notice.objects.filter(pk__in=[each.pk for each in wanted]).update(status=Status.PENDING, released_at=clock.now())


def what_waits(counts: Counter[tuple[str, str]]) -> tuple[str, list[str]]:
    """A subject, and a line for each kind in each workflow."""
    lines = [f"{count} × {kind_label(kind)} ({workflow_label(flow)})" for (kind, flow), count in counts.most_common()]
    words = ngettext("%(n)d action waits for you: %(what)s", "%(n)d actions wait for you: %(what)s", counts.total())
    return words % {"n": counts.total(), "what": ", ".join(lines[:2]) + ("…" if len(lines) > 2 else "")}, lines


def _outcomes(count: int) -> str:
    words = ngettext("%(n)d outcome of what you asked for", "%(n)d outcomes of what you asked for", count)
    return words % {"n": count}


def _digest(waiting: Counter[tuple[str, str]], news: list[Notice]) -> tuple[str, str]:
    inbox, subject, blocks = settings.COUNTERSIGN_URL + reverse("inbox"), _outcomes(len(news)), []
    if waiting:
        subject, lines = what_waits(waiting)
        blocks += ["\n".join(lines[:MOST_LINES]), inbox]
    blocks += [f"{each.subject}\n{each.body}".replace("\n\n", "\n") for each in news[:MOST_LINES]]
    if len(news) > MOST_LINES:
        blocks.append(_("There are %(n)d more: %(link)s") % {"n": len(news) - MOST_LINES, "link": f"{inbox}?tab=mine"})
    return subject, "\n\n".join(blocks)
