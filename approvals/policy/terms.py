"""What the policy, as it stands now, asks of one payload."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.contrib.auth import get_user_model
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.utils.translation import gettext_noop

from approvals.kinds import addresses
from approvals.models import Action, Decision, Policy, Rule
from approvals.models.policies import kinds_for_admins
from approvals.policy import conditions
from approvals.proposals import drafts
from approvals.proposals.drafts import Draft
from approvals.reasons import Reason
from approvals.statuses import Risk
from workflows.support import clock, prepared
from workflows.support.people import Role

REMINDER_SHARE = 0.75


@dataclass(frozen=True)
class Terms:
    policy: Policy
    # Why this payload may not be sent at all, if so.
    objection: str
    # The rule that names its reviewers, and the one that may approve it. Never both.
    review_rule: Rule | None
    automatic_rule: Rule | None

    @property
    def draft_only(self) -> bool:
        return self.policy.autonomy == Policy.Autonomy.DRAFT_ONLY

    @property
    def group(self) -> Group | None:
        return (self.review_rule.group if self.review_rule else None) or self.policy.group

    @property
    def quorum(self) -> int:
        """A rule can add to what its policy asks, and never takes away."""
        return max(self.review_rule.quorum if self.review_rule else 0, self.policy.quorum)

    @property
    def requester_may_approve(self) -> bool | None:
        """What only admins decide would otherwise never be approved where there is one."""
        if self.policy.requester_may_approve is None and self.policy.kind in kinds_for_admins():
            return get_user_model().objects.filter(role=Role.ADMIN, is_active=True).count() == 1 or None
        return self.policy.requester_may_approve

    @property
    def name(self) -> str:
        """For the audit trail."""
        if not self.policy.pk:
            return "default"
        return name_of(self.review_rule or self.policy)

    @property
    def filing(self) -> dict[str, Any]:
        """The columns of an action by which it is found in the right inboxes."""
        return {
            "group_id": (self.review_rule and self.review_rule.group_id) or self.policy.group_id,
            "fallback_group_id": self.policy.fallback_group_id,
            "requester_may_approve": self.requester_may_approve,
        }

    def timers(self, action: Action) -> dict[str, datetime | None]:
        """When a request that was put to people expires, is chased, and passes to the fallback group."""
        policy, asked_at = self.policy, action.asked_at or action.created_at
        return {
            "deadline": asked_at + policy.waits_for,
            "remind_at": asked_at + policy.waits_for * REMINDER_SHARE,
            "fallback_at": asked_at + policy.fallback_after if policy.fallback_after and not action.escalated else None,
        }


class Rulebook:
    """One kind's policies, read once."""

    def __init__(self, kind: str) -> None:
        self.policies = {policy.workflow: policy for policy in _policies(kind)}
        self.rules = _rules_that_are_on(kind) if self.policies else []
        self.general = self.policies.get("") or Policy(kind=kind)

    def policy_for(self, workflow: str) -> Policy:
        return self.policies.get(workflow, self.general)

    def rules_of(self, policy: Policy) -> list[Rule]:
        """Those that are switched on, in order."""
        return [rule for rule in self.rules if rule.policy_id == policy.pk]

    def terms(self, workflow: str, draft: Draft) -> Terms:
        policy = self.policy_for(workflow)
        matching = [rule for rule in self.rules_of(policy) if matches(rule, draft)]
        review = next((rule for rule in matching if rule.effect == Rule.Effect.REVIEW), None)
        may_automate = policy.autonomy == Policy.Autonomy.AUTOMATIC and not review
        automatic = next(iter(matching), None) if may_automate else None
        return Terms(policy, self.objection(policy, draft), review, automatic)

    def objection(self, policy: Policy, draft: Draft) -> str:
        allowed = policy.allowed_domains or self.general.allowed_domains
        if allowed and (forbidden := addresses.beyond(allowed, draft.recipients)):
            return Reason(
                gettext_noop(
                    "The policy does not allow sending to %(addresses)s. The allowed domains are: %(allowed)s."
                ),
                addresses=", ".join(forbidden),
                allowed=", ".join(allowed),
            )
        return ""


@prepared.query
def _policies(kind: str) -> QuerySet[Policy]:
    return Policy.objects.filter(kind=kind).select_related("group", "fallback_group")


@prepared.query
def _rules_that_are_on(kind: str) -> QuerySet[Rule]:
    return Rule.objects.filter(policy__kind=kind, enabled=True).select_related("policy", "group")


def read_terms_ahead(action: Action) -> None:
    _policies.ahead(action.kind)


def terms_for(workflow: str, draft: Draft) -> Terms:
    return Rulebook(draft.kind).terms(workflow, draft)


def terms_of(action: Action) -> Terms:
    rulebook = Rulebook(action.kind)
    return rulebook.terms(action.workflow, drafts.draft_of(action.current, with_risk=bool(rulebook.rules)))


def matches(rule: Rule, draft: Draft) -> bool:
    if rule.effect == Rule.Effect.REVIEW:
        return conditions.all_hold(rule.conditions, draft, if_unsure=True)
    return draft.risk == Risk.LOW and conditions.all_hold(rule.conditions, draft, if_unsure=False)


def used_today(rule: Rule) -> int:
    """In the last 24 hours, so that a cap cannot be spent twice around anyone's midnight."""
    return Decision.objects.filter(rule_id=rule.public_id, created_at__gt=clock.now() - timedelta(days=1)).count()


def name_of(found: Policy | Rule) -> str:
    if isinstance(found, Rule):
        return f"{name_of(found.policy)}: {found.name}"
    return f"{found.kind}/{found.workflow or '*'}"
