"""An MCP server with one tool, which acts each time that it is called. Its moments are `tool asked` and `called`."""

from chaos.orders import number_in
from chaos.record import Effect, Json
from chaos.witnesses.web import Answer, JsonServer

TEXT = {"type": "string"}
REFUND = {"name": "refund", "inputSchema": {"type": "object", "properties": {"title": TEXT, "notes": TEXT}}}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "shop", "version": "1"},
    },
    "tools/list": {"tools": [REFUND]},
    "tools/call": {"content": [{"type": "text", "text": "Refunded."}]},
}


class ToolServer(JsonServer):
    def answer(self, method: str, path: str, body: Json, port: int) -> Answer:
        if "id" not in body:
            return "202" if body else "405", None
        if body["method"] == "tools/call" and (trouble := self._call(body["params"], port)):
            return trouble, {}
        result = RESULTS.get(body["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
        return "200", {"jsonrpc": "2.0", "id": body["id"], **reply}

    def _call(self, call: Json, port: int) -> str | None:
        slot = call["arguments"]["title"]
        self.record.note_sign(number_in(slot))
        if refusal := self.traps.reach("tool asked", port, slot):
            return refusal
        effect = Effect(slot, {"tool": call["name"], "arguments": call["arguments"]}, "tools")
        self.record.effects.append(effect)
        trouble = self.traps.reach("tool called", port, slot)
        effect.confirmed = not trouble
        return trouble
