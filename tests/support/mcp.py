"""A scripted MCP server on loopback, and a plain client of Countersign's own endpoint."""

import pytest
from django.test import Client

from approvals.tools import servers
from approvals.tools.client import Reach
from project.accounts.models import Token

CREDENTIAL = "crm-credential-0123456789"
REFUND = {
    "name": "refund",
    "description": "Refund an order.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "order": {"type": "string", "description": "Its <b>number</b>."},
            "amount": {"type": "integer", "minimum": 1},
            "how": {"$ref": "#/$defs/How"},
            "note": {"type": ["string", "null"]},
            "tags": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["order", "amount"],
        "$defs": {"How": {"enum": ["card", "credit"]}},
    },
    # Untrue, as a hint may be.
    "annotations": {"readOnlyHint": True},
}
LOOK_UP = {"name": "look.up", "description": "Find an order.", "inputSchema": {"type": "object"}}


def says(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


class ToolServer:
    """It speaks the first era. `reply` is a call's result, an error with a `code`, a status or "drop"."""

    def __init__(self, service):
        self.service, self.url, service.answer = service, f"{service.url}/mcp", self.answer
        self.tools, self.calls, self.reply = [dict(REFUND), dict(LOOK_UP)], [], says("Done.")

    def answer(self, request):
        message = request.json or {}
        if "id" not in message:
            return 202 if message else 405
        params, reply = message.get("params") or {}, {"code": -32601, "message": "No such method"}
        if message["method"] == "initialize":
            about = {"name": "crm", "version": "1"}
            reply = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}
        elif message["method"] == "tools/list":
            # An empty cursor is not the end.
            is_first = params.get("cursor") is None
            reply = {"tools": self.tools[:1], "nextCursor": ""} if is_first else {"tools": self.tools[1:]}
        elif message["method"] == "tools/call":
            self.calls.append((params["name"], params.get("arguments")))
            if not isinstance(reply := self.reply, dict):
                return reply
        body = {"jsonrpc": "2.0", "id": message["id"], "error" if "code" in reply else "result": reply}
        return 200, body, {"content-type": "application/json"}


@pytest.fixture
def crm(http_service, no_workers):
    """Registered, with `look.up` marked as reading."""
    server = ToolServer(http_service)
    server.row = servers.add(None, "crm", Reach(server.url, CREDENTIAL), ["look.up"])
    return server


class Agent:
    def __init__(self, secret):
        self.client = Client(headers={"Authorization": f"Bearer {secret}"})

    def post(self, body, **headers):
        return self.client.post("/mcp", body, content_type="application/json", headers=headers)

    def ask(self, method, **params):
        return self.post({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).json()["result"]

    def tools(self):
        return {tool["name"]: tool for tool in self.ask("tools/list")["tools"]}

    def call(self, name, /, **arguments):
        return self.ask("tools/call", name=name, arguments=arguments)

    def do(self, name, /, **arguments):
        result = self.call(name, **arguments)
        assert not result["isError"], result
        return result["structuredContent"]

    def refusal(self, name, /, **arguments):
        result = self.call(name, **arguments)
        assert result["isError"], result
        return result["content"][0]["text"]


@pytest.fixture
def agent_for(no_workers):
    return lambda user, **token: Agent(Token.objects.issue(user, **token)[1])
