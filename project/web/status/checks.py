"""Tries each part that Countersign depends on, and says how to mend it. Only what has been set up is contacted."""

from collections.abc import Callable
from dataclasses import dataclass

from django.conf import settings
from django.db import DatabaseError, connection, models, transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from project.accounts import key_check
from project.accounts.models import User
from project.config import schema
from project.config.environment import BadSetting
from project.stack.celery import app
from workflows import claude
from workflows.mail import mailer
from workflows.models import Process
from workflows.runtime import presence, room
from workflows.runtime.jobs import QUEUES
from workflows.sources import weather
from workflows.support import clock
from workflows.support.redaction import redact
from workflows.translator import for_reader
from workflows.triggers.models import Trigger


class State(models.TextChoices):
    OK = "ok", gettext_lazy("Working")
    OFF = "off", gettext_lazy("Not set up")
    UNTRIED = "untried", gettext_lazy("Not tried")
    FAILED = "failed", gettext_lazy("Needs attention")


@dataclass(frozen=True)
class Finding:
    name: str
    label: str
    state: State
    detail: str
    fix: str


class Off(Exception):
    """It has not been set up, which is allowed. The arguments say what happens instead, and how to set it up."""


class Untried(Exception):
    pass


class NoRoom(Exception):
    pass


def run(*, outside: bool) -> list[Finding]:
    return [*own_parts(), *outside_services(outside)]


def own_parts() -> list[Finding]:
    return [
        _try("database", _("Database"), _database, _database_fix()),
        _try("broker", _("Broker"), _broker, _broker_fix()),
        _try("workers", _("Workers"), _workers, _("Run “countersign up”, or “countersign worker”.")),
        _try("scheduler", _("Scheduler"), _scheduler, _("Run “countersign up”, or “countersign scheduler”.")),
        *_mailboxes(),
    ]


def outside_services(outside: bool) -> list[Finding]:
    """Without `outside`, other people's services are left alone: they can be slow, and Claude charges."""
    return [
        _try("mail", _("Mail"), lambda: _mail(outside), _("Check EMAIL_URL, and that it may send as EMAIL_FROM.")),
        _try("weather", _("Weather"), lambda: _weather(outside), _("Check the city in Settings, and CWA_API_KEY.")),
        _try("claude", "Claude", lambda: _claude(outside), _("Check ANTHROPIC_API_KEY and COUNTERSIGN_MODEL.")),
    ]


def _try(name: str, label: str, check: Callable[[], str], fix: str) -> Finding:
    try:
        state, detail, fix = State.OK, check(), ""
    except Off as off:
        state, (detail, fix) = State.OFF, off.args
    except Untried as untried:
        state, detail, fix = State.UNTRIED, str(untried), ""
    except BadSetting as error:
        state, detail, fix = State.FAILED, str(error), ""
    except NoRoom as error:
        state, detail, fix = State.FAILED, str(error), _("Delete other files from that disk, or enlarge it.")
    except schema.TooOld as error:
        state, detail, fix = State.FAILED, str(error), error.fix
    except DatabaseError:
        state, detail, fix = State.UNTRIED, _("This can't be tried until the database works."), ""
    except Exception as error:
        state, detail = State.FAILED, str(error).strip().partition("\n")[0] or type(error).__name__
    return Finding(name, label, state, redact(detail), fix)


def _database() -> str:
    try:
        room.require()
    except room.DiskFull as full:
        raise NoRoom(full) from full
    except DatabaseError:
        pass  # What follows says better why it can't be used.
    schema.prepare()
    try:
        key_check.require_same_key()
        with transaction.atomic():
            Process.objects.filter(duty="").update(duty="")  # changes nothing, but needs the right to write
    except DatabaseError as error:
        raise schema.Unusable(error) from error
    config = connection.settings_dict
    place = f"{config['HOST']}/{config['NAME']}" if config["HOST"] else config["NAME"]
    return f"{connection.display_name}, {place}"


def _database_fix() -> str:
    if connection.vendor == "sqlite":
        return _("Check the disk and the permissions of COUNTERSIGN_HOME, or restore a backup.")
    return _("Check that PostgreSQL is running and that DATABASE_URL is right.")


def _broker() -> str:
    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)
        with broker.SimpleQueue("doctor", no_ack=True) as queue:
            queue.put("hello")
            queue.clear()
        return f"Redis, {broker.hostname}" if settings.REDIS_URL else _("A folder, which serves this machine alone.")


def _broker_fix() -> str:
    if settings.REDIS_URL.startswith("rediss:"):
        return _("Check that Redis is running and that REDIS_URL is right. Name a private authority in SSL_CERT_FILE.")
    if settings.REDIS_URL:
        return _("Check that Redis is running and that REDIS_URL is right.")
    return _("Check the disk and the permissions of COUNTERSIGN_HOME.")


def _alive(duty: str) -> int:
    return Process.objects.filter(duty=duty, seen_at__gte=clock.now() - presence.SILENCE).count()


def _workers() -> str:
    clock.sync()
    counts = {queue: _alive(queue) for queue in QUEUES}
    if idle := [queue for queue, count in counts.items() if not count]:
        raise LookupError(_("No worker is serving these queues: %(queues)s.") % {"queues": ", ".join(idle)})
    return _("%(runs)d for runs, %(sending)d for sending.") % counts


def _scheduler() -> str:
    if not (count := _alive(presence.SCHEDULER)):
        raise LookupError(_("No scheduler is running, so retries, deadlines and schedules are standing still."))
    return _("%(count)d running.") % {"count": count}


def _mailboxes() -> list[Finding]:
    """Nothing, unless some are read. A webhook is left out, since any stranger can make its last call a failure."""
    try:
        read = list(Trigger.objects.filter(kind=Trigger.Kind.MAILBOX, is_paused=False).order_by("name"))
    except (DatabaseError, BadSetting):
        return []
    if not read:
        return []

    def check() -> str:
        if failing := [f"{each.name}: {for_reader(each.error)}" for each in read if each.is_failing]:
            raise LookupError(" ".join(failing))
        return ", ".join(each.name for each in read)

    return [_try("mailboxes", _("Mailbox"), check, _("Open it under Automations, and check its settings."))]


def _mail(outside: bool) -> str:
    if not settings.EMAIL_URL:
        raise Off(_("Emails are saved to the outbox, not sent."), _("To send them, set EMAIL_URL and EMAIL_FROM."))
    if not outside:
        raise Untried(mailer.destination())
    mailer.check()
    return _("%(server)s accepted the sender. Nothing was sent.") % {"server": mailer.destination()}


def _weather(outside: bool) -> str:
    cities = User.objects.filter(is_active=True).exclude(city="").order_by("pk").values_list("city", flat=True)
    if not (city := cities.first()):
        raise Off(_("Nobody has named a city, so briefs have no weather."), _("Name yours in Settings."))
    if not outside:
        raise Untried(city)
    weather.read_weather(city, clock.now())
    return _("There is a forecast for %(city)s.") % {"city": city}


def _claude(outside: bool) -> str:
    if not claude.has_claude():
        raise Off(_("Briefs are written from a plain template."), _("To use Claude, set ANTHROPIC_API_KEY."))
    if not outside:
        raise Untried(settings.COUNTERSIGN_MODEL)
    claude.check()
    return _("%(model)s answered.") % {"model": settings.COUNTERSIGN_MODEL}
