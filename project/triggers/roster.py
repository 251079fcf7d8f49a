"""Adding, changing and removing triggers. Each change is audited. In place of an admin, None is the command line."""

from dataclasses import replace
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import F
from django.utils.translation import gettext as _

from approvals import audit
from project.accounts.models import User
from project.flows.reply.flow import reply
from workflows.engine import runs
from workflows.sources import catalog
from workflows.support import clock, codec, vault
from workflows.support.people import Role, require_role
from workflows.support.refusals import Conflict, Invalid
from workflows.triggers import arrivals, webhooks
from workflows.triggers.mailboxes import checks, imap, sorting
from workflows.triggers.mailboxes.imap import Account
from workflows.triggers.models import Arrival, Trigger

RANGES = {"every": (1, 86_400), "hourly_cap": (1, 100_000)}
FIRST_LOOK_SECONDS = 2
TERMS = ("name", "workflow", "owner", "input_json", "every", "hourly_cap", "verified_by")
# Providers that are known to put their own Authentication-Results on top of every message.
PROVIDERS = {"imap.gmail.com": "mx.google.com", "outlook.office365.com": "*"}


def add(admin: User | None, account: Account | None, **terms: Any) -> Trigger:
    """A mailbox, which is opened at once, or without an account a webhook."""
    _require(admin)
    trigger = Trigger(kind=Trigger.Kind.MAILBOX if account else Trigger.Kind.WEBHOOK)
    _set(trigger, terms)
    if account:
        trigger.secret, trigger.place = account.encrypt(), account.place
        trigger.verified_by = trigger.verified_by or PROVIDERS.get(account.host, "")
        checks.begin(trigger, account)
    else:
        trigger.secret = vault.encrypt(webhooks.new_secret())
    _save(admin, trigger, "trigger.added", None, after=_snapshot(trigger))
    if trigger.old_to:
        # So that its old messages are known for what they are, even if no worker starts for a long while.
        checks.check(trigger, FIRST_LOOK_SECONDS)
        trigger.refresh_from_db()
    return trigger


def change(admin: User | None, trigger: Trigger, sign_in: dict[str, Any] | None = None, **terms: Any) -> None:
    """`sign_in` has a mailbox's new `password` and `grant`, which are tried first."""
    _require(admin)
    before = _snapshot(trigger)
    _set(trigger, terms)
    fields = [name for name in TERMS if name.removesuffix("_json") in terms]
    if sign_in:
        account = replace(Account.decrypt(trigger.secret), **sign_in)
        with imap.opened(account):
            trigger.secret, trigger.failures = account.encrypt(), 0
        fields += ["secret", "failures"]
    if trigger.is_mailbox:
        trigger.due_at = clock.now()
    after = _snapshot(trigger) | ({"new_secret": True} if sign_in else {})
    if changed := [name for name in after if before.get(name) != after[name]]:
        sides = [{name: side.get(name) for name in changed} for side in (before, after)]
        _save(admin, trigger, "trigger.changed", [*fields, "due_at"], before=sides[0], after=sides[1])


@transaction.atomic
def set_paused(admin: User | None, trigger: Trigger, paused: bool) -> None:
    """A check that is under way is overtaken. What arrives meanwhile is read once the trigger resumes."""
    _require(admin)
    found = Trigger.objects.filter(pk=trigger.pk, is_paused=not paused)
    if found.update(is_paused=paused, fence=F("fence") + 1, lease_until=clock.now()):
        audit.record(admin, "trigger.changed", trigger.name, before={"paused": not paused}, after={"paused": paused})


@transaction.atomic
def check_now(admin: User | None, trigger: Trigger) -> None:
    _require(admin)
    Trigger.objects.filter(pk=trigger.pk, kind=Trigger.Kind.MAILBOX).update(due_at=clock.now())
    checks.CHECK.wake(trigger.pk)


@transaction.atomic
def queue_again(admin: User | None, trigger: Trigger) -> int:
    """The messages whose run could not be started."""
    _require(admin)
    return trigger.arrivals.filter(outcome=Arrival.Outcome.FAILED).update(outcome=Arrival.Outcome.QUEUED, detail="")


