"""Everything that was seen from outside during a round. Times are the machine's monotonic clock."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

from chaos.orders import Order

Json = dict[str, Any]
# An unanswered request may or may not have been carried out.
Answer = Literal["acknowledged", "refused", "unanswered"]
FOR_EVER = float("inf")
# A sender that is told to stop is gone by then.
LEAVING_SECONDS = 15


@dataclass
class Effect:
    """An email that was kept, an issue that was created, a tool that was called, or a permission that was used."""

    slot: str
    content: Json
    server: Literal["mail", "tasks", "tools", "agent"]
    at: float = field(default_factory=time.monotonic)
    # False if the server then dropped the line, or answered with an error.
    confirmed: bool = True
    closed: bool = False


@dataclass
class Execution:
    order: int
    run: str
    step: str
    stamp: str
    given: dict[str, str]
    pid: int
    began: float
    at: float = field(default_factory=time.monotonic)


@dataclass
class Decision:
    slot: str
    action: str
    version: int
    reviewer: str
    verb: str
    reason: str
    # What an approval allows the servers to receive.
    content: Json | None = None
    answer: Answer = "unanswered"
    at: float = field(default_factory=time.monotonic)


@dataclass
class Cancel:
    run: str
    answer: Answer = "unanswered"
    answered_at: float = FOR_EVER


@dataclass
class Freeze:
    pid: int
    is_sender: bool
    start: float = field(default_factory=time.monotonic)
    end: float = FOR_EVER


@dataclass
class Fault:
    name: str
    end: float = field(default_factory=time.monotonic)


@dataclass
class Record:
    lease: float
    # Those whose start was acknowledged, or whose message is in the mailbox.
    orders: dict[int, Order] = field(default_factory=dict)
    executions: list[Execution] = field(default_factory=list)
    # The stamps in the model's replies that broke off.
    broken_replies: set[str] = field(default_factory=set)
    decisions: list[Decision] = field(default_factory=list)
    cancels: dict[int, Cancel] = field(default_factory=dict)
    effects: list[Effect] = field(default_factory=list)
    # Slot → when a server last told its sender to try again later.
    deferred: dict[str, float] = field(default_factory=dict)
    # Permissions with a claim that got no answer, which may have used them up.
    claims_unanswered: set[str] = field(default_factory=set)
    # The Message-ID of each email to Countersign's own users.
    notices: list[str] = field(default_factory=list)
    # Slots that a reviewer's inbox showed as unknown.
    shown_unknown: set[str] = field(default_factory=set)

    faults: list[Fault] = field(default_factory=list)
    freezes: list[Freeze] = field(default_factory=list)
    # When a sender was killed or told to stop, or the mail server stopped.
    cut_offs: list[float] = field(default_factory=list)
    # How many lines each sender had open to a mail server that had stopped answering.
    crowds: list[int] = field(default_factory=list)
    # How many calls the task server got, each time that it had asked to be left alone and had been heard.
    calls_during_rests: list[int] = field(default_factory=list)

    # Order → each time that it was placed, seen to move or seen to wait for a person; and when it was seen to be over.
    signs: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    over: dict[int, float] = field(default_factory=dict)
    # Orders that look from outside as if they are about to end.
    closing: set[int] = field(default_factory=set)
    run_ids: dict[int, str] = field(default_factory=dict)
    watched_until: float = field(default_factory=time.monotonic)
    # Add this to a time to get a Unix time.
    epoch: float = field(default_factory=lambda: time.time() - time.monotonic())

    # What Countersign says at the end, which is held against the above.
    runs: list[Json] = field(default_factory=list)
    actions: list[Json] = field(default_factory=list)
    audit_problem: str = ""

    def note_sign(self, order: int) -> None:
        self.signs[order].append(time.monotonic())

    def received(self, slot: str) -> list[Effect]:
        return [effect for effect in self.effects if effect.slot == slot]

    def is_cancelled(self, order: int) -> bool:
        return order in self.cancels and self.cancels[order].answer == "acknowledged"

    def is_receipt_owed(self, effect: Effect, by: float) -> bool:
        """Whether its sender heard that it was done, and as far as is known was left in peace until then."""
        was_cut_off = any(effect.at - LEAVING_SECONDS < at < by for at in self.cut_offs)
        was_frozen = any(one.is_sender and one.start < by and effect.at < one.end for one in self.freezes)
        return effect.confirmed and not (was_cut_off or was_frozen)


def slot_of(payload: Json) -> str:
    return str(payload.get("subject") or payload.get("arguments", payload)["title"])


def content_of(payload: Json) -> Json:
    """What the outside should receive for this payload."""
    if "subject" in payload:
        return {name: payload[name] for name in ("to", "cc", "subject", "body")} | {
            "envelope": payload["to"] + payload["cc"]
        }
    if "arguments" in payload:
        return {"tool": payload["tool"], "arguments": payload["arguments"]}
    return {"title": payload["title"], "body": payload["notes"]}


def edited(payload: Json, line: str) -> Json:
    if "arguments" in payload:
        return payload | {"arguments": edited(payload["arguments"], line)}
    text = "body" if "body" in payload else "notes"
    return payload | {text: f"{payload[text]}\n{line}"}
