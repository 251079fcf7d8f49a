"""A rule's page. A rule is switched on only from the replay of exactly what is being saved."""

from copy import copy
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from approvals import signing
from approvals.kinds import registry
from approvals.learning import records
from approvals.models import Policy, Rule
from approvals.policy import conditions, policies
from approvals.policy.dry_run import Replay, replay
from approvals.review.access import for_admins_and_auditors
from approvals.web.policy import policy_named_by
from approvals.web.policy_forms import MOST_CONDITIONS, ConditionForm, RuleForm, typed_conditions
from workflows.support.refusals import Invalid
from workflows.web.request import Request


@require_http_methods(["GET", "HEAD", "POST"])
@for_admins_and_auditors
def edit(request: Request, public_id: str = "") -> HttpResponse:
    rule = _find(public_id) if public_id else _new(policy_named_by(request))
    earned = None if public_id or "earned" not in request.GET else records.of(rule.policy.workflow, rule.policy.kind)
    if earned:
        rule.name, rule.sample_percent = _("Approved untouched"), records.SAMPLE_PERCENT
    initial = {name: getattr(rule, name) for name in policies.RULE_FIELDS}
    also = {_("Conditions"): rule.conditions, _("On"): rule.enabled}
    form = RuleForm(request.POST or None, initial=initial, also=also)
    rows = typed_conditions(request.POST) if form.is_bound else rule.conditions
    tried = rule if (rule.pk or earned) and not form.is_bound else None
    if form.is_valid():
        with form.showing_refusals():
            fields = {**form.cleaned_data, "conditions": _checked(rows)}
            tried = _as_typed(rule, fields)
            if _save(request, rule, tried, fields):
                return redirect("policy")
    kind, outcome = registry.find(rule.policy.kind), replay(tried) if tried else None
    context = {
        "rule": rule,
        "earned": earned,
        "automates": "automates" in request.POST if form.is_bound else bool(earned),
        "policy": rule.policy,
        "form": form,
        "rows": [ConditionForm(initial=row, auto_id=False, use_required_attribute=False) for row in rows or [{}]],
        "fields": conditions.fields_of(kind) if kind else [],
        "tried": tried,
        "replay": outcome,
        "replayed": tried and outcome and _mark(tried, outcome),
    }
    return render(request, "approvals/policy/rule.html", context, status=form.status)


@require_POST
@for_admins_and_auditors
def change(request: Request, public_id: str) -> HttpResponse:
    rule = _find(public_id)
    match request.POST.get("do"):
        case "off":
            policies.set_rule(request.user, rule, enabled=False)
        case "first":
            policies.put_first(request.user, rule)
        case "remove":
            policies.remove_rule(request.user, rule)
            messages.success(request, _("Removed the rule “%(name)s”.") % {"name": rule.name})
        case _:
            raise Invalid(_("Choose what to do with the rule."))
    return redirect("policy")


def _find(public_id: str) -> Rule:
    return get_object_or_404(Rule.objects.select_related("policy"), public_id=public_id)


def _new(policy: Policy) -> Rule:
    """It starts from the policy's quorum, or "finance above 5,000" would quietly need fewer people than 50 does."""
    return Rule(policy=policy, effect=Rule.Effect.AUTOMATIC, quorum=policy.quorum)


def _checked(rows: list[dict[str, str]]) -> list[dict[str, str]]:
    if len(rows) > MOST_CONDITIONS:
        raise Invalid(_("A rule can have at most %(n)d conditions.") % {"n": MOST_CONDITIONS})
    if not all(ConditionForm(row).is_valid() for row in rows):
        raise Invalid(_("A condition needs a field, a test and a value of at most 2,000 characters."))
    return rows


def _as_typed(rule: Rule, fields: dict[str, Any]) -> Rule:
    tried = copy(rule)
    for name in fields.keys() & policies.RULE_FIELDS:
        setattr(tried, name, fields[name])
    policies.check_rule(tried)
    return tried


def _save(request: Request, rule: Rule, tried: Rule, fields: dict[str, Any]) -> bool:
    choice = request.POST.get("do")
    if choice not in ("on", "off"):
        return False
    if choice == "on" and request.POST.get("replayed") != _mark(tried, replay(tried)):
        messages.info(request, _("The rule or its replay has changed, so look at it again. Nothing is saved yet."))
        return False
    with transaction.atomic():
        policies.set_rule(request.user, rule, **fields, enabled=choice == "on")
        if choice == "on" and "automates" in request.POST and tried.effect == Rule.Effect.AUTOMATIC:
            policies.set_policy(
                request.user, rule.policy.kind, rule.policy.workflow, autonomy=Policy.Autonomy.AUTOMATIC
            )
    words = _("The rule “%(name)s” is on.") if choice == "on" else _("Saved the rule “%(name)s”, switched off.")
    messages.success(request, words % {"name": tried.name})
    return True


def _mark(rule: Rule, outcome: Replay) -> str:
    """Stands for the rule, and for what its replay warned of."""
    disputed = [case.action.pk for case in outcome.disputed]
    return signing.sign("replay", rule.effect, rule.conditions, rule.daily_cap, disputed)[:16]
