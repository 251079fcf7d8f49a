"""Changing the settings that apply to every action. Each change is audited."""

from typing import Any

from django.db import transaction

from approvals import audit
from approvals.models import Switches
from workflows.support.people import Role, User, require_role


def set_just_me(admin: User, on: bool, reason: str = "") -> None:
    """Let reviewers approve what they asked for themselves, wherever a policy does not say otherwise."""
    _change(admin, "just_me", on, reason)


def set_paused(admin: User, on: bool, reason: str = "") -> None:
    _change(admin, "paused", on, reason)


def set_own_domains(admin: User, domains: list[str], reason: str = "") -> None:
    _change(admin, "own_domains", domains, reason)


def set_senders(admin: User, senders: list[str], reason: str = "") -> None:
    _change(admin, "senders", senders, reason)


@transaction.atomic
def set_mail_rate(admin: User, a_minute: int, reason: str = "") -> None:
    """0 is no limit."""
    _change(admin, "mail_rate", a_minute, reason)
    Switches.objects.update(next_mail_at=None)


@transaction.atomic
def _change(admin: User, name: str, value: Any, reason: str) -> None:
    require_role(admin, Role.ADMIN)
    switches = Switches.locked()
    before = getattr(switches, name)
    if before != value:
        setattr(switches, name, value)
        switches.save(update_fields=[name])
        Switches.book_refile()
        audit.record(admin, "policy.switched", name, reason=reason, before=before, after=value)
