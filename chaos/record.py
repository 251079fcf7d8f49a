"""Everything that was seen from outside during a round. Times are the harness's own monotonic clock."""

import time
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]


@dataclass
class Effect:
    """An email that the mail server kept, or an issue that the task server created."""

    slot: str
    content: Json
    at: float = field(default_factory=time.monotonic)
    # False if the server then dropped the line, or answered with an error.
    confirmed: bool = True
    closed: bool = False


@dataclass
class Execution:
    order: int
    step: str
    stamp: str
    given: dict[str, str]
    pid: int
    at: float = field(default_factory=time.monotonic)


@dataclass
class Decision:
    """One request by a reviewer. An unanswered one may or may not have been stored."""

    slot: str
    action: str
    version: int
    reviewer: str
    verb: str
    reason: str
    # What an approval allows the servers to receive.
    content: Json | None = None
    answer: Literal["acknowledged", "refused", "unanswered"] = "unanswered"
    at: float = field(default_factory=time.monotonic)


@dataclass
class Freeze:
    pid: int
    is_sender: bool
    start: float = field(default_factory=time.monotonic)
    end: float = float("inf")


@dataclass
class Record:
    # Order number → shape, for each start that was acknowledged.
    orders: dict[int, str] = field(default_factory=dict)
    executions: list[Execution] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    # The Message-ID of each email to Countersign's own users.
    notices: list[str] = field(default_factory=list)
    # Slots that a reviewer's inbox showed as unknown.
    shown_unknown: set[str] = field(default_factory=set)
    freezes: list[Freeze] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    # What Countersign says at the end, which is held against the above.
    runs: list[Json] = field(default_factory=list)
    actions: list[Json] = field(default_factory=list)
    audit_problem: str = ""

    def received(self, slot: str) -> list[Effect]:
        return [effect for effect in self.effects if effect.slot == slot]


def slot_of(payload: Json) -> str:
    return str(payload.get("subject") or payload["title"])


def content_of(payload: Json) -> Json:
    """What the mail or task server should receive for this payload."""
    if "subject" in payload:
        return {name: payload[name] for name in ("to", "cc", "subject", "body")} | {
            "envelope": payload["to"] + payload["cc"]
        }
    return {"title": payload["title"], "body": payload["notes"]}
