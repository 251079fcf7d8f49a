"""A policy, a rule, or a change to some setting, in a few phrases."""

from datetime import timedelta
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.models import AuditEntry, Policy, Rule
from approvals.models.policies import kinds_for_admins
from approvals.policy import conditions
from approvals.policy.terms import used_today
from approvals.web.words import setting_label, setting_value

LENGTHS_OF_TIME = ("waits_for", "good_for", "fallback_after")


def in_words(found: Policy | Rule) -> list[str]:
    return _rule(found) if isinstance(found, Rule) else _policy(found)


def changes(entry: AuditEntry) -> list[tuple[str, str, str]]:
    """For an entry about a setting, an account or the like: each value's name, before and after."""
    if entry.event.startswith("action."):
        return []
    detail = {name: value for name, value in entry.detail.items() if name != "wording"}
    sides = [detail.pop(side, {}) for side in ("before", "after")]
    before, after = (side if isinstance(side, dict) else {"": side} for side in sides)
    after = {**detail, **after}
    found = [
        (setting_label(name), _text(name, before.get(name)), _text(name, after.get(name))) for name in before | after
    ]
    return [change for change in found if change[1] or change[2]]


def policy_name(name: str) -> str:
    """How the trail names a policy or a rule, `kind/workflow: rule`, in the reader's words."""
    if name == "default":
        return _("Default policy")
    kind, slash, rest = name.partition("/")
    workflow, colon, rule = rest.partition(": ")
    policy = Policy(kind=kind, workflow="" if workflow == "*" else workflow)
    return f"{policy.kind_label} · {policy.workflow_label}{colon}{rule}" if slash else name


def subject_of(entry: AuditEntry) -> str:
    if entry.event == "policy.switched":
        return str(setting_label(entry.subject))
    return policy_name(entry.subject) if entry.event.startswith(("policy.", "rule.")) else entry.subject


def _text(name: str, value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(_text(name, item) for item in value)
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    if isinstance(value, dict):
        if name in ("roles", "groups"):
            return "; ".join(f"{theirs} = {_text('', ours)}" for theirs, ours in value.items())
        return conditions.describe(value) if value.get("test") in conditions.TESTS else str(value.get("name", value))
    if name in LENGTHS_OF_TIME and isinstance(value, int):
        return _exactly(timedelta(seconds=value))
    return "" if value is None else str(setting_value(name, value))


def _rule(rule: Rule) -> list[str]:
    if rule.effect == Rule.Effect.REVIEW:
        return [_approvals(max(rule.quorum, rule.policy.quorum), rule.group or rule.policy.group)]
    used = _("%(used)d of %(cap)d used in the last 24 hours") % {"used": used_today(rule), "cap": rule.daily_cap}
    sample = _("people check %(percent)d%%") % {"percent": rule.sample_percent}
    return [_("Approves low risk automatically"), used, *[sample] * bool(rule.sample_percent)]


def _policy(policy: Policy) -> list[str]:
    if policy.autonomy == Policy.Autonomy.DRAFT_ONLY:
        return [_("It is written and kept, and never carried out.")]
    phrases = [_approvals(policy.quorum, policy.group or (_("admins") if policy.kind in kinds_for_admins() else None))]
    if policy.requester_may_approve is not None:
        phrases.append(_("the requester may approve") if policy.requester_may_approve else _("never the requester"))
    if policy.one_by_one:
        phrases.append(_("one by one"))
    if policy.factor_afresh:
        phrases.append(_("a fresh second factor for high risk"))
    if policy.allowed_domains:
        phrases.append(_("only to %(domains)s") % {"domains": ", ".join(policy.allowed_domains)})
    phrases.append(_("waits %(time)s") % {"time": _exactly(policy.waits_for)})
    if policy.fallback_group and policy.fallback_after:
        names = {"group": policy.fallback_group, "time": _exactly(policy.fallback_after)}
        phrases.append(_("%(group)s takes over after %(time)s") % names)
    return [*phrases, _("an approval is good for %(time)s") % {"time": _exactly(policy.good_for)}]


def _approvals(count: int, group: object) -> str:
    if group:
        words = ngettext("%(n)d approval from %(group)s", "%(n)d approvals from %(group)s", count)
    else:
        words = ngettext("%(n)d approval from any reviewer", "%(n)d approvals from any reviewers", count)
    return words % {"n": count, "group": group}


def _exactly(span: timedelta) -> str:
    seconds = round(span.total_seconds())
    if seconds % 86400 == 0:
        return ngettext("%(n)d day", "%(n)d days", seconds // 86400) % {"n": seconds // 86400}
    if seconds % 3600 == 0:
        return ngettext("%(n)d hour", "%(n)d hours", seconds // 3600) % {"n": seconds // 3600}
    if seconds % 60 == 0:
        return ngettext("%(n)d minute", "%(n)d minutes", seconds // 60) % {"n": seconds // 60}
    return ngettext("%(n)d second", "%(n)d seconds", seconds) % {"n": seconds}
