"""Changing policies and their rules. Each change is audited with what it was before."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import Max
from django.utils.translation import gettext as _

from approvals import audit
from approvals.audit.chain import refusals_recorded
from approvals.kinds import registry
from approvals.models import Policy, Rule, Switches
from approvals.policy import conditions
from approvals.policy.terms import name_of
from workflows.support.people import Role, User, require_role
from workflows.support.refusals import Conflict, Invalid

POLICY_FIELDS = (
    *("autonomy", "group", "quorum", "requester_may_approve", "one_by_one", "factor_afresh", "allowed_domains"),
    *("waits_for", "good_for", "fallback_group", "fallback_after"),
)
RULE_FIELDS = ("name", "effect", "conditions", "daily_cap", "sample_percent", "group", "quorum", "enabled")


def find(kind: str, workflow: str = "") -> Policy:
    """The stored policy, or else an unsaved one that says what applies in its place."""
    stored = {policy.workflow: policy for policy in Policy.objects.filter(kind=kind, workflow__in=[workflow, ""])}
    inherited = {name: getattr(stored[""], name) for name in POLICY_FIELDS} if "" in stored else {}
    return stored.get(workflow) or Policy(kind=kind, workflow=workflow, **inherited)


def set_policy(admin: User, kind: str, workflow: str = "", *, reason: str = "", **fields: Any) -> Policy:
    with _changing(admin):
        registry.get(kind)
        policy = find(kind, workflow)
        before, is_new = snapshot(policy), not policy.pk
        for name, value in fields.items():
            setattr(policy, name, value)
        if bool(policy.fallback_group) != bool(policy.fallback_after):
            raise Invalid(_("A fallback needs both a group and a time."))
        if policy.fallback_after and policy.fallback_after >= policy.waits_for:
            raise Invalid(_("The fallback group must take over before the request expires."))
        policy.save()
        if is_new and workflow:
            _copy_review_rules(find(kind), policy)
        _record(admin, "policy.added" if is_new else "policy.changed", policy, before, reason)
    return policy


def remove_policy(admin: User, policy: Policy, reason: str = "") -> None:
    with _changing(admin):
        for found in Policy.objects.filter(pk=policy.pk):
            before, name = {**snapshot(found), "rules": [snapshot(rule) for rule in found.rules.all()]}, name_of(found)
            found.delete()
            audit.record(admin, "policy.removed", name, reason=reason, before=before)


def set_rule(admin: User, rule: Rule, *, reason: str = "", **fields: Any) -> Rule:
    """Add an unsaved rule, to a policy that may be unsaved too, or change a stored one."""
    with _changing(admin):
        kind, workflow, is_new = rule.policy.kind, rule.policy.workflow, not rule.pk
        if is_new:
            policy = find(kind, workflow)
            rule = Rule(policy=policy if policy.pk else set_policy(admin, kind, workflow))
            rule.position = (rule.policy.rules.aggregate(last=Max("position"))["last"] or 0) + 1
        else:
            rule = _stored(rule)
        before = {} if is_new else snapshot(rule)
        for name, value in fields.items():
            setattr(rule, name, value)
        # A rule can always be switched off, even if its kind has since lost the field that it tests.
        if fields != {"enabled": False}:
            check_rule(rule)
        rule.save()
        _record(admin, "rule.added" if is_new else "rule.changed", rule, before, reason)
    return rule


def check_rule(rule: Rule) -> None:
    if not rule.conditions and rule.effect == Rule.Effect.REVIEW:
        raise Invalid(_("Add a condition. To ask these reviewers about everything, change the policy itself."))
    for condition in rule.conditions:
        conditions.check(condition, registry.get(rule.policy.kind))


def put_first(admin: User, rule: Rule) -> None:
    """Where several rules match, the first one applies."""
    with _changing(admin):
        rule = _stored(rule)
        before = list(rule.policy.rules.all())
        rule.position = before[0].position - 1
        rule.save(update_fields=["position"])
        orders = {"before": before, "after": rule.policy.rules.all()}
        names = {when: {"order": [one.name for one in rules]} for when, rules in orders.items()}
        audit.record(admin, "rule.changed", name_of(rule), reason="", rule="", **names)


def remove_rule(admin: User, rule: Rule, reason: str = "") -> None:
    with _changing(admin):
        rule = _stored(rule)
        before, name = snapshot(rule), name_of(rule)
        rule.delete()
        audit.record(admin, "rule.removed", name, reason=reason, before=before)


def snapshot(found: Policy | Rule) -> dict[str, Any]:
    """As JSON: groups by name, and lengths of time in seconds."""
    values = {name: getattr(found, name) for name in (RULE_FIELDS if isinstance(found, Rule) else POLICY_FIELDS)}
    return {name: _plain(value) for name, value in values.items()}


@contextmanager
def _changing(admin: User) -> Iterator[None]:
    """Admins take turns, on the row of switches."""
    with refusals_recorded(admin, "change the policy"), transaction.atomic():
        require_role(admin, Role.ADMIN)
        Switches.locked()
        Switches.book_refile()
        yield


def _stored(rule: Rule) -> Rule:
    if found := Rule.objects.select_related("policy").filter(pk=rule.pk).first():
        return found
    raise Conflict(_("That rule has been removed."))


def _copy_review_rules(general: Policy, own: Policy) -> None:
    """Giving a workflow a policy of its own must not quietly lift "finance above 5,000" from it."""
    for rule in general.rules.filter(effect=Rule.Effect.REVIEW) if general.pk else []:
        own.rules.create(position=rule.position, **{name: getattr(rule, name) for name in RULE_FIELDS})


def _record(admin: User, event: str, found: Policy | Rule, before: dict[str, Any], reason: str) -> None:
    after = snapshot(found)
    if event.endswith(".added"):
        rules = [snapshot(rule) for rule in found.rules.all()] if isinstance(found, Policy) else []
        audit.record(admin, event, name_of(found), reason=reason, after={**after, "rules": rules} if rules else after)
    elif changed := [name for name in after if after[name] != before[name]]:
        before, after = ({name: side[name] for name in changed} for side in (before, after))
        audit.record(admin, event, name_of(found), reason=reason, before=before, after=after)


def _plain(value: Any) -> Any:
    if isinstance(value, timedelta):
        return round(value.total_seconds())
    return value.name if isinstance(value, Group) else value
