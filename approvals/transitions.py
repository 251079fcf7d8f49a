"""Every legal move of an action, and the one function that makes one."""

# ruff: noqa: E501

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.utils.translation import gettext_noop

from approvals import guards as g
from approvals import permission_words, reasons
from approvals.audit.chain import expect_entry, record_on
from approvals.guards import Move
from approvals.models import Action, remainder
from approvals.notices import announcements
from approvals.policy.authority import Authority
from approvals.policy.terms import Terms
from approvals.proposals import facts
from approvals.reasons import Reason, refuse
from approvals.statuses import Status as S
from workflows.engine import waits
from workflows.runtime import heartbeat
from workflows.runtime.jobs import JOBS
from workflows.support import clock, prepared
from workflows.support.people import User
from workflows.support.refusals import Conflict

Hook = Callable[[Move], None]
SEND_JOB, BATCH_JOB = "action", "batch"
# These say that nothing was sent, so an action that is partly sent completes instead.
UNSENT = (S.PENDING_APPROVAL, S.EXPIRED, S.CANCELLED, S.FAILED)
_FIXED = (
    "id",
    "public_id",
    "kind",
    "requester",
    "workflow",
    "step",
    "run",
    "idempotency_key",
    "round",
    "created_at",
    "batch",
)
_CHANGING = [field.attname for field in Action._meta.fields if field.name not in _FIXED]


@dataclass(frozen=True)
class Transition:
    source: S
    target: S
    by: Hook
    guards: Sequence[Hook] = ()
    then: Hook | None = None


def ask_people(move: Move) -> None:
    announcements.ask_reviewers(move.action, move.authority)


def wake_sender(move: Move) -> None:
    if move.action.due_at and move.action.due_at <= clock.now():
        JOBS[BATCH_JOB if move.action.batch_id else SEND_JOB].wake(move.action.pk)


def find_out(move: Move) -> None:
    """A look-up is due at once. A later time is that of a repeat, which may spare people the trouble."""
    if move.action.due_at and move.action.due_at <= clock.now():
        wake_sender(move)
        announcements.ask_to_settle(move.action, move.authority)


def wake_run(move: Move) -> None:
    if move.action.wait_id:
        waits.resolve_locked(move.action.wait_id, move.action.resolution)


T = Transition
TRANSITIONS = [
    T(S.DRAFT,               S.VALIDATED,           g.system),
    T(S.DRAFT,               S.FAILED,              g.system,             [g.has_reason],                              wake_run),
    T(S.VALIDATED,           S.PENDING_APPROVAL,    g.system,             [],                                          ask_people),
    T(S.VALIDATED,           S.APPROVED,            g.system,             [g.may_be_sent, g.fully_approved],           wake_sender),
    T(S.VALIDATED,           S.DRAFT_ONLY,          g.system,             [],                                          wake_run),
    T(S.PENDING_APPROVAL,    S.PENDING_APPROVAL,    g.editor,             [g.in_time, g.may_be_sent]),
    T(S.PENDING_APPROVAL,    S.APPROVED,            g.system_or_approver, [g.in_time, g.may_be_sent, g.fully_approved], wake_sender),
    T(S.PENDING_APPROVAL,    S.REJECTED,            g.reviewer,           [g.in_time, g.has_reason],                   wake_run),
    T(S.PENDING_APPROVAL,    S.SENT_BACK,           g.reviewer,           [g.in_time, g.has_reason, g.redrafts_left],  wake_run),
    T(S.PENDING_APPROVAL,    S.EXPIRED,             g.system,             [g.past_deadline],                           wake_run),
    T(S.PENDING_APPROVAL,    S.CANCELLED,           g.system_or_owner,    [],                                          wake_run),
    T(S.APPROVED,            S.EXECUTING,           g.performer,          [g.gate_is_open]),
    T(S.APPROVED,            S.PENDING_APPROVAL,    g.system,             [g.has_reason],                              ask_people),
    T(S.APPROVED,            S.EXPIRED,             g.system,             [g.past_deadline],                           wake_run),
    T(S.APPROVED,            S.CANCELLED,           g.system_or_owner,    [],                                          wake_run),
    T(S.APPROVED,            S.COMPLETED,           g.system,             [g.partly_sent],                             wake_run),
    T(S.EXECUTING,           S.COMPLETED,           g.performer,          [],                                          wake_run),
    T(S.EXECUTING,           S.FAILED,              g.performer,          [g.has_reason],                              wake_run),
    T(S.EXECUTING,           S.APPROVED,            g.system,             [g.has_reason],                              wake_sender),
    T(S.EXECUTING,           S.OUTCOME_UNKNOWN,     g.system,             [g.has_reason],                              find_out),
    T(S.OUTCOME_UNKNOWN,     S.EXECUTING,           g.system,             [g.safe_to_repeat, g.gate_is_open]),
    T(S.OUTCOME_UNKNOWN,     S.COMPLETED,           g.system_or_reviewer, [g.has_reason],                              wake_run),
    T(S.OUTCOME_UNKNOWN,     S.FAILED,              g.system_or_reviewer, [g.has_reason],                              wake_run),
    T(S.OUTCOME_UNKNOWN,     S.APPROVED,            g.system_or_approver, [g.has_reason, g.still_wanted],              wake_sender),
    T(S.FAILED,              S.APPROVED,            g.approver,           [g.was_approved, g.still_wanted, g.may_be_sent], wake_sender),
    T(S.COMPLETED,           S.COMPENSATING,        g.system),
    T(S.COMPENSATING,        S.COMPENSATED,         g.system),
    T(S.COMPENSATING,        S.COMPENSATION_FAILED, g.system,             [g.has_reason]),
    T(S.COMPENSATION_FAILED, S.COMPENSATING,        g.system),
]  # fmt: skip
_TABLE = {(str(transition.source), str(transition.target)): transition for transition in TRANSITIONS}


