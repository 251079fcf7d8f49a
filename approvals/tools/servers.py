"""Registering servers and marking their tools. Each change is audited. No admin means the command line."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from approvals import audit
from approvals.audit.chain import refusals_recorded
from approvals.models import Switches, Tool, ToolServer
from approvals.models.endpoints import host_of, require_web_address
from approvals.tools import catalog, client
from workflows.support.errors import TemporaryError
from workflows.support.people import Role, User, require_role
from workflows.support.refusals import Conflict, Invalid, NotAllowed

NAME = re.compile(r"(?=.{1,30}$)[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*")


def add(admin: User | None, name: str, reach: client.Reach, reading: Sequence[str] = ()) -> ToolServer:
    with _as(admin, "add a tool server"):
        if reach.command and admin:
            raise NotAllowed(_("A local command can be registered only from the command line."))
        if not NAME.fullmatch(name):
            raise Invalid(_("Name it with up to 30 letters and digits, joined by single - or _ signs."))
        if not reach.command:
            require_web_address(reach.url)
        with client.connected(reach) as session:
            definitions = session.definitions
        place = Path(reach.command[0]).name if reach.command else host_of(reach.url)
        try:
            with transaction.atomic():
                server = ToolServer.objects.create(name=name, place=place[:300], reach=reach.to_stored())
                catalog.update(server, definitions)
                server.tools.filter(pk__in=[catalog.get(name, each).pk for each in reading]).update(reads=True)
                audit.record(admin, "tool_server.added", name, host=place, reads=list(reading))
        except IntegrityError:
            raise Conflict(_("There is already a server called “%(name)s”.") % {"name": name}) from None
    return server


def check(admin: User | None, server: ToolServer) -> None:
    with _as(admin, "mark a tool"), catalog.connected(server):
        pass


def mark(admin: User | None, seen: Tool, *, reads: bool, risk: str) -> None:
    """The marks are for the definition that was seen."""
    with _as(admin, "mark a tool"), transaction.atomic():
        row = Tool.objects.filter(pk=seen.pk, definition_json=seen.definition_json)
        if not row.update(reads=reads, risk=risk, changed_at=None):
            raise changed_meanwhile(seen.name)
        before, after = {"reads": seen.reads, "risk": seen.risk}, {"reads": reads, "risk": risk}
        if before != after:
            Switches.book_refile()
            audit.record(admin, "tool.marked", seen.full_name, before=before, after=after)


def changed_meanwhile(name: str) -> Conflict:
    return Conflict(_("The tool “%(name)s” has changed since you opened this. Look at it again.") % {"name": name})


def remove(admin: User | None, server: ToolServer) -> None:
    with _as(admin, "remove a tool server"), transaction.atomic():
        if ToolServer.objects.filter(pk=server.pk).delete()[0]:
            Switches.book_refile()
            audit.record(admin, "tool_server.removed", server.name, host=server.place)


@contextmanager
def _as(admin: User | None, attempt: str) -> Iterator[None]:
    with refusals_recorded(admin, attempt) if admin else nullcontext():
        if admin:
            require_role(admin, Role.ADMIN)
        try:
            yield
        except TemporaryError as error:
            raise Invalid(str(error)) from None