@transaction.atomic
def renew_secret(admin: User | None, trigger: Trigger) -> None:
    _require(admin)
    found = Trigger.objects.filter(pk=trigger.pk, kind=Trigger.Kind.WEBHOOK)
    if found.update(secret=vault.encrypt(webhooks.new_secret())):
        audit.record(admin, "trigger.changed", trigger.name, after={"new_secret": True})


@transaction.atomic
def remove(admin: User | None, trigger: Trigger) -> None:
    """Its runs and bounces stay. Messages that have started nothing are still in the mailbox."""
    _require(admin)
    for found in Trigger.objects.select_for_update().filter(pk=trigger.pk):
        found.marks.all().delete()
        found.arrivals.filter(run=None, link="").delete()
        found.delete()
        audit.record(admin, "trigger.removed", trigger.name, before=_snapshot(trigger))


def _require(admin: User | None) -> None:
    if admin:
        require_role(admin, Role.ADMIN)


def _set(trigger: Trigger, terms: dict[str, Any]) -> None:
    for name, value in terms.items():
        if name == "input":
            if not isinstance(value, dict):
                raise Invalid(_("The input must be an object of names and values."))
            trigger.input_json = codec.dumps(value)
        else:
            setattr(trigger, name, value)
    trigger.name = " ".join(trigger.name.split())
    if not (0 < len(trigger.name) <= 100 and trigger.name.isprintable()):
        raise Invalid(_("Give the trigger a name of up to 100 characters."))
    if Trigger.objects.filter(name=trigger.name).exclude(pk=trigger.pk).exists():
        raise _taken(trigger)
    for name, (least, most) in RANGES.items():
        if not least <= getattr(trigger, name) <= most:
            raise Invalid(
                _("%(name)s must be from %(least)d to %(most)d.") % {"name": name, "least": least, "most": most}
            )
    if len(trigger.verified_by) > 255 or len(trigger.verified_by.split()) > 1 or not trigger.verified_by.isprintable():
        raise Invalid(_("The provider's name is one word, such as mx.google.com."))
    workflow = runs.find_workflow(trigger.workflow)
    if problem := arrivals.why_not_start(trigger):
        raise Invalid(problem)
    if trigger.is_mailbox:
        if taken := sorted(trigger.input.keys() & sorting.SAMPLE.keys()):
            raise Invalid(_("“%(name)s” comes from each message, so the input can't set it.") % {"name": taken[0]})
        runs.checked_input(workflow, sorting.SAMPLE | trigger.input)
    if workflow is reply:
        if not trigger.is_mailbox:
            # What the trigger leaves unsaid, a webhook's body could say.
            trigger.input_json = codec.dumps({"instructions": "", "tables": {}, "documents": []} | trigger.input)
        _check_sources(trigger.owner, trigger.input)


def _check_sources(owner: User, given: dict[str, Any]) -> None:
    tables = {table.folded_name: table for table in catalog.tables_for(owner)}
    for name, column in dict(given.get("tables", {})).items():
        if not (table := tables.get(catalog.folded(name))):
            problem = _("%(owner)s may use no table called “%(name)s”. Share it with them first.")
            raise Invalid(problem % {"owner": owner, "name": name})
        if column is not None and column.casefold() not in (each.name.casefold() for each in table.columns):
            raise Invalid(_("“%(table)s” has no column “%(column)s”.") % {"table": name, "column": column})
    for name in given.get("documents", []):
        catalog.named(owner, name, "document")


def _save(admin: User | None, trigger: Trigger, event: str, fields: list[str] | None, **detail: Any) -> None:
    try:
        with transaction.atomic():
            trigger.save(update_fields=fields)
            audit.record(admin, event, trigger.name, **detail)
    except IntegrityError:
        raise _taken(trigger) from None


def _taken(trigger: Trigger) -> Conflict:
    return Conflict(_("There is already a trigger called “%(name)s”.") % {"name": trigger.name})


def _snapshot(trigger: Trigger) -> dict[str, Any]:
    found = {"name": trigger.name, "workflow": trigger.workflow, "owner": trigger.owner.username}
    of_a_mailbox = {name: getattr(trigger, name) for name in ("place", "every", "hourly_cap", "verified_by")}
    return (
        found | ({"input": trigger.input_json} if trigger.input else {}) | (of_a_mailbox if trigger.is_mailbox else {})
    )
