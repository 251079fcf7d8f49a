"""Who may trigger a transition, and what must hold. Each raises a refusal that says why not."""

from dataclasses import dataclass

from django.utils.translation import gettext_noop

from approvals import gate
from approvals.models import Action, Decision, Delivery
from approvals.policy.authority import Authority
from approvals.policy.terms import Terms
from approvals.proposals import drafts, facts
from approvals.reasons import Reason, refuse
from workflows.support import clock
from workflows.support.people import User
from workflows.support.refusals import Conflict, Invalid, NotAllowed

NOT_THE_PROPOSER = Reason(gettext_noop("Only whoever asked for a permission can use it."))


@dataclass
class Move:
    """A transition that is being made. No actor means Countersign itself."""

    action: Action
    # Who may make it is judged on the version that they saw, and an edit's result on its own terms.
    authority: Authority
    terms: Terms
    actor: User | None
    reason: str
    fresh_facts: facts.Grounds | None


def system(move: Move) -> None:
    if move.actor:
        raise refuse(NotAllowed, Reason(gettext_noop("Only Countersign itself makes that change.")))


def reviewer(move: Move) -> None:
    if why := move.authority.why_not_review(_person(move)):
        raise refuse(NotAllowed, why)


def approver(move: Move) -> None:
    if why := move.authority.why_not_approve(_person(move)):
        raise refuse(NotAllowed, why)


def editor(move: Move) -> None:
    if why := move.authority.why_not_edit(_person(move)):
        raise refuse(NotAllowed, why)


def performer(move: Move) -> None:
    if not move.action.is_left_to_proposer:
        system(move)
    elif move.actor != move.action.requester:
        raise refuse(NotAllowed, NOT_THE_PROPOSER)


def system_or_reviewer(move: Move) -> None:
    if move.actor:
        reviewer(move)


def system_or_approver(move: Move) -> None:
    if move.actor:
        approver(move)


def system_or_owner(move: Move) -> None:
    if why := move.authority.why_not_withdraw(move.actor) if move.actor else "":
        raise refuse(NotAllowed, why)


def has_reason(move: Move) -> None:
    if not move.reason:
        raise refuse(Invalid, Reason(gettext_noop("Give a reason. It is kept with the action.")))


def in_time(move: Move) -> None:
    if is_overdue(move.action):
        raise refuse(Conflict, Reason(gettext_noop("The deadline for this has passed.")))


def past_deadline(move: Move) -> None:
    if not is_overdue(move.action):
        raise refuse(Conflict, Reason(gettext_noop("Its deadline has not passed.")))


def may_be_sent(move: Move) -> None:
    if why := gate.policy_objection(move.terms) if move.action.current.is_intact else gate.ALTERED:
        raise refuse(Conflict, why)


def fully_approved(move: Move) -> None:
    if not move.authority.approved_at():
        raise refuse(Conflict, Reason(gettext_noop("This does not have the approvals that it needs.")))


def redrafts_left(move: Move) -> None:
    if not move.action.may_send_back:
        why = gettext_noop("This has been sent back as often as its workflow allows. Edit, approve or reject it.")
        raise refuse(Conflict, Reason(why))


def was_approved(move: Move) -> None:
    if move.action.erased_at:
        raise refuse(Conflict, gate.ERASED)
    if move.action.blanked or not move.action.current.decisions.filter(verdict=Decision.Verdict.APPROVE).exists():
        raise refuse(Conflict, Reason(gettext_noop("Only an action that was approved can be tried again.")))


def still_wanted(move: Move) -> None:
    if why := gate.why_unwanted(move.action) if move.actor else "":
        raise refuse(Conflict, why)


def safe_to_repeat(move: Move) -> None:
    if not drafts.model_of(move.action.current).is_safe_to_repeat():
        raise refuse(Conflict, Reason(gettext_noop("This may already have been sent. Settle its outcome instead.")))


def partly_sent(move: Move) -> None:
    if not move.action.deliveries.filter(outcome=Delivery.Outcome.DONE).exists():
        raise refuse(Conflict, Reason(gettext_noop("No part of this has been sent.")))


def gate_is_open(move: Move) -> None:
    if objection := gate.objection_to(move.action, move.authority):
        raise refuse(Conflict, objection.reason)
    if move.authority.switches.paused:
        raise refuse(Conflict, Reason(gettext_noop("An admin has paused all sending.")))
    if move.fresh_facts is None or facts.changes(move.action.current.grounds, move.fresh_facts):
        raise refuse(Conflict, Reason(gettext_noop("The facts behind this have not been confirmed.")))


def is_overdue(action: Action) -> bool:
    return bool(action.deadline and action.deadline <= clock.now())


def _person(move: Move) -> User:
    if not move.actor:
        raise refuse(NotAllowed, Reason(gettext_noop("Only a person can make that decision.")))
    return move.actor
