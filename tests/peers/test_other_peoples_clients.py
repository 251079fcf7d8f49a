"""Peers that are too heavy for CI. CONTRIBUTING.md says how to install and run them."""

import json
import os
import subprocess
import sys
import threading
from html import unescape
from http.server import ThreadingHTTPServer
from pathlib import Path

import httpx2
import pytest

from tests.support import claude as scripted
from tests.support.browser import sign_in
from tests.support.servers import program, wait_for
from tests.workflows.agents.replies import calling


@pytest.mark.parametrize("scenario", ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"])
def test_the_conformance_scenarios_that_need_no_tool_of_their_own(stack, http_service, scenario):
    """The suite can't send a token, so a relay adds it."""
    stack.start("web")

    def relay(request):
        headers = request.headers | {"Authorization": f"Bearer {stack.tokens['requester']}"}
        reply = httpx2.request(request.method, f"{stack.url}/mcp", content=request.body, headers=headers)
        is_json = "json" in reply.headers.get("content-type", "")
        return reply.status_code, reply.json() if is_json else None, {"content-type": "application/json"}

    http_service.answer = relay
    command = [program("conformance"), "server", "--url", f"{http_service.url}/mcp", "--scenario", scenario]
    done = subprocess.run(command, capture_output=True, text=True, cwd=stack.folder)
    assert (done.returncode, ", 0 failed" in done.stdout) == (0, True), done.stdout + done.stderr


class Model(ThreadingHTTPServer):
    """Each turn is a function of the last tool result's text."""

    def __init__(self, *turns):
        super().__init__(("127.0.0.1", 0), scripted._Handler)
        self.claude, self.turns, self.seen = self, list(turns), ""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, path, headers, body):
        if not body.get("tools"):
            return scripted.saying("A title")
        self.seen = json.dumps(body["messages"], ensure_ascii=False)
        blocks = [block for turn in body["messages"] if isinstance(turn["content"], list) for block in turn["content"]]
        results = [block["content"] for block in blocks if block["type"] == "tool_result"]
        last = results[-1] if results else ""
        text = last if isinstance(last, str) else last[0]["text"]
        return self.turns.pop(0)(text) if self.turns else scripted.saying("Finished.")


@pytest.fixture
def pastes(stack, page):
    stack.start("web", "sending")
    sign_in(page, stack, "requester").goto(f"{stack.url}/settings/agents/")
    page.get_by_label("Name").fill("Claude Code")
    page.get_by_role("button", name="Create it").click()
    return {name: unescape(page.input_value(f"#paste-{name}")) for name in ("command", "hook")}


def claude_code(stack, model, *arguments, setup=""):
    folders = [Path(sys.executable).parent, Path(program("claude")).parent, Path(program("node")).parent, os.defpath]
    env = {
        "PATH": os.pathsep.join(map(str, folders)),
        "HOME": str(stack.folder),
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.server_port}",
        "ANTHROPIC_API_KEY": scripted.KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    subprocess.run(setup, shell=True, env=env, cwd=stack.folder, check=True)
    command = ["claude", "-p", "Go.", "--permission-mode", "default", *arguments]
    return subprocess.Popen(command, env=env, cwd=stack.folder, stdin=subprocess.DEVNULL)


def pending(stack):
    [row] = wait_for(lambda: stack.get("/actions?status=pending_approval")["items"], "Claude Code to ask")
    return stack.get(f"/actions/{row['id']}")


def with_hook(stack, pastes):
    (stack.folder / ".claude").mkdir()
    (stack.folder / ".claude/settings.json").write_text(pastes["hook"])


def test_claude_code_asks_waits_claims_and_reports_over_mcp(stack, pastes):
    def with_id(tool, **more):
        return lambda text: calling(
            (f"mcp__countersign__{tool}", {"id": json.JSONDecoder().raw_decode(text)[0]["id"], **more})
        )

    asking = {"kind": "permission", "payload": {"tool": "deploy", "arguments": {}}, "reason": "It is due."}
    turns = [with_id("wait"), with_id("claim"), with_id("report", outcome="completed", result="Live")]
    model = Model(lambda text: calling(("mcp__countersign__propose", asking)), *turns)
    process = claude_code(stack, model, "--allowedTools", "mcp__countersign", setup=pastes["command"])
    action = stack.approve(pending(stack)["id"])
    assert process.wait(60) == 0
    assert stack.wait_for_action(action["id"], seconds=1)["result"] == "Live"


def test_the_hook_runs_the_edit_gives_the_reason_and_reports(stack, pastes):
    with_hook(stack, pastes)
    commands = ["touch asked", "touch rejected", "ls no-such-file"]
    model = Model(*(lambda text, each=each: calling(Bash={"command": each}) for each in commands))
    process = claude_code(stack, model)
    first = pending(stack)
    edited = first["payload"] | {"arguments": {"command": "touch edited"}}
    stack.post(f"/actions/{first['id']}/approve", {"version": 1, "payload": edited}, "approver")
    stack.post(f"/actions/{pending(stack)['id']}/reject", {"version": 1, "reason": "Not on a Friday."}, "approver")
    stack.approve(pending(stack)["id"])

    assert process.wait(60) == 0
    assert [name for name in ("asked", "edited", "rejected") if (stack.folder / name).exists()] == ["edited"]
    assert [each["status"] for each in stack.get("/actions")["items"]] == ["failed", "rejected", "completed"]
    assert all(text in model.seen for text in ("Not on a Friday.", "What ran was"))


def test_with_no_server_the_hook_blocks_a_call_that_was_otherwise_allowed(stack, pastes):
    with_hook(stack, pastes)
    stack.stop("web")
    model = Model(lambda text: calling(Bash={"command": "touch ran"}))
    assert claude_code(stack, model, "--allowedTools", "Bash").wait(60) == 0
    assert not (stack.folder / "ran").exists()
    assert "could not be reached" in model.seen


def test_a_server_of_the_first_era_is_registered_and_called(stack):
    stack.manage("tools", "add", "all", "--command", f"{program('node')} {program('mcp-server-everything')} stdio")
    stack.start("web", "sending")
    payload = {"server": "all", "tool": "echo", "arguments": {"message": "你好"}}
    action = stack.approve(stack.post("/actions", {"kind": "tool_call", "payload": payload})["id"])
    assert stack.wait_for_action(action["id"])["result"]["content"][0]["text"] == "Echo: 你好"
