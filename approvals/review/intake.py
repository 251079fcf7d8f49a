"""How an action begins: it is recorded, checked, and then routed by the policy."""

import json
from collections.abc import Sequence
from typing import Any

from django.db import IntegrityError, transaction
from django.utils.translation import gettext_noop

from approvals import signing
from approvals.audit.chain import record_on, refusals_recorded
from approvals.models import OUTSIDE, Action, Decision, Rule, Version
from approvals.policy import probation
from approvals.policy.authority import Authority
from approvals.policy.terms import name_of, terms_for, used_today
from approvals.proposals import drafts, facts
from approvals.proposals.cautions import why_no_rule_may
from approvals.proposals.drafts import Draft
from approvals.reasons import Reason, refuse
from approvals.statuses import Status
from approvals.transitions import move
from workflows.definitions.evidence import Evidence, Stored
from workflows.support import prepared
from workflows.support.ids import new_public_id
from workflows.support.people import Role, User, require_role
from workflows.support.redaction import storable
from workflows.support.refusals import Conflict, Invalid


def propose(
    user: User,
    kind: str,
    payload: Any,
    key: str | None = None,
    evidence: Sequence[Evidence] = (),
    *,
    reason: str = "",
    reference: str = "",
    token: str = "",
    read_here: Sequence[Evidence] = (),
) -> Action:
    """An outside agent's proposal. The same key gives the same action. Its evidence is shown, and never run.

    `read_here` is what Countersign itself read for the agent.
    """
    with refusals_recorded(user, "propose"):
        require_role(user, Role.MEMBER)
        drafts.require_storable([kind, key, reference, drafts.without_contents(payload)])
        key = stored_key(user, key or new_public_id())
        request = signing.digest(json.dumps([kind, payload], sort_keys=True))
        if earlier := _proposed_before(key, request):
            return earlier
        draft = drafts.check(kind, payload, user)
        if objection := terms_for(OUTSIDE, draft).objection:
            raise refuse(Invalid, objection)
        _require_web_links(evidence)
        grounds = {**facts.grounds_from(map(Stored.of, evidence), reread=False), "request": request}
        grounds["agent"] = {"reason": reason.strip(), "token": token}
        drafts.require_storable(grounds)
        grounds = facts.with_own(grounds, [*read_here, *drafts.model_from(draft)._rests_on()])
        action = Action(requester=user, workflow=OUTSIDE, idempotency_key=key, reference=storable(reference.strip()))
        try:
            with transaction.atomic():
                return submit(action, draft, grounds)
        except IntegrityError:
            if earlier := _proposed_before(key, request):
                return earlier
            raise


def stored_key(user: User, key: str) -> str:
    return f"api:{user.pk}:{key}"


def submit(action: Action, draft: Draft, grounds: facts.Grounds, problem: str = "") -> Action:
    """Save a new action and take it as far as it goes without a person. Its run, if it has one, is locked."""
    terms = terms_for(action.workflow, draft)
    authority = Authority(action, terms)
    needs_a_person: str = why_no_rule_may(action, draft, grounds) if terms.automatic_rule and not problem else ""
    # The rule is locked before the audit head is, so that two proposals cannot both take the last place under its cap.
    rule = None if needs_a_person or problem else _with_room(terms.automatic_rule)
    if rule and probation.picks(rule):
        why = gettext_noop(
            "The rule “%(rule)s” would approve this, and has picked it as a sample for a person to check."
        )
        needs_a_person, grounds = Reason(why, rule=rule.name), grounds | {probation.SAMPLE_OF: rule.public_id}
        rule = None

    action.kind = draft.kind
    prepared.insert(action)
    drafts.add_version(action, draft, grounds, Version.Cause.PROPOSED, action.requester)
    record_on(action, action.requester, "action.draft", status=Status.DRAFT.value, kind=draft.kind)
    if problem := problem or terms.objection:
        move(action, Status.FAILED, reason=problem, authority=authority)
        return action

    move(action, Status.VALIDATED, authority=authority)
    if terms.draft_only:
        why = gettext_noop("The policy keeps this as a draft. It is never carried out.")
        move(action, Status.DRAFT_ONLY, reason=Reason(why), authority=authority)
    elif rule:
        reason = Reason(gettext_noop("Approved automatically by the rule “%(rule)s”."), rule=rule.name)
        authority.sign(Decision.Verdict.APPROVE, None, reason, rule)
        move(action, Status.APPROVED, reason=reason, authority=authority, rule=name_of(rule), automatic=True)
    else:
        passed_over = needs_a_person or _over_its_cap(terms.automatic_rule)
        move(action, Status.PENDING_APPROVAL, reason=passed_over, authority=authority)
    return action


def _require_web_links(evidence: Sequence[Evidence]) -> None:
    """Pages turn evidence's `url`, and that of each of its hits, into a link."""
    for one in evidence:
        hits = one.result.get("hits") if isinstance(one.result, dict) else None
        for linked in [dict(one), *(hits if isinstance(hits, list) else [])]:
            url = linked.get("url") if isinstance(linked, dict) else None
            if url and not str(url).startswith(("https://", "http://")):
                raise refuse(Invalid, Reason(gettext_noop("A link in evidence must start with https:// or http://.")))


def _with_room(rule: Rule | None) -> Rule | None:
    if rule and Rule.objects.select_for_update(no_key=True).filter(pk=rule.pk, enabled=True).first():
        return rule if used_today(rule) < rule.daily_cap else None
    return None


def _over_its_cap(rule: Rule | None) -> str:
    if not rule:
        return ""
    return Reason(gettext_noop("The rule “%(rule)s” has reached its daily cap, so a person decides."), rule=rule.name)


def _proposed_before(key: str, request: str) -> Action | None:
    earlier = Action.objects.filter(workflow=OUTSIDE, idempotency_key=key).first()
    if earlier and earlier.current.grounds.get("request", request) != request:
        why = gettext_noop("That idempotency key was already used for a different proposal, %(id)s.")
        raise refuse(Conflict, Reason(why, id=earlier.public_id))
    return earlier
