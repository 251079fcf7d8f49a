"""What people do to an action. Each names the version that they looked at; the first answer stands."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.utils.translation import gettext_noop

from approvals import gate
from approvals.audit.chain import refusals_recorded, transitions_of
from approvals.kinds import registry
from approvals.models import Action, Decision, Delivery, Version, locked
from approvals.notices import announcements
from approvals.permission_words import reworded
from approvals.policy import probation
from approvals.policy.authority import Authority
from approvals.policy.terms import terms_for
from approvals.proposals import drafts, facts
from approvals.proposals.drafts import Draft
from approvals.reasons import Reason, refuse
from approvals.review import deadlines
from approvals.statuses import Status
from approvals.transitions import move
from workflows.support.people import User
from workflows.support.redaction import storable
from workflows.support.refusals import Conflict, Invalid, NotAllowed

Verdict = Decision.Verdict
Right = Callable[[Authority, User], str]
LONGEST_REASON = 5000
SETTLED = {"completed": Status.COMPLETED, "failed": Status.FAILED, "resend": Status.APPROVED}
WHAT_HAPPENED = {
    Status.APPROVED: gettext_noop("This was already approved."),
    Status.EXECUTING: gettext_noop("This was already approved, and is being sent."),
    Status.COMPLETED: gettext_noop("This was already approved and carried out."),
    Status.REJECTED: gettext_noop("%(who)s already rejected this."),
    Status.SENT_BACK: gettext_noop("%(who)s already sent this back. The new draft is a separate action."),
    Status.EXPIRED: gettext_noop("This has expired. Nothing was sent."),
    Status.CANCELLED: gettext_noop("This was cancelled."),
    Status.PENDING_APPROVAL: gettext_noop("This is still waiting for approval."),
    Status.FAILED: gettext_noop("This has already failed."),
    Status.OUTCOME_UNKNOWN: gettext_noop("This may already have been sent. Settle its outcome instead."),
}


def approve(
    action: Action, user: User, version: int, reason: str = "", payload: Any = None, *, among: int = 0
) -> Action:
    """With a payload, edit and approve. An edit that makes its editor a requester is saved, and waits for another.

    `among` is how many the person is approving at one stroke.
    """
    with refusals_recorded(user, "approve", action):
        edit = None if payload is None else _prepare_edit(action, user, version, payload)
        right = Authority.why_not_edit if edit else Authority.why_not_approve
        with _deciding(action, user, version, Status.PENDING_APPROVAL, right) as authority:
            action, reason = authority.action, _clean(reason)
            if among and authority.terms.policy.one_by_one:
                raise refuse(NotAllowed, Reason(gettext_noop("The policy has these approved one by one.")))
            if edit:
                authority = _apply_edit(action, user, authority, *edit, reason=reason, to_approve=True)
                if authority.counts_as_requester(user) and not authority.requester_may_approve:
                    announcements.ask_reviewers(action, authority, but=user)
                    return action
                if why := authority.why_not_approve(user):
                    raise refuse(NotAllowed, why)
            if why := drafts.why_unfinished(Draft(action.kind, action.current.payload)):
                raise refuse(Invalid, why)
            if action.current.cause == Version.Cause.FACTS_CHANGED and not reason:
                why = gettext_noop("The facts changed after this was drafted. To approve it as it stands, say why.")
                raise refuse(Invalid, Reason(why))
            if why := authority.why_not_add_approval(user):
                raise refuse(Conflict, why)
            decision = authority.sign(Verdict.APPROVE, user, reason)
            target = Status.APPROVED if authority.approved_at() else Status.PENDING_APPROVAL
            detail: dict[str, Any] = {"self_approved": decision.self_approved, **({"batch": among} if among else {})}
            move(action, target, user, reason, authority=authority, approves=True, **detail)
            if edit and target == Status.PENDING_APPROVAL:
                announcements.ask_reviewers(action, authority, but=user)
    return action


def edit(action: Action, user: User, version: int, payload: Any, reason: str = "") -> Action:
    with refusals_recorded(user, "edit", action):
        prepared = _prepare_edit(action, user, version, payload)
        if not prepared:
            raise refuse(Invalid, Reason(gettext_noop("Nothing was changed.")))
        with _deciding(action, user, version, Status.PENDING_APPROVAL, Authority.why_not_edit) as authority:
            authority = _apply_edit(authority.action, user, authority, *prepared, reason=_clean(reason))
            announcements.ask_reviewers(authority.action, authority, but=user)
    return authority.action


def reject(action: Action, user: User, version: int, reason: str) -> Action:
    return _decline(action, user, version, reason, Verdict.REJECT, Status.REJECTED)


def send_back(action: Action, user: User, version: int, reason: str) -> Action:
    return _decline(action, user, version, reason, Verdict.SEND_BACK, Status.SENT_BACK)


def settle(action: Action, user: User, version: int, outcome: str, reason: str) -> Action:
    """Say what became of an action whose outcome is unknown."""
    right = Authority.why_not_approve if outcome == "resend" else Authority.why_not_review
    with (
        refusals_recorded(user, "settle", action),
        _deciding(action, user, version, Status.OUTCOME_UNKNOWN, right) as authority,
    ):
        action, reason = authority.action, _clean(reason)
        if outcome not in SETTLED:
            raise refuse(Invalid, Reason(gettext_noop("The outcome must be “completed”, “failed” or “resend”.")))
        found = Delivery.Outcome.DONE if outcome == "completed" else Delivery.Outcome.NOT_DONE
        action.deliveries.filter(outcome=Delivery.Outcome.UNKNOWN).update(outcome=found)
        action.deliveries.filter(outcome=Delivery.Outcome.REPEATED).update(outcome=Delivery.Outcome.NOT_DONE)
        if outcome == "resend":
            authority.sign(Verdict.RESEND, user, reason)
        action.tries = 0
        move(action, SETTLED[outcome], user, reason, authority=authority, settled=outcome)
    return action


def retry(action: Action, user: User, version: int, reason: str = "") -> Action:
    """Send again an approved action that is known to have sent nothing."""
    with (
        refusals_recorded(user, "retry", action),
        _deciding(action, user, version, Status.FAILED, Authority.why_not_approve) as authority,
    ):
        action, reason = authority.action, _clean(reason)
        authority.sign(Verdict.RESEND, user, reason)
        action.tries = 0
        move(action, Status.APPROVED, user, reason, authority=authority, retried=True)
    return action


def withdraw(action: Action, user: User) -> Action:
    """For the requester or an admin, until sending starts. To its run it is a rejection."""
    with refusals_recorded(user, "withdraw", action), locked(action) as action:
        if action.status not in (Status.PENDING_APPROVAL, Status.APPROVED):
            raise refuse(Conflict, _what_happened(action))
        move(action, Status.CANCELLED, user, Reason(gettext_noop("Withdrawn by %(who)s. Nothing was sent."), who=user))
    return action


@contextmanager
def _deciding(action: Action, user: User, version: int, status: Status, right: Right) -> Iterator[Authority]:
    deadlines.expire_if_overdue(action)
    with locked(action, Authority.read_ahead) as action:
        yield _admit(action, user, version, status, right)


def _admit(action: Action, user: User, version: int, status: Status, right: Right) -> Authority:
    authority = Authority(action)
    if why := right(authority, user):
        raise refuse(NotAllowed, why)
    if action.status != status:
        raise refuse(Conflict, _what_happened(action))
    if action.version != version:
        why = gettext_noop("You looked at version %(seen)s, and this is now version %(now)s. Look at it again.")
        raise refuse(Conflict, Reason(why, seen=version, now=action.version))
    return authority


def _what_happened(action: Action) -> str:
    made = transitions_of(action)
    why = WHAT_HAPPENED.get(Status(action.status), gettext_noop("This is no longer waiting for a decision."))
    reason = Reason(why, who=made[-1].actor if made else "")
    return reworded(reason) if action.is_left_to_proposer else reason


def _decline(action: Action, user: User, version: int, reason: str, verdict: str, target: Status) -> Action:
    with (
        refusals_recorded(user, str(verdict), action),
        _deciding(action, user, version, Status.PENDING_APPROVAL, Authority.why_not_review) as authority,
    ):
        action, reason = authority.action, _clean(reason)
        authority.sign(verdict, user, reason)
        probation.note_correction(action)
        move(action, target, user, reason, authority=authority)
    return action


def _prepare_edit(action: Action, user: User, version: int, payload: Any) -> tuple[Draft, facts.Grounds] | None:
    """Run the kind's and the workflow's own code, before any lock is taken. None if the payload is the same."""
    action = Action.objects.get(pk=action.pk)
    _admit(action, user, version, Status.PENDING_APPROVAL, Authority.why_not_edit)
    if not action.current.is_intact:
        raise refuse(Conflict, gate.ALTERED)
    draft = drafts.check(action.kind, payload, action.requester)
    before = drafts.dump(drafts.model_of(action.current))
    if draft.payload == before:
        return None
    for name in registry.get(action.kind).locked_fields:
        if draft.payload.get(name) != before.get(name):
            raise refuse(Invalid, Reason(gettext_noop("The field “%(name)s” is locked against edits."), name=name))
    try:
        grounds = facts.grounds_for_edit(action, drafts.model_from(draft))
    except Exception as error:
        why = gettext_noop("The edit was not saved, because its facts could not be read: %(why)s")
        raise refuse(Conflict, Reason(why, why=error)) from error
    if drafts.widens(drafts.draft_of(action.current), draft):
        grounds = {**grounds, "also_asked_by": sorted({*grounds.get("also_asked_by", []), user.pk})}
    return draft, grounds


def _apply_edit(
    action: Action,
    user: User,
    before: Authority,
    draft: Draft,
    grounds: facts.Grounds,
    reason: str,
    to_approve: bool = False,
) -> Authority:
    """The editor's right comes from the version that they saw. The new one is judged on its own terms."""
    terms = terms_for(action.workflow, draft)
    if terms.objection:
        raise refuse(Invalid, terms.objection)
    action.version += 1
    drafts.add_version(action, draft, grounds, Version.Cause.EDITED, user)
    probation.note_correction(action)
    after = Authority(action, terms)
    # Where an approval follows, the reason is recorded with that.
    reason = "" if to_approve and not after.why_not_approve(user) else reason
    move(action, Status.PENDING_APPROVAL, user, reason, authority=before, new_terms=terms, edited=True)
    return after


def _clean(reason: str) -> str:
    if len(reason) > LONGEST_REASON:
        raise refuse(Invalid, Reason(gettext_noop("A reason can have at most %(n)s characters."), n=LONGEST_REASON))
    return storable(reason).replace("\r\n", "\n").strip()
