"""`countersign hook claude-code`: holds a tool call until a person permits it, and afterwards reports how it went.

Claude Code lets a call through if its hook fails or is too slow, and stops it only for exit status 2 or a "deny". So
here every way out but one is a stop. This runs before each call, and imports nothing but the standard library.
"""

import argparse
import json
import os
import signal
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress
from hashlib import sha256
from http.client import HTTPException
from typing import Any, NoReturn
from urllib.parse import urlencode

BLOCK = 2
# Claude Code's own limit is 600 seconds, unless the hook's `timeout` gives another.
WAIT_SECONDS = 540
POLL_SECONDS, ANSWER_SECONDS, RESTART_SECONDS, PARTING_SECONDS = 25, 10, 20, 2
LONGEST_RESULT, LONGEST_PAUSE = 20_000, 60
AFTERWARDS = {"PostToolUse": "completed", "PostToolUseFailure": "failed"}

Json = dict[str, Any]


class Stop(BaseException):
    """A signal raises it at any line, so nothing that ignores an `Exception` may catch it."""

    def __init__(self, why: str, status: int = 0) -> None:
        super().__init__(why)
        self.status = status


class Server(urllib.request.HTTPRedirectHandler):
    def __init__(self) -> None:
        self.url, self.token = (os.environ.get(f"COUNTERSIGN_{name}", "").strip() for name in ("URL", "TOKEN"))
        if not (self.url.startswith(("https://", "http://")) and self.token.isprintable() and self.token):
            raise Stop("Set COUNTERSIGN_URL and COUNTERSIGN_TOKEN. Settings → Connect an agent gives both.")

    def redirect_request(self, *args: Any) -> None:
        """None is followed, since the token would go with it."""

    def ask(self, route: str, body: Json | None = None, seconds: float = ANSWER_SECONDS) -> Json:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url.rstrip('/')}/api/v1/actions{route}", data, headers)
        try:
            with urllib.request.build_opener(self).open(request, timeout=seconds) as reply:
                return dict(json.load(reply))
        except urllib.error.HTTPError as error:
            detail = error.reason
            with suppress(Exception):
                detail = json.load(error)["detail"]
            raise Stop(f"Countersign answered {error.code}: {detail}", error.code) from None
        except (OSError, HTTPException) as error:
            raise Stop(f"Countersign could not be reached at {self.url}: {error}", 503) from None


def main(argv: list[str]) -> NoReturn:
    parser = argparse.ArgumentParser(prog="countersign hook", description="Hold an agent's tool calls for approval.")
    parser.add_argument("agent", choices=["claude-code"])
    about = f"keep it under the hook's own timeout (default: {WAIT_SECONDS})"
    parser.add_argument("--wait", type=int, default=WAIT_SECONDS, metavar="SECONDS", help=about)
    options, event = parser.parse_args(argv), ""
    try:
        _stop_after(options.wait, f"Nobody approved this within {options.wait} seconds.")
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: _raise("The wait was interrupted."))
        call = _read_call()
        event = call["hook_event_name"]
        if event in AFTERWARDS:
            _report(Server(), call)
        else:
            verdict = {"hookEventName": "PreToolUse", **_hold(Server(), call)}
            print(json.dumps({"hookSpecificOutput": verdict}), flush=True)
    except BaseException as error:
        with suppress(BaseException):
            why = error if isinstance(error, Stop) else f"The hook failed: {error!r}."
            said = "The outcome was not reported." if event in AFTERWARDS else "The call was blocked."
            print(f"{said} {why}", file=sys.stderr, flush=True)
        os._exit(1 if event in AFTERWARDS else BLOCK)
    os._exit(0)


def _read_call() -> Json:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        call = {"hook_event_name": "PreToolUse", **json.loads(sys.stdin.buffer.read())}
        is_known = call["hook_event_name"] in ("PreToolUse", *AFTERWARDS)
        if is_known and isinstance(call["tool_name"], str) and isinstance(call["tool_input"], dict):
            return call
    raise Stop("The hook's input is not a tool call from Claude Code.")


