"""The filters of the approval pages."""

from datetime import datetime
from typing import Any

from django import template
from django.template.defaultfilters import date
from django.utils import timezone

from approvals.learning import guidance
from approvals.models import Action
from approvals.policy import conditions
from approvals.proposals import diffs
from approvals.proposals.cautions import cautions
from approvals.statuses import IN_EFFECT, Status
from approvals.web.calls import changed_lines, parts_of
from approvals.web.summaries import changes, in_words, policy_name, subject_of
from approvals.web.unseen import reveal, reveal_code
from approvals.web.words import choice_label, field_label
from workflows.models import Run
from workflows.support import clock
from workflows.templatetags.ui import duration, pretty

register = template.Library()


@register.filter
def distance(moment: datetime | None) -> str:
    """How far from now, in either direction."""
    return duration(max(abs((clock.now() - moment).total_seconds()), 1)) if moment else ""


@register.filter
def kind_icon(kind: str) -> str:
    return {"email": "mail", "task": "todos", "webhook": "link"}.get(kind, "workflow")


register.filter("status_label", lambda status: Status(status).label)
register.filter(reveal)
register.filter(reveal_code)
register.filter(parts_of)
register.filter(cautions)
register.filter(policy_name)
register.filter(subject_of)
register.filter(field_label)
register.filter(choice_label)
register.filter(in_words)
register.filter(changes)
register.filter("as_condition", conditions.describe)


@register.filter
def changed_to(old: Any, new: Any) -> list[tuple[str, str]]:
    return diffs.to_the_point(pretty(old), pretty(new))


@register.filter
def guidance_lines(action: Action) -> list[tuple[str, str]]:
    """While it is open, against the guidance that it would replace."""
    payload = action.current.payload
    before = guidance.in_use(payload["workflow"], payload["step"]) if action.is_open else payload["text"]
    return changed_lines(before, payload["text"])


@register.filter
def pairs(fields: dict[str, Any]) -> list[tuple[str, Any]]:
    """In a template `fields.items` would find a field named "items", and hide all the others."""
    return list(fields.items())


@register.filter
def is_structured(value: Any) -> bool:
    return isinstance(value, dict | list)


@register.filter
def is_flat(value: Any) -> bool:
    return isinstance(value, dict) and bool(value) and not any(map(is_structured, value.values()))


@register.filter
def exactly(moment: datetime) -> str:
    """For paper, where "today" means nothing."""
    return date(timezone.localtime(moment), "Y-m-d H:i:s O")


@register.filter
def already_done(run: Run, user: Any) -> list[Action]:
    if run.ending not in (Run.Status.FAILED, Run.Status.CANCELLED):
        return []
    return list(Action.objects.visible_to(user).filter(run=run, status__in=IN_EFFECT).order_by("pk")[:100])
