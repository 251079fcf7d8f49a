"""Agents against real processes: the official client, the real git server, the hook, and a crowd that waits."""

import asyncio
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from html import unescape
from pathlib import Path

import pytest

from tests.support.browser import forget_session, sign_in
from tests.support.servers import wait_for
from tests.support.stack import ROOT

PERMISSION = {"kind": "permission", "payload": {"tool": "Bash", "arguments": {"command": "ls"}}}


def with_client(stack, token, mode, work):
    import mcp
    from mcp.client.oauth import BearerAuth

    async def run():
        async with mcp.Client(f"{stack.url}/mcp", auth=BearerAuth(token), mode=mode) as client:
            return await work(client)

    with ThreadPoolExecutor(1) as pool:  # Playwright has this thread's loop.
        return pool.submit(asyncio.run, run()).result()


def test_a_commit_happens_once_after_approval_with_the_edited_message(stack, page):
    repository = stack.folder / "repository"

    def git(*arguments):
        return subprocess.run(["git", "-C", repository, *arguments], check=True, capture_output=True, text=True).stdout

    repository.mkdir()
    (repository / "a.txt").write_text("a")
    for command in (
        "init",
        "config user.name Test",
        "config user.email test@example.com",
        "commit --allow-empty -m First",
        "add a.txt",
    ):
        git(*command.split())
    server = Path(sys.executable).with_name("mcp-server-git")
    stack.manage("tools", "add", "git", "--command", f"{server} --repository {repository}", "--read", "git_status")
    stack.start("web", "sending")

    sign_in(page, stack, "requester").goto(f"{stack.url}/settings/agents/")
    page.get_by_label("Name").fill("Coder")
    page.get_by_label("It may also read").check()
    page.get_by_role("button", name="Create it").click()
    pasted = json.loads(unescape(page.input_value("#paste-json")))["mcpServers"]["countersign"]
    token, commit = pasted["headers"]["Authorization"].split()[1], {"repo_path": str(repository), "message": "wip"}
    assert pasted["url"] == f"{stack.url}/mcp"

    async def ask(client):
        assert "git__git_commit" in [tool.name for tool in (await client.list_tools()).tools]
        if client.protocol_version == "2026-07-28":
            await client.call_tool("git__git_status", {"repo_path": str(repository)})
        return client.protocol_version, (await client.call_tool("git__git_commit", commit)).structured_content

    (new, asked), (old, again) = (with_client(stack, token, mode, ask) for mode in ("auto", "legacy"))
    assert (new, old, again["id"], again["status"]) == ("2026-07-28", "2025-11-25", asked["id"], "pending_approval")
    assert git("log", "--format=%s") == "First\n"

    forget_session(page)
    sign_in(page, stack, "approver").goto(asked["url"])
    assert "new file:   a.txt" in page.inner_text(".grounds")
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("message").fill("Add a.txt")
    page.get_by_role("button", name="Save and approve").click()
    done = with_client(stack, token, "auto", lambda client: client.call_tool("wait", {"id": asked["id"]}))
    assert (done.structured_content["status"], git("log", "--format=%s")) == ("completed", "Add a.txt\nFirst\n")


def test_more_agents_wait_than_there_are_threads_and_each_is_told_of_its_own(stack):
    stack.start("web")
    agent = stack.api()
    ids = [agent.post("/actions", json=PERMISSION).json()["id"] for _ in range(40)]
    [web] = stack.processes("web")
    with ThreadPoolExecutor(len(ids)) as pool:
        waits = [pool.submit(agent.get, f"/actions/{each}?wait=60") for each in ids]
        wait_for(lambda: web.num_threads() > 16 + len(ids), "every agent to wait")
        if stack.env["DATABASE_URL"]:
            assert stack.sql("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")[0][0] < 22

        stack.approve(ids[7])
        assert waits[7].result(timeout=10).json()["status"] == "approved"
        assert sum(each.done() for each in waits) == 1
        began = time.monotonic()
        stack.stop("web")
        assert {each.result().json()["status"] for each in waits} == {"approved", "pending_approval"}
        assert time.monotonic() - began < 10


@pytest.mark.once
def test_the_manuals_program_runs_what_was_approved_and_reports(stack):
    stack.start("web")
    program = re.search(r"```python\n(.*?)```", (ROOT / "docs/how-to/ask-for-permission.md").read_text(), re.S)[1]
    env = {"COUNTERSIGN_URL": stack.url, "COUNTERSIGN_TOKEN": stack.tokens["requester"]}
    with subprocess.Popen([sys.executable, "-c", program], env=env) as process:
        [action] = wait_for(lambda: stack.get("/actions")["items"], "the program to ask")
        edited = {"tool": "shell", "arguments": {"command": "echo deploying 2.3"}}
        stack.post(f"/actions/{action['id']}/approve", {"version": 1, "payload": edited}, "approver")
    assert (process.returncode, stack.wait_for_action(action["id"])["result"]) == (0, "deploying 2.3\n")