def move(
    action: Action,
    target: S,
    actor: User | None = None,
    reason: str = "",
    *,
    authority: Authority | None = None,
    new_terms: Terms | None = None,
    rule: str = "",
    fresh_facts: facts.Grounds | None = None,
    retry_in: float = 0,
    lease: timedelta | None = None,
    **detail: Any,
) -> None:
    """Apply a transition to a locked action and audit it, in the caller's transaction, which a refusal must undo."""
    transition = _TABLE.get((str(action.status), str(target)))
    if not transition:
        why = gettext_noop("An action cannot go from “%(source)s” to “%(target)s”.")
        raise refuse(Conflict, Reason(why, source=action.status, target=target))
    reason = permission_words.reworded(reason) if action.is_left_to_proposer else reason
    authority = authority or Authority(action)
    terms = new_terms or authority.terms
    made = Move(action, authority, terms, actor, reason, fresh_facts)
    for guard in [transition.by, *transition.guards]:
        guard(made)
    if target in UNSENT and (instead := _TABLE.get((str(action.status), str(S.COMPLETED)))):  # noqa: SIM102
        if missed := remainder.give_up(action):
            transition, target = instead, S.COMPLETED
            reason = Reason(gettext_noop("Sent, but not to %(missed)s."), missed=", ".join(missed))

    if transition.source != target:
        _set_timers(made, target, retry_in, lease)
        action.status, action.why = target, reasons.to_stored(reason)
    vars(action).update(terms.filing)
    expect_entry()
    save(action)
    if actor and (target == S.APPROVED or detail.get("approves")) and action.requester_has_left:
        detail["requester_has_left"] = True
    if actor and target != S.CANCELLED and (away := authority.stood_for(actor)):
        detail["stood_for"] = away.username
    record_on(action, actor, f"action.{target}", status=str(target), reason=reason, rule=rule or terms.name, **detail)
    if transition.then:
        transition.then(made)


def save(action: Action) -> None:
    """Write the row, unless it has changed since it was read."""
    seen = {"id": action.pk, "revision": action.revision}
    action.revision, action.changed_at = action.revision + 1, clock.now()
    if not prepared.update(Action, seen, **{name: getattr(action, name) for name in _CHANGING}):
        raise refuse(Conflict, Reason(gettext_noop("Someone else changed this action just now. Look at it again.")))


def _set_timers(move: Move, target: S, retry_in: float, lease: timedelta | None) -> None:
    action, policy, now = move.action, move.terms.policy, clock.now()
    action.deadline = action.remind_at = action.fallback_at = action.due_at = None
    if target == S.EXECUTING:
        action.tries, action.lease_until = action.tries + 1, now + lease if lease else heartbeat.lease_until()
    else:
        action.end_lease()
    if target == S.PENDING_APPROVAL:
        action.was_put_to_people, action.tries, action.asked_at = True, 0, now
        vars(action).update(move.terms.timers(action))
    elif target == S.APPROVED:
        action.deadline = (move.authority.approved_at() or now) + policy.good_for
        action.send_in(timedelta(seconds=retry_in))
    elif target == S.OUTCOME_UNKNOWN:
        # A form that settled an earlier unknown outcome must not settle this one.
        action.version, action.tries, action.due_at = action.version + 1, 0, now + timedelta(seconds=retry_in)
        action.was_put_to_people = True