def _reference(call: Json) -> str:
    """What the two halves know the action by. It is empty for a call with no id."""
    return f"{call.get('session_id', '')}/{call['tool_use_id']}"[-200:] if call.get("tool_use_id") else ""


def _hold(server: Server, call: Json) -> Json:
    asked = call["tool_input"]
    payload = {"tool": call["tool_name"], "arguments": asked, "summary": f"Claude Code, in {call.get('cwd')}"[:2000]}
    reason = str(asked.get("description") or "")[:5000]
    key = _reference(call) and sha256(json.dumps([_reference(call), payload]).encode()).hexdigest()
    told = {"reason": reason, "reference": _reference(call), "idempotency_key": key or None}
    action = server.ask("", {"kind": "permission", "payload": payload, **told})
    route = f"/{action['id']}"
    try:
        action, is_ours = _claim_once_approved(server, route, action)
    except BaseException:
        with suppress(Exception, Stop):  # Or a reviewer would be asked about a call that is long gone.
            _stop_after(PARTING_SECONDS, "")
            server.ask(f"{route}/withdraw", {})
        raise
    if not is_ours:
        return {"permissionDecision": "deny", "permissionDecisionReason": _refusal(action)}

    allowed: Json = {"permissionDecision": "allow", "permissionDecisionReason": "Approved in Countersign."}
    notes = [f"A reviewer said: {each['reason']}" for each in action["history"] if each["actor"] and each["reason"]]
    if json.dumps(approved := dict(action["payload"]["arguments"]), sort_keys=True) != json.dumps(
        asked, sort_keys=True
    ):
        allowed["updatedInput"] = approved
        notes.insert(0, f"A reviewer edited this call. What ran was: {json.dumps(approved, ensure_ascii=False)}")
    return allowed | ({"additionalContext": "\n".join(notes)} if notes else {})


def _claim_once_approved(server: Server, route: str, action: Json) -> tuple[Json, bool]:
    """The action, and whether this process claimed it. A server that restarts meanwhile is waited for."""
    failures = refusals = 0
    while action["status"] in ("pending_approval", "approved"):
        try:
            if action["status"] == "approved":
                claimed = server.ask(f"{route}/claim", {})
                return claimed, claimed["status"] == "executing"
            action, failures = server.ask(f"{route}?wait={POLL_SECONDS}", seconds=POLL_SECONDS + ANSWER_SECONDS), 0
        except Stop as trouble:
            # 409: sending is paused, or the gate has turned it back.
            failures += trouble.status != 409
            if failures > RESTART_SECONDS or (trouble.status < 500 and trouble.status != 409):
                raise
            if trouble.status == 409:  # Each is a line in the action's history, so they come ever less often.
                time.sleep(min(2**refusals - 1, LONGEST_PAUSE))
                refusals += 1
            action = {"status": "pending_approval"}
        if action["status"] == "pending_approval":
            time.sleep(1)
    return action, False


def _refusal(action: Json) -> str:
    return {
        "rejected": f"A reviewer rejected this call: {action['reason']}\nDon't work around that.",
        "sent_back": f"A reviewer asks you to change this call: {action['reason']}",
    }.get(action["status"], f"This call is not permitted. Its status is {action['status']}. {action['reason']}")


def _report(server: Server, call: Json) -> None:
    found = server.ask("?" + urlencode({"reference": _reference(call)}))["items"] if _reference(call) else []
    result = call.get("tool_response", call.get("error"))
    was_interrupted = isinstance(result, dict) and result.get("interrupted")
    text = json.dumps(result, ensure_ascii=False).encode(errors="replace").decode()
    result = json.loads(text) if len(text) <= LONGEST_RESULT and "\\u0000" not in text else text[:LONGEST_RESULT]
    for action in found:
        if action["status"] in ("executing", "outcome_unknown"):
            outcome = "failed" if was_interrupted else AFTERWARDS[call["hook_event_name"]]
            server.ask(f"/{action['id']}/report", {"outcome": outcome, "result": result})


def _stop_after(seconds: int, why: str) -> None:
    signal.signal(signal.SIGALRM, lambda *_: _raise(why))
    signal.alarm(max(seconds, 1))


def _raise(why: str) -> NoReturn:
    raise Stop(why)
