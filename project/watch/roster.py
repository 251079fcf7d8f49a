"""Every change to a watch or a pin. Each is tried first, so that a mistake is found while it is still on the page."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from approvals.proposals import drafts
from project.accounts.models import User
from project.flows.watch.flow import proposal
from project.flows.watch.terms import Terms
from project.saved_queries.models import Alert, Pin
from project.watch import previews
from workflows.support.people import Role, require_role
from workflows.support.refusals import Invalid
from workflows.triggers.schedules import timetable as schedules
from workflows.triggers.schedules.models import Schedule

MOST_PINS = 10


def save_watch(user: User, watch: Schedule | None, terms: Terms, cron: str, time_zone: str) -> Schedule:
    require_role(user, Role.MEMBER)
    previews.require_judgeable(user, terms)
    sample = proposal(terms, terms.title, terms.note)
    drafts.check(sample.kind_name, drafts.dump(sample), user)
    fields: dict[str, Any] = {"input": terms.model_dump(mode="json"), "title": terms.title, "time_zone": time_zone}
    with transaction.atomic():
        saved = schedules.keep(watch, user, "watch", "watch", cron=cron, **fields)
        if watch and _key(watch) != terms.key(watch.public_id):
            Alert.objects.filter(owner=watch.owner, key=_key(watch)).delete()
    return saved


@transaction.atomic
def delete_watch(user: User, watch: Schedule) -> None:
    schedules.delete(watch, user)
    Alert.objects.filter(owner=watch.owner, key=_key(watch)).delete()


def _key(watch: Schedule) -> str:
    return Terms.model_validate(watch.input).key(watch.public_id)


def save_pin(user: User, pin: Pin | None, title: str, sql: str) -> Pin:
    """Pinning the same query again renames it."""
    require_role(user, Role.MEMBER)
    if not previews.ask(user, sql)[0]["tables"]:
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
