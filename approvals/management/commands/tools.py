import json
import shlex
import shutil
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from approvals.models import ToolServer
from approvals.statuses import Risk
from approvals.tools import catalog, servers
from approvals.tools.client import Reach
from workflows.support.commands import PlainCommand, add_verbs
from workflows.support.refusals import Invalid


class Command(PlainCommand):
    help = "Register MCP servers, whose tools workflows and agents can then call."

    def add_arguments(self, parser: ArgumentParser) -> None:
        summaries = {
            "add": "Register a server. Every tool needs approval, except those named by --read.",
            "list": "List the servers and their tools.",
            "mark": "Say that a tool only reads, or that it needs approval at some risk.",
            "check": "Ask a server for its tools again.",
            "remove": "Remove a server.",
        }
        parsers = add_verbs(parser, summaries)
        add = parsers["add"]
        where = add.add_mutually_exclusive_group(required=True)
        where.add_argument("--url")
        where.add_argument("--command", metavar="LINE", help="run without a shell, in the current folder")
        add.add_argument("--token", default="", help="for a URL: sent as a bearer token")
        add.add_argument("--secret", action="append", default=[], metavar="NAME=VALUE", help="for a command")
        add.add_argument("--read", action="append", default=[], metavar="TOOL", help="it runs without approval")
        parsers["mark"].add_argument("tool")
        how = parsers["mark"].add_mutually_exclusive_group(required=True)
        how.add_argument("--read", action="store_true")
        how.add_argument("--risk", choices=Risk.values)

    def handle(self, *args: Any, verb: str, as_json: bool, name: str = "", **options: Any) -> None:
        if verb == "list":
            found = [_described(each) for each in ToolServer.objects.order_by("name")]
            text = "\n".join(map(_lines, found)) or "There are no servers."
            self.stdout.write(json.dumps(found) if as_json else text)
            return
        if verb == "add":
            servers.add(None, name, _reach(**options), options["read"])
        if not (server := ToolServer.objects.filter(name=name).first()):
            raise Invalid(f"There is no server called “{name}”.")
        if verb == "mark":
            tool = catalog.get(name, options["tool"])
            servers.mark(None, tool, reads=options["read"], risk=options["risk"] or tool.risk)
        elif verb == "check":
            servers.check(None, server)
        shown = _described(server)
        if verb == "remove":
            servers.remove(None, server)
        self.stdout.write(json.dumps(shown) if as_json else f"Removed “{name}”." if verb == "remove" else _lines(shown))


def _reach(url: str | None, command: str | None, token: str, secret: list[str], **others: Any) -> Reach:
    if secret if url is not None else token:
        raise Invalid("--token is for a URL, and --secret for a command.")
    if url is not None:
        return Reach(url, token)
    if any(not each.partition("=")[0] or "=" not in each for each in secret):
        raise Invalid("Write each --secret as NAME=VALUE.")
    try:
        program, *arguments = shlex.split(command or "")
    except ValueError:
        raise Invalid("The command is empty, or has a quotation mark that is not closed.") from None
    if not (found := shutil.which(program)):
        raise Invalid(f"There is no program called “{program}”. Give its whole path.")
    secrets = {name: value for name, _equals, value in (each.partition("=") for each in secret)}
    return Reach(command=[str(Path(found).absolute()), *arguments], folder=str(Path.cwd()), secrets=secrets)


def _described(server: ToolServer) -> dict[str, Any]:
    shown = ("name", "reads", "risk", "says_it_reads")
    tools = [
        {name: getattr(tool, name) for name in shown} | {"changed": bool(tool.changed_at)}
        for tool in server.tools.all()
    ]
    return {"name": server.name, "place": server.place, "tools": tools}


def _lines(server: dict[str, Any]) -> str:
    def line(tool: dict[str, Any]) -> str:
        notes = ["reads, without approval" if tool["reads"] else f"needs approval, {tool['risk']} risk"]
        notes += ["its server says that it only reads"] * (tool["says_it_reads"] and not tool["reads"])
        notes += ["changed, and lost its marks"] * tool["changed"]
        return f"  {repr(tool['name'])[1:-1]:<24} {'; '.join(notes)}"

    return "\n".join([f"{server['name']} ({server['place']})", *map(line, server["tools"])])
