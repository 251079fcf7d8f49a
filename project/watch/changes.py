"""Every change to a watch or a pin. Each is tried first, so that a mistake is found while it is still on the page."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from approvals import drafts
from project.accounts.models import User
from project.flows.watch.flow import proposal
from project.flows.watch.terms import Terms
from project.watch import trying
from project.watch.models import Alert, Pin
from workflows.people import Role, require_role
from workflows.refusals import Invalid
from workflows.schedules import changes as schedules
from workflows.schedules.models import Schedule

MOST_PINS = 10


def save_watch(user: User, watch: Schedule | None, terms: Terms, cron: str, time_zone: str) -> Schedule:
    """Data that is stale or empty today does not stop a watch being saved: reporting that is part of its job."""
    require_role(user, Role.MEMBER)
    trying.ask(user, terms.sql)
    sample = proposal(terms, terms.title, terms.note)
    drafts.check(sample.kind_name, drafts.dump(sample), user)
    fields: dict[str, Any] = {"input": terms.model_dump(mode="json"), "title": terms.title, "time_zone": time_zone}
    if watch is None:
        # Checks go on while a proposal waits, or a failing source would go unreported for as long.
        return schedules.create(user, "watch", cron, email_result=False, may_overlap=True, managed_at="watch", **fields)
    with transaction.atomic():
        saved = schedules.update(watch, user, cron=cron, **fields)
        _forget(watch)
    return saved


@transaction.atomic
def delete_watch(user: User, watch: Schedule) -> None:
    schedules.delete(watch, user)
    _forget(watch)


def _forget(before: Schedule) -> None:
    """Drop what was remembered for terms that no watch has any longer."""
    key = Terms.model_validate(before.input).key
    others = Schedule.objects.filter(owner=before.owner, workflow="watch")
    if all(Terms.model_validate(other.input).key != key for other in others):
        Alert.objects.filter(owner=before.owner, key=key).delete()


def save_pin(user: User, pin: Pin | None, title: str, sql: str) -> Pin:
    """Pinning the same query again renames it."""
    require_role(user, Role.MEMBER)
    if not trying.ask(user, sql)[0]["tables"]:
        raise Invalid(_("The query reads no table, so it has no figures to show."))
    with transaction.atomic():
        User.objects.select_for_update(no_key=True).get(pk=user.pk)
        pin = pin or user.pins.filter(sql=sql).first() or Pin(owner=user)
        if pin.pk is None and user.pins.count() >= MOST_PINS:
            raise Invalid(_("A brief holds at most %(limit)d queries. Unpin one first.") % {"limit": MOST_PINS})
        pin.title, pin.sql = title, sql
        pin.save()
    return pin


def unpin(user: User, pin: Pin) -> None:
    require_role(user, Role.MEMBER)
    user.pins.filter(pk=pin.pk).delete()
