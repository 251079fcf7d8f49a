"""An automatic rule that sends a sample to people stays on only while that sample, and what writes it, is unchanged."""

import secrets

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals import audit
from approvals.models import OUTSIDE, Action, Rule, Strike, Switches
from approvals.policy.terms import name_of
from approvals.reasons import Reason, translated
from workflows.notices.sender import notify
from workflows.support import clock
from workflows.support.people import admins, speaking_as

# In a version's grounds: the rule that would have approved it.
SAMPLE_OF = "sample_of"


def picks(rule: Rule) -> bool:
    """By chance alone, so that no proposer can tell which will be looked at."""
    return secrets.randbelow(100) < rule.sample_percent


def note_correction(action: Action) -> None:
    """In the decision's transaction. The rule is left for afterwards, since its lock comes before the audit trail's."""
    if rule := action.current.grounds.get(SAMPLE_OF):
        Strike.objects.create(rule_id=rule, action_id=action.public_id)
        transaction.on_commit(switch_off_struck, robust=True)


def switch_off_struck() -> None:
    for strike in Strike.objects.order_by("pk"):
        why = Reason(
            gettext_noop("A reviewer corrected one of its samples: %(link)s"), link=_link("action", strike.action_id)
        )
        with transaction.atomic():
            _switch_off(Rule.objects.filter(public_id=strike.rule_id), why)
            Strike.objects.filter(pk=strike.pk).delete()


def guidance_changed(workflow: str) -> None:
    why = Reason(gettext_noop("The guidance has changed, so its record no longer holds."))
    _switch_off(Rule.objects.filter(sample_percent__gt=0, policy__workflow__in=[workflow, ""]), why)


def notice_a_new_model() -> None:
    if Switches.read().model == settings.COUNTERSIGN_MODEL:
        return
    with transaction.atomic():
        switches = Switches.locked()
        is_a_change, switches.model = switches.model not in ("", settings.COUNTERSIGN_MODEL), settings.COUNTERSIGN_MODEL
        switches.model_changed_at = clock.now() if is_a_change else switches.model_changed_at
        switches.save(update_fields=["model", "model_changed_at"])
        if is_a_change:
            why = Reason(gettext_noop("The model has changed, so its record no longer holds."))
            _switch_off(Rule.objects.filter(sample_percent__gt=0).exclude(policy__workflow=OUTSIDE), why)


def _switch_off(rules: QuerySet[Rule], why: str) -> None:
    Switches.locked()  # Admins take turns on this, and it comes before any rule.
    found = list(rules.filter(enabled=True, effect=Rule.Effect.AUTOMATIC).select_related("policy"))
    if found:
        Rule.objects.filter(pk__in=[rule.pk for rule in found]).update(enabled=False)
        Switches.book_refile()
    for rule in found:
        audit.record(
            None, "rule.changed", name_of(rule), reason=why, before={"enabled": True}, after={"enabled": False}
        )
        for admin in admins():
            with speaking_as(admin):
                subject = _("The rule “%(name)s” has switched itself off.") % {"name": rule.name}
                notify(admin, subject, "\n\n".join([translated(why), _link("rule", rule.public_id)]))


def _link(route: str, public_id: str) -> str:
    return f"{settings.COUNTERSIGN_URL}{reverse(route, args=[public_id])}"
