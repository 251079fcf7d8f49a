"""Bringing open actions into line when the policy, or a person's account, changes.

Each row holds a copy of what the policy makes of it: who is asked, its marks, and its timers. Decisions never read the
copy, so until a row's turn comes it can only be misplaced or mistimed.
"""

import logging
import time
from functools import cache
from typing import Any

from django.db import transaction
from django.utils.translation import gettext_noop

from approvals import gate
from approvals.guards import is_overdue
from approvals.models import Action, Switches, locked
from approvals.notices import announcements
from approvals.policy.authority import Authority
from approvals.policy.terms import Rulebook
from approvals.proposals import drafts
from approvals.reasons import Reason
from approvals.statuses import OPEN, Status
from approvals.transitions import move, save
from workflows.support import clock

log = logging.getLogger(__name__)

# Whoever made the change, and the sweep's other passes, wait no longer than this at a time.
SLICE_SECONDS = 0.5
ENOUGH = Reason(gettext_noop("The approvals that it already had are enough under the policy as it is now."))


def refile_the_oldest(**_signal: Any) -> None:
    """For whoever made the change. The sweep then does them all, which also covers a crash."""
    _refile_some(after=0)


def refile_if_booked() -> None:
    for booked in Switches.objects.filter(refile_at__lte=clock.now()):
        reached = _refile_some(booked.refiled_to)
        with transaction.atomic():
            progress = {"refile_at": None} if reached is None else {"refiled_to": reached}
            Switches.objects.filter(refile_at=booked.refile_at).update(**progress)


def _refile_some(after: int) -> int | None:
    """Returns the id that it reached, or None at the end."""
    rulebook, until = cache(Rulebook), time.monotonic() + SLICE_SECONDS
    while batch := list(Action.objects.filter(status__in=OPEN, pk__gt=after).order_by("pk")[:100]):
        for action in batch:
            try:
                authority, wanted = _judge(action, rulebook(action.kind))
                if wanted or _is_complete(authority) or _to_give_again(authority):
                    _refile(action)
            except Exception:
                log.exception("Could not apply the policy to action %s", action.public_id)
            after = action.pk
            if time.monotonic() > until:
                return after
    return None


def _judge(action: Action, rulebook: Rulebook) -> tuple[Authority, dict[str, Any]]:
    """The rights over it, and those of its columns that should change."""
    draft = drafts.draft_of(action.current)
    terms = rulebook.terms(action.workflow, draft)
    authority, wanted = Authority(action, terms), {**terms.filing, **drafts.marks(draft)}
    if action.status == Status.PENDING_APPROVAL:
        # Another fallback group gets its turn, and is told, like the first.
        action.escalated &= action.fallback_group_id == terms.policy.fallback_group_id
        wanted |= terms.timers(action)
        if not action.remind_at and wanted["remind_at"] <= clock.now():
            del wanted["remind_at"]
    elif action.status == Status.APPROVED and (approved_at := authority.approved_at()):
        wanted["deadline"] = approved_at + terms.policy.good_for
    return authority, {name: value for name, value in wanted.items() if getattr(action, name) != value}


def _is_complete(authority: Authority) -> bool:
    action = authority.action
    may_go = action.current.is_intact and not is_overdue(action) and not gate.policy_objection(authority.terms)
    return action.status == Status.PENDING_APPROVAL and may_go and bool(authority.approved_at())


def _to_give_again(authority: Authority) -> list[int]:
    return authority.to_give_again() if authority.action.status == Status.PENDING_APPROVAL else []


def _refile(found: Action) -> None:
    with locked(found) as action:
        if not action.is_open:
            return
        authority, wanted = _judge(action, Rulebook(action.kind))
        vars(action).update(wanted)
        save(action)
        lapsed = action.decisions.filter(pk__in=_to_give_again(authority)).update(void=True)
        if _is_complete(authority) and (approved_at := authority.approved_at()):
            if approved_at + authority.terms.policy.good_for > clock.now():
                move(action, Status.APPROVED, reason=ENOUGH, authority=authority, completed_by_policy=True)
                return
            authority.void_all_but([])
        elif action.status != Status.PENDING_APPROVAL or not (lapsed or "group_id" in wanted):
            return
        announcements.ask_reviewers(action, authority)
