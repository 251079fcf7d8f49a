"""A crowd of agents that wait over MCP, while a reviewer opens pages and decides."""

import asyncio
import json
import threading
import time
from statistics import median, quantiles

from benchmarks.installation import Stack
from benchmarks.scale.visitor import Visitor, cookie_for
from tests.support.servers import wait_for

AGENTS, BROWSING_SECONDS = 500, 60


def crowd(stack: Stack) -> None:
    stack.up().wait_for_workers()
    asker, approver, cookie = stack.api(), stack.api("approver"), cookie_for(stack, "approver")
    payloads = ({"tool": "Bash", "arguments": {"command": f"deploy {number}"}} for number in range(AGENTS))
    ids = [asker.post("/actions", json={"kind": "permission", "payload": each}).json()["id"] for each in payloads]
    told: dict[str, float] = {}
    calls: list[str] = []

    async def everyone() -> None:
        await asyncio.gather(*(_agent(stack, each, calls, told) for each in ids))

    waiting = threading.Thread(target=asyncio.run, args=[everyone()], daemon=True)
    waiting.start()
    [web] = stack.processes("web")
    wait_for(lambda: web.num_threads() > AGENTS, "every agent to wait")

    visitor, times, until = Visitor(stack, cookie), list[float](), time.monotonic() + BROWSING_SECONDS
    while time.monotonic() < until:
        for path in ("/", "/inbox/", f"/inbox/{ids[len(times) % AGENTS]}/", "/runs/"):
            began = time.monotonic()
            visitor.get(path)
            times.append((time.monotonic() - began) * 1000)
            time.sleep(0.1)
    asked, megabytes = len(calls), stack.megabytes()

    decided = {}
    for each in ids:
        decided[each] = time.monotonic()
        approver.post(f"/actions/{each}/approve", json={"version": 1}).raise_for_status()
    waiting.join(60)
    delays = [told[each] - decided[each] for each in ids]
    print(
        f"{AGENTS} agents made {asked} calls in {BROWSING_SECONDS} s, with {megabytes:.0f} MB in use. Pages took "
        f"{median(times):.0f} ms, and {quantiles(times, n=20)[-1]:.0f} at p95. Each agent was told of its decision in "
        f"{median(delays):.2f} s, and {max(delays):.2f} at worst"
    )


async def _agent(stack: Stack, action: str, calls: list[str], told: dict[str, float]) -> None:
    """On a bare socket, since a real client for each would leave the server no processor."""
    call = {"name": "wait", "arguments": {"id": action}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    head = f"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {stack.tokens['requester']}\r\n"
    reader, writer = await asyncio.open_connection("127.0.0.1", stack.port)
    while action not in told:
        calls.append(action)
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        length = (await reader.readuntil(b"\r\n\r\n")).partition(b"Content-Length:")[2].split()[0]
        if json.loads(await reader.readexactly(int(length)))["result"]["structuredContent"]["status"] == "approved":
            told[action] = time.monotonic()
    writer.close()
