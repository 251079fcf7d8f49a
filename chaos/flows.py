"""The workflow under test, loaded by every Countersign process.

Each execution of a step gets a new stamp, and tells a witness the stamps of the earlier steps that it was given. So the
judge learns from outside which executions were committed.
"""

import json
import os
import secrets
import time
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from approvals import ActionStep, Email, Task, ToolCall
from chaos import echo, orders, skew
from chaos.orders import CUSTOMERS, ITEMS, SLOTS, Order
from workflows import (
    ForEachStep,
    Parallel,
    PermanentError,
    Route,
    SleepStep,
    State,
    Step,
    TemporaryError,
    Workflow,
    ask_claude,
)

echo.repeat_messages_while(Path("repeating"), Path("repeated"))
if machine := os.environ.get("CHAOS_MACHINE"):
    skew.follow(Path("clocks"), int(machine))

# Each deploy adds a step, and sends runs through it. The earlier ones stay, for the runs that are at them.
RELEASES = [f"release{number}" for number in range(1 + len(list(Path().glob("deployed-*"))))]
PATIENT: dict[str, Any] = {"retries": 10, "retry_delay": 0.2}


def order_of(state: State) -> Order:
    return orders.given_to(state.input)


def stamps(state: State) -> dict[str, str]:
    found = {name: state.get(name) for name in ("open", "price", "tax", "stock", "total") if state.has(name)}
    return found | {f"pack {item}": stamp for item, stamp in zip(ITEMS, state.get("pack", []), strict=False)}


def account(state: State, step: str) -> str:
    about = {"order": order_of(state).number, "run": state.run.public_id, "step": step, "given": stamps(state)}
    return json.dumps(about | {"pid": os.getpid(), "began": time.monotonic()})


def report(state: State, step: str) -> str:
    line = HTTPConnection("127.0.0.1", int(os.environ["CHAOS_STEP_PORT"]), timeout=120)
    try:
        line.request("POST", "/", account(state, step).encode())
        if (reply := line.getresponse()).status != 200:
            raise TemporaryError("The witness asked for a retry.")
        return str(json.load(reply))
    finally:
        line.close()


def stamping(name: str, **options: Any) -> Step:
    def stamp(state: State) -> None:
        order = order_of(state)
        by_model = name == "total" and order.asks_model
        state.set(name, ask_claude(state, account(state, name)) if by_model else report(state, name))
        if name == "open":
            state.set("items", ITEMS)
            state.set("letters", SLOTS[order.shape])

    return Step(name, stamp, **PATIENT, **options)


def words(state: State) -> str:
    """Different in every draft, so that a redraft can't pass for what was approved."""
    return f"Total {state.get('total')}, draft {secrets.token_hex(6)}.\n.\n您的訂單已確認。"


def email(slot: str) -> Callable[[State], Email]:
    def draft(state: State) -> Email:
        number = order_of(state).number
        subject = f"{number}/{state.item or slot}"
        return Email(to=[f"buyer{number}@{CUSTOMERS}"], cc=[f"sales@{CUSTOMERS}"], subject=subject, body=words(state))

    return draft


def task(state: State) -> Task:
    return Task(tracker="github", title=f"{order_of(state).number}/task", notes=words(state))


def tool_call(state: State) -> ToolCall:
    arguments: dict[str, Any] = {"title": f"{order_of(state).number}/tool", "notes": words(state)}
    return ToolCall(server="shop", tool="refund", arguments=arguments)


def fail(state: State) -> None:
    raise PermanentError(orders.ON_PURPOSE)


def close(state: State) -> None:
    state.result = stamps(state) | {"close": report(state, "close")}


by_forks = Route(lambda state: "quote" if order_of(state).forks else "total", to=["quote", "total"])
by_shape = Route(
    lambda state: "batch" if order_of(state).has_letters else order_of(state).shape,
    to=["email", "task", "both", "batch", "undone", "tool"],
)
order = Workflow(
    "order",
    [
        stamping("open", then=Route(lambda state: RELEASES[-1], to=RELEASES)),
        *(Step(name, lambda state: None, then=by_forks) for name in RELEASES),
        Parallel([stamping("price"), stamping("tax")], [SleepStep("pause", 0.2), stamping("stock")], name="quote"),
        ForEachStep("pack", lambda item, state: report(state, f"pack {item}"), "items", concurrency=2, **PATIENT),
        stamping("total", then=by_shape),
        ActionStep("email", email("email"), then="close"),
        ActionStep("task", task, then="close"),
        ActionStep("tool", tool_call, then="close"),
        Parallel(ActionStep("tell", email("email")), ActionStep("file", task), name="both", then="close"),
        ForEachStep("batch", Workflow("letter", [ActionStep("letter", email(""))]), "letters", then="close"),
        ActionStep("undone", task),
        Step("fail", fail),
        Step("close", close, **PATIENT),
    ],
)
