"""What each server offers. Every connection lists the tools again, so no call is made on a definition that is stale."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from approvals import audit, signing
from approvals.models import Switches, Tool, ToolServer
from approvals.statuses import Risk
from approvals.tools import client
from workflows.definitions.evidence import Evidence
from workflows.support import clock
from workflows.support.people import User
from workflows.support.redaction import storable
from workflows.support.refusals import Invalid

# The evidence that holds a tool's definition. The name is inside signed text.
DEFINITION = "tool_definition"


def find(server: str, name: str) -> Tool | None:
    return Tool.objects.select_related("server").filter(server__name=storable(server), name=storable(name)).first()


def get(server: str, name: str) -> Tool:
    if tool := find(server, name):
        return tool
    names = {"server": server[:100], "name": name[:200]}
    if known := list(Tool.objects.filter(server__name=storable(server)).values_list("name", flat=True)[:50]):
        words = _("The server “%(server)s” has no tool “%(name)s”. Its tools are: %(known)s.")
        raise Invalid(words % {**names, "known": ", ".join(known)})
    raise Invalid(_("No server is registered as “%(server)s”. An admin can add one on the policy page.") % names)


def check_arguments(tool: Tool, arguments: dict[str, Any]) -> None:
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    schema = tool.definition["inputSchema"]
    try:
        checker = validators.validator_for(schema, default=Draft202012Validator)
        # An empty registry, or a `$ref` could have us fetch any address.
        problem = exceptions.best_match(checker(schema, registry=Registry()).iter_errors(arguments))
    except Exception as error:
        raise Invalid(_("The tool's schema can't be read: %(why)s") % {"why": str(error)[:200]}) from None
    if problem:
        why = ": ".join(filter(None, [".".join(map(str, problem.absolute_path)), problem.message]))
        raise Invalid(_("The arguments don't fit the tool's schema. %(why)s") % {"why": why[:500]})


@contextmanager
def connected(server: ToolServer) -> Iterator[client.Session]:
    with client.connected(client.Reach.stored_as(server.reach)) as session:
        update(server, session.definitions)
        yield session


@transaction.atomic
def update(server: ToolServer, definitions: dict[str, dict[str, Any]]) -> None:
    if not ToolServer.objects.filter(pk=server.pk).update(checked_at=clock.now()):
        return
    known = {tool.name: tool for tool in Tool.objects.filter(server=server)}
    changed = [tool for name, tool in known.items() if tool.definition != definitions.get(name)]
    for tool in changed:
        row = Tool.objects.filter(pk=tool.pk)
        if tool.name in definitions:
            text = signing.to_text(definitions[tool.name])
            row.update(definition_json=text, reads=False, risk=Risk.HIGH, changed_at=clock.now())
        else:
            row.delete()
    Tool.objects.bulk_create(
        Tool(server=server, name=name, definition_json=signing.to_text(definition))
        for name, definition in definitions.items()
        if name not in known
    )
    if changed:
        Switches.book_refile()
        audit.record(None, "tool.changed", server.name, tools=[tool.name for tool in changed])


def as_evidence(tool: Tool) -> Evidence:
    """An action rests on its tool's definition as on any other fact, so a change returns it to its reviewers."""
    params = [tool.server.name, tool.name]
    return Evidence(tool=DEFINITION, source=f"{tool.server.name} · {tool.name}", params=params, result=tool.definition)


def reread(user: User, evidence: Evidence) -> Evidence:
    return as_evidence(get(*evidence.params))
