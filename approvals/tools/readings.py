"""Calling a tool that an admin marked as reading. What it returns is evidence."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from approvals import audit
from approvals.models import Reading, Tool
from approvals.tools import catalog, client
from workflows.definitions.evidence import Evidence, Stored
from workflows.support import clock, codec
from workflows.support.errors import PermanentError, TemporaryError
from workflows.support.people import User

SECONDS = 30
KEPT_FOR, MOST_SHOWN, LONGEST_SHOWN = timedelta(minutes=15), 5, 20_000


class NeedsApproval(PermanentError):
    def __init__(self, tool: Tool) -> None:
        words = _("The tool “%(name)s” is not marked as reading, so a call to it needs approval.")
        super().__init__(words % {"name": tool.full_name})


def read(tool: Tool, arguments: dict[str, Any]) -> client.Answer:
    if not tool.reads:
        raise NeedsApproval(tool)
    catalog.check_arguments(tool, arguments)
    with catalog.connected(tool.server) as session:
        if session.definitions.get(tool.name) != tool.definition:
            raise NeedsApproval(tool)
        try:
            return session.call(tool.name, arguments, SECONDS)
        except client.NoAnswer as error:
            raise TemporaryError(str(error)) from None


def as_evidence(tool: Tool, arguments: dict[str, Any], value: Any) -> Evidence:
    source = f"{tool.server.name} · {tool.name}"
    return Evidence(tool="read_tool", source=source, query=tool.name, params=arguments, result=value)


@transaction.atomic
def keep(user: User, token: Any, tool: Tool, arguments: dict[str, Any], answer: client.Answer) -> None:
    """For an outside agent, which has no timeline to show what it read."""
    if not answer.is_error:
        text = codec.as_text(answer.value)
        value = answer.value if len(text) <= LONGEST_SHOWN else f"{(answer.text or text)[:LONGEST_SHOWN]}…"
        Reading.objects.create(token=token.public_id, evidence_json=Stored.of(as_evidence(tool, arguments, value)).text)
    audit.record(user, "tool.read", tool.full_name, token=str(token))


def latest(token: Any) -> list[Evidence]:
    rows = Reading.objects.filter(token=token.public_id, created_at__gt=clock.now() - KEPT_FOR).order_by("-pk")
    return [Evidence(**codec.loads(row.evidence_json)) for row in rows[:MOST_SHOWN]]


def forget_old_readings() -> None:
    if (old := Reading.objects.filter(created_at__lte=clock.now() - KEPT_FOR)).exists():
        with transaction.atomic():
            old.delete()
