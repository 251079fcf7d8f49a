"""The Claude Code hook lets a call through only once it has claimed its permission."""

import json
import signal
import subprocess
import sys
import urllib.error
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from approvals.api import long_poll
from approvals.models import Action
from approvals.review import decisions
from project import hook as program
from project.accounts.models import Token
from tests.support.approvals import fresh
from tests.support.servers import wait_for
from tests.support.stack import ROOT

INPUT = {"command": "rm -rf build", "description": "Clean up"}
CALL = {"session_id": "s", "tool_use_id": "t1", "tool_name": "Bash", "tool_input": INPUT, "cwd": "/src"}
BEFORE = CALL | {"hook_event_name": "PreToolUse"}


def start(url, token, call, *options, python=()):
    command = [sys.executable, *python, ROOT / "manage.py", "hook", "claude-code", *options]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen(command, env={"COUNTERSIGN_URL": url, "COUNTERSIGN_TOKEN": token}, text=True, **pipes)
    process.stdin.write(call if isinstance(call, str) else json.dumps(call))
    process.stdin.close()
    return process


def ending(process):
    with process:
        said, complained = process.stdout.read(), process.stderr.read()
    return process.returncode, said and json.loads(said)["hookSpecificOutput"], complained


@pytest.fixture
def hook(live_server, requester, no_workers):
    token = Token.objects.issue(requester, scopes=["propose"])[1]
    return lambda call=BEFORE, *options: start(live_server.url, token, call, *options)


def asked():
    return wait_for(Action.objects.filter(status="pending_approval").first, "the hook to ask")


@pytest.mark.once
def test_an_edit_is_passed_on_and_the_outcome_is_reported(hook, approver):
    process, action = hook(), asked()
    edited = INPUT | {"command": "rm -r build/tmp"}
    decisions.approve(action, approver, 1, "Keep the rest.", action.current.payload | {"arguments": edited})
    code, verdict, _ = ending(process)
    assert (code, verdict["permissionDecision"], verdict["updatedInput"]) == (0, "allow", edited)
    assert all(text in verdict["additionalContext"] for text in ("Keep the rest.", "build/tmp"))
    assert (fresh(action).status, action.current.grounds["agent"]["reason"]) == ("executing", "Clean up")
    assert ending(hook())[1]["permissionDecision"] == "deny"

    after = CALL | {"hook_event_name": "PostToolUseFailure", "tool_input": edited, "error": "No\0 such" + "x" * 10**6}
    assert ending(hook(after)) == (0, "", "")
    assert fresh(action).status == "failed"


@pytest.mark.once
def test_a_rejection_gives_claude_the_reason(hook, approver):
    process = hook()
    decisions.reject(asked(), approver, 1, "那是正式環境。")
    code, verdict, _ = ending(process)
    assert (code, verdict["permissionDecision"]) == (0, "deny")
    assert "那是正式環境。" in verdict["permissionDecisionReason"]


@pytest.mark.once
def test_giving_up_or_being_stopped_blocks_the_call_and_withdraws_the_request(hook):
    assert ending(hook(BEFORE, "--wait", "2")) == (
        2,
        "",
        "The call was blocked. Nobody approved this within 2 seconds.\n",
    )
    process = hook(BEFORE | {"tool_use_id": "t2"})
    action = asked()
    wait_for(lambda: action.pk in [each.action_id for each in long_poll._waiters.copy()], "it to wait")
    process.send_signal(signal.SIGTERM)
    assert ending(process)[:2] == (2, "")
    assert list(Action.objects.values_list("status", flat=True)) == ["cancelled", "cancelled"]


def test_whatever_goes_wrong_blocks_the_call(http_service):
    url, claimed_elsewhere = http_service.url, {"id": "a", "status": "approved"}
    for arguments, replies, why in [
        (("http://127.0.0.1:9", "t", BEFORE), [], "could not be reached"),
        (("", "t", BEFORE), [], "Set COUNTERSIGN_URL"),
        ((url, "t", "{"), [], "not a tool call"),
        ((url, "t", "[]"), [], "not a tool call"),
        ((url, "t", BEFORE | {"tool_input": "ls"}), [], "not a tool call"),
        ((url, "t", BEFORE, "--wait", "soon"), [], "invalid int"),
        ((url, "t", BEFORE), [(401, {"detail": "Bad token."}, {})], "401: Bad token."),
        ((url, "t", BEFORE), [200], "The hook failed"),
        ((url, "t", BEFORE), ["drop"], "could not be reached"),
        ((url, "t", BEFORE), [(302, {}, {"location": f"{url}/elsewhere"})], "302"),
        ((url, "t", BEFORE), [(200, claimed_elsewhere, {}), 200], "The hook failed"),
    ]:
        http_service.script.extend(replies)
        code, verdict, complained = ending(start(*arguments))
        assert (code, verdict, why in complained) == (2, "", True), complained
    assert "/elsewhere" not in [request.path for request in http_service.requests]


def test_it_loads_nothing_but_the_standard_library():
    complained = ending(start("http://127.0.0.1:9", "t", BEFORE, python=["-S"]))[2]
    assert "could not be reached" in complained


def test_time_running_out_while_an_error_is_being_read_still_ends_the_wait(monkeypatch):
    monkeypatch.setenv("COUNTERSIGN_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("COUNTERSIGN_TOKEN", "t")
    error = urllib.error.HTTPError("", 502, "Bad gateway", {}, Mock(read=lambda: program._raise("Time is up.")))
    monkeypatch.setattr("urllib.request.OpenerDirector.open", Mock(side_effect=error))
    with pytest.raises(program.Stop, match="Time is up"):
        program.Server().ask("")


def test_while_sending_is_paused_it_claims_ever_less_often(monkeypatch):
    slept, claims = [], []
    monkeypatch.setattr(program, "time", SimpleNamespace(sleep=slept.append))

    def ask(route, *args, **options):
        if not route.endswith("/claim"):
            return {"status": "approved"}
        claims.append(route)
        if sum(slept) < 400:
            raise program.Stop("Paused.", 409)
        return {"status": "executing"}

    assert program._claim_once_approved(SimpleNamespace(ask=ask), "/a", {"status": "approved"})[1]
    assert len(claims) < 15
