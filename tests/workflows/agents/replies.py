from uuid import uuid4

from tests.support.claude import Reply


def calling(*calls, **by_name):
    """A reply that asks for these tools together."""
    asked = [*calls, *by_name.items()]
    blocks = [{"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": name, "input": given} for name, given in asked]
    return Reply(blocks, "tool_use")


def results(claude, request):
    """The tool results that were new in that request, counting from 0."""
    return [block for block in claude.requests[request]["messages"][-1]["content"] if block["type"] == "tool_result"]
