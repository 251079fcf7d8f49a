"""The workflow under test, loaded by every Countersign process.

Each execution of a step makes up a stamp, and tells the step witness that stamp and those of the earlier steps that it
was given. So the judge learns from outside which executions were committed.
"""

import json
import os
import secrets
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from approvals import ActionStep, Email, Task
from chaos import echo
from chaos.orders import CUSTOMERS, ITEMS, LETTERS
from workflows import ForEachStep, Parallel, PermanentError, Route, SleepStep, State, Step, TemporaryError, Workflow

echo.repeat_messages_while(Path("repeating"), Path("repeated"))


def stamps(state: State) -> dict[str, str]:
    found = {name: state.get(name) for name in ("open", "price", "tax", "stock", "total") if state.has(name)}
    return found | {f"pack {item}": stamp for item, stamp in zip(ITEMS, state.get("pack", []), strict=False)}


def report(state: State, step: str) -> str:
    stamp = secrets.token_hex(6)
    body = {"order": state.input["order"], "step": step, "stamp": stamp, "given": stamps(state), "pid": os.getpid()}
    line = HTTPConnection("127.0.0.1", int(os.environ["CHAOS_STEP_PORT"]), timeout=120)
    try:
        line.request("POST", "/", json.dumps(body))
        if line.getresponse().status != 200:
            raise TemporaryError("The witness asked for a retry.")
    finally:
        line.close()
    return stamp


def stamping(name: str, **options: Any) -> Step:
    def stamp(state: State) -> None:
        state.set(name, report(state, name))
        if name == "open":
            state.set("items", ITEMS)
            state.set("letters", LETTERS)

    return Step(name, stamp, retries=5, retry_delay=0.2, **options)


def words(state: State) -> str:
    """Different in every draft, so that a redraft can't pass for what was approved."""
    return f"Total {state.get('total')}, draft {secrets.token_hex(6)}.\n.\n您的訂單已確認。"


def email(slot: str) -> Callable[[State], Email]:
    def draft(state: State) -> Email:
        order = state.input["order"]
        subject = f"{order}/{state.item or slot}"
        return Email(to=[f"buyer{order}@{CUSTOMERS}"], cc=[f"sales@{CUSTOMERS}"], subject=subject, body=words(state))

    return draft


def task(state: State) -> Task:
    return Task(tracker="github", title=f"{state.input['order']}/task", notes=words(state))


def fail(state: State) -> None:
    raise PermanentError("This order fails on purpose, so that its task is undone.")


def close(state: State) -> None:
    state.result = stamps(state) | {"close": report(state, "close")}


order = Workflow(
    "order",
    [
        stamping("open"),
        Parallel([stamping("price"), stamping("tax")], [SleepStep("pause", 0.2), stamping("stock")]),
        ForEachStep(
            "pack",
            lambda item, state: report(state, f"pack {item}"),
            "items",
            concurrency=2,
            retries=5,
            retry_delay=0.2,
        ),
        stamping("total", then=Route(lambda s: s.input["shape"], to=["email", "task", "both", "batch", "undone"])),
        ActionStep("email", email("email"), then="close"),
        ActionStep("task", task, then="close"),
        Parallel(ActionStep("tell", email("email")), ActionStep("file", task), name="both", then="close"),
        ForEachStep("batch", Workflow("letter", [ActionStep("letter", email(""))]), "letters", then="close"),
        ActionStep("undone", task),
        Step("fail", fail),
        Step("close", close, retries=5, retry_delay=0.2),
    ],
)
