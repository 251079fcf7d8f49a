"""Telling people. A notice never carries the payload, so nothing unapproved leaves, and its link only opens a page."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import Action
from approvals.notices import batch_notices, chat, digests
from approvals.policy.authority import Authority
from approvals.statuses import Status
from workflows.support.people import User, speaking_as

log = logging.getLogger(__name__)


def ask_reviewers(action: Action, authority: Authority, occasion: str = "request", but: User | None = None) -> None:
    if action.batch_id:
        batch_notices.book(action, occasion)
        return
    with _never_in_the_way(action):
        done = {decision.actor for decision in authority.counting()} | {but}
        people = [user for user in authority.possible_approvers() if user not in done and not user.is_away]
        _tell(action, people, occasion, partial(_request, action, occasion))


def ask_to_settle(action: Action, authority: Authority) -> None:
    if action.batch_id:
        batch_notices.book(action, "request")
        return
    with _never_in_the_way(action):
        people = list({*authority.possible_approvers(), action.requester})
        _tell(action, people, "outcome_unknown", lambda: [headline(action, Status(action.status)), action.reason])


@contextmanager
def _never_in_the_way(action: Action) -> Iterator[None]:
    has_begun = False
    try:
        with transaction.atomic():  # This sends the caller's waiting writes, whose errors are not ours to swallow.
            has_begun = True
            yield
    except Exception:
        if connection.needs_rollback or not has_begun:
            raise  # The caller's transaction is lost too. Django would roll it back without a word.
        log.exception("Could not queue a notice about action %s", action.public_id)


def _tell(action: Action, people: list[User], occasion: str, word: Callable[[], list[str]]) -> None:
    """`word` gives a subject and then the lines of the body, in the language that is active."""
    link = settings.COUNTERSIGN_URL + action.get_absolute_url()
    for user in people:
        with speaking_as(user):
            subject, *lines = word()
        body = "\n\n".join(filter(None, [*lines, link]))
        is_asked = occasion != "outcome_unknown" or user != action.requester
        key = f"action:{action.public_id}:{action.revision}:{occasion}"
        digests.hold(user, subject, body, key, actions=[action.pk] * is_asked)
    with speaking_as(action.requester):
        chat.post(action, occasion, " ".join(filter(None, word())), link)


def _request(action: Action, occasion: str) -> list[str]:
    subject = {
        "request": _("Approval needed: %(kind)s from %(requester)s."),
        "reminder": _("Reminder: %(kind)s from %(requester)s will soon expire."),
        "fallback": _("Still undecided: %(kind)s from %(requester)s."),
    }[occasion]
    about = _("Workflow: %(workflow)s. Risk: %(risk)s. It expires at %(deadline)s.") % {
        "workflow": action.workflow_label,
        "risk": action.get_risk_display(),
        "deadline": f"{timezone.localtime(action.deadline):%Y-%m-%d %H:%M} ({timezone.get_current_timezone_name()})",
    }
    return [subject % {"kind": action.kind_label, "requester": action.requester}, about, action.reason]


def headline(action: Action, status: Status) -> str:
    names = {"status": status.label, "kind": action.kind_label, "workflow": action.workflow_label}
    return _("%(status)s: %(kind)s (%(workflow)s).") % names
