"""Takes a safeguard out of Countersign as it starts, to show that the harness notices.

Run in place of manage.py, with the sabotage's name in CHAOS_SABOTAGE. A name that has gone stops the start.
"""

import os
import pkgutil
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any
from unittest import mock

import django
from django.db import transaction

from project import cli


@dataclass(frozen=True)
class Sabotage:
    # The one function that is replaced, and what replaces it, which is given the original before its arguments.
    target: str
    instead: Callable[..., Any]
    promise: str
    # The faults and the work that the safeguard is there for.
    faults: tuple[str, ...] = ()
    every_order: dict[str, Any] = field(default_factory=dict)
    embedded: bool = True
    # For what is called while Django is being set up.
    is_early: bool = False

    def apply(self) -> None:
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
        if not self.is_early:
            django.setup()
        instead = partial(self.instead, pkgutil.resolve_name(self.target))
        mock.patch(self.target, lambda *arguments, **options: instead(*arguments, **options)).start()


def always(answer: Any) -> Callable[..., Any]:
    return lambda *arguments, **options: answer


def in_one_transaction(register: Any, job: Any) -> None:
    register(replace(job, run=transaction.atomic(job.run)) if job.name == "action" else job)


def with_a_new_mark(arrival_of: Any, letter: Any, *rest: Any) -> Any:
    letter.mark = secrets.token_hex()
    return arrival_of(letter, *rest)


def at_the_present_versions(approve: Any, user: Any, seen: list[tuple[str, int]], reason: str) -> Any:
    from approvals.models import Action

    return approve(user, [(each, Action.objects.get(public_id=each).version) for each, _version in seen], reason)


def again_and_again(claim: Any, action: Any, *rest: Any) -> Any:
    from workflows.support.refusals import Conflict

    try:
        return claim(action, *rest)
    except Conflict:
        action.refresh_from_db()
        if action.status != "executing":
            raise
        return action


SABOTAGES = {
    "fencing": Sabotage(
        "workflows.engine.fences.held_at",
        lambda held_at, branch_id, *rest: {"id": branch_id},
        "No committed step repeated",
        ("freeze at step",),
        {"forks": True},
        embedded=False,
        is_early=True,
    ),
    "intent": Sabotage(
        "workflows.runtime.jobs.register",
        in_one_transaction,
        "No effect twice",
        ("kill at smtp kept", "kill at task created"),
        embedded=False,
        is_early=True,
    ),
    "deadline": Sabotage(
        "project.config.postgres.silence.patience",
        always(float("inf")),
        "Recovery in time",
        ("silence PostgreSQL",),
        embedded=False,
    ),
    "receipts": Sabotage(
        "workflows.runtime.outages.is_outage",
        always(False),
        "No receipt lost",
        ("fill the disk at smtp kept",),
        {"shape": "email"},
    ),
    "clock": Sabotage(
        "workflows.support.clock.now",
        lambda now: datetime.now(UTC),
        "Recovery in time",
        ("clock of runs ahead", "clock of sending ahead"),
        embedded=False,
    ),
    "cancel": Sabotage(
        "approvals.gate.run_is_stopped",
        always(False),
        "Nothing sent after a cancel",
        ("cancel at smtp body", "cancel at task asked"),
    ),
    "mailbox": Sabotage(
        "workflows.triggers.mailboxes.sorting.arrival_of",
        with_a_new_mark,
        "No order started twice",
        every_order={"way": "mailbox"},
    ),
    "webhook": Sabotage(
        "workflows.triggers.webhooks._signed_as_standard",
        lambda verify, *call: verify(*call) and secrets.token_hex(),
        "No order started twice",
        every_order={"way": "webhook"},
    ),
    "batch": Sabotage(
        "approvals.review.batches.approve",
        at_the_present_versions,
        "No effect differs from what was approved",
        every_order={"shape": "batch", "at_one_stroke": True},
    ),
    "permission": Sabotage(
        "approvals.delivery.permissions.claim",
        again_and_again,
        "No effect twice",
        every_order={"needs_permission": True},
    ),
    "tool": Sabotage(
        "approvals.kinds.tool_call.ToolCall.is_safe_to_repeat",
        always(True),
        "No effect twice",
        ("drop at tool called",),
        {"shape": "tool"},
    ),
    "shares": Sabotage(
        "approvals.delivery.shares.Shares.take",
        always(True),
        "No server holds more than its share of a sender",
        ("stall the mail server",),
        {"shape": "batch", "at_one_stroke": True},
    ),
    "backoff": Sabotage(
        "approvals.delivery.backoff.note",
        always(None),
        "A server that asks for a rest gets it",
        ("throttle tasks",),
        {"shape": "task"},
    ),
}

if __name__ == "__main__":
    SABOTAGES[os.environ["CHAOS_SABOTAGE"]].apply()
    cli.main()
