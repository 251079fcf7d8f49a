"""A requester and two reviewers. They use only the API, and the reviewers learn of work only from their inbox."""

import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from typing import Any

import httpx2

from chaos.orders import SHAPES
from chaos.record import Decision, Json, Record, content_of, slot_of

OVER = ("completed", "failed", "cancelled")
PAGE = 200
# What the first and second reviewer do, at the same instant, and how often.
PLAYS = {
    ("approve",): 40,
    ("edit",): 10,
    ("reject",): 4,
    ("send-back",): 6,
    ("approve", "approve"): 8,
    ("approve", "edit"): 10,
    ("edit", "edit"): 8,
    ("approve", "reject"): 8,
    ("send-back", "edit"): 6,
}
REVIEWERS = ("first", "second")


class Unanswered(Exception):
    """The web server, or the database behind it, is down."""


class Api:
    def __init__(self, url: str, tokens: dict[str, str]) -> None:
        # A connection to a request, so that one dropped in between is not mistaken for a fault.
        limits = httpx2.Limits(max_keepalive_connections=0)
        self.client = httpx2.Client(base_url=f"{url}/api/v1", timeout=60, limits=limits, trust_env=False, verify=False)
        self.tokens = tokens

    def call(self, who: str, route: str, body: Json | None = None) -> Any:
        """The reply, or None for a 409."""
        headers = {"Authorization": f"Bearer {self.tokens[who]}"}
        try:
            reply = self.client.request("GET" if body is None else "POST", route, json=body, headers=headers)
        except httpx2.TransportError as error:
            raise Unanswered from error
        if reply.is_server_error:
            raise Unanswered
        if reply.status_code == 409:
            return None
        if not reply.is_success:
            raise RuntimeError(f"{route} answered {reply.status_code}: {reply.text}")
        return reply.json()

    def every(self, who: str, route: str, filters: str = "") -> Iterator[Json]:
        for offset in count(step=PAGE):
            items = self.call(who, f"{route}?limit={PAGE}&offset={offset}&{filters}")["items"]
            yield from items
            if len(items) < PAGE:
                return


class Requester:
    def __init__(self, api: Api, record: Record, seed: int) -> None:
        self.api, self.record, self.seed = api, record, seed
        self.open: set[str] = set()
        # A start that got no answer may have happened, so it must be repeated until it gets one.
        self.is_unsure = False

    def start_next(self) -> None:
        order = len(self.record.orders) + 1
        shape = random.Random(f"{self.seed}/{order}").choice(list(SHAPES))
        body = {"workflow": "order", "input": {"order": order, "shape": shape}}
        self.is_unsure = True
        run = self.api.call("requester", "/runs", body | {"idempotency_key": str(order), "reference": str(order)})
        self.open.add(run["id"])
        self.record.orders[order], self.is_unsure = shape, False

    def look(self) -> None:
        unseen = set(self.open)
        for run in self.api.every("requester", "/runs") if unseen else ():
            unseen.discard(run["id"])
            if run["status"] in OVER:
                self.open.discard(run["id"])
            if not unseen:
                return


class Reviewers:
    def __init__(self, api: Api, record: Record, seed: int, lease: float) -> None:
        self.api, self.record, self.seed, self.lease = api, record, seed, lease
        self.pool, self.in_hand = ThreadPoolExecutor(4), dict[str, Future[None]]()
        self.drafts: dict[str, list[str]] = {}
        self.first_seen: dict[tuple[str, int], float] = {}

    def look(self) -> None:
        for action, work in list(self.in_hand.items()):
            if work.done():
                del self.in_hand[action]
                if not isinstance(work.exception(), Unanswered):
                    work.result()
        for row in self.api.every("first", "/actions", "waiting_for_me=true"):
            if row["id"] not in self.in_hand:
                self.in_hand[row["id"]] = self.pool.submit(self._attend, row["id"])

    def _attend(self, action_id: str) -> None:
        action = self.api.call("first", f"/actions/{action_id}")
        if action["status"] == "pending_approval":
            self._review(action)
        elif action["status"] == "outcome_unknown":
            self._settle(action)

    def _review(self, action: Json) -> None:
        drafts = self.drafts.setdefault(slot := slot_of(action["payload"]), [])
        if action["id"] not in drafts:
            drafts.append(action["id"])
        [play] = random.Random(f"{self.seed}/{slot}").choices(list(PLAYS), list(PLAYS.values()))
        self._together(action, ["approve"] if len(drafts) > 1 else list(play))

    def _settle(self, action: Json) -> None:
        """Ask the server what it has, as a careful person would."""
        self.record.shown_unknown.add(slot := slot_of(action["payload"]))
        since = self.first_seen.setdefault((action["id"], action["version"]), time.monotonic())
        # A frozen sender may yet wake and finish, and nothing can fence it off from the mail server.
        calm_since = max([since, *(freeze.end for freeze in self.record.freezes if freeze.is_sender)])
        is_calm = time.monotonic() - calm_since > self.lease / 2
        if self.record.received(slot):
            self._together(action, ["completed", "completed"])
        elif is_calm:
            self._together(action, ["resend", "resend"])

    def _together(self, action: Json, moves: list[str]) -> None:
        line = threading.Barrier(len(moves))
        with ThreadPoolExecutor(len(moves)) as both:
            list(both.map(lambda who, move: self._decide(action, who, move, line), REVIEWERS, moves))

    def _decide(self, action: Json, who: str, move: str, line: threading.Barrier) -> None:
        payload, reason = action["payload"], f"{move} by {who} at {time.monotonic_ns()}"
        body: Json = {"version": action["version"], "reason": reason}
        verb = {"edit": "approve", "completed": "settle", "resend": "settle"}.get(move, move)
        if move == "edit":
            text = "body" if "body" in payload else "notes"
            payload = body["payload"] = payload | {text: f"{payload[text]}\n{reason}"}
        elif verb == "settle":
            body["outcome"] = move
        content = content_of(payload) if verb == "approve" else None
        line.wait()
        decision = Decision(slot_of(payload), action["id"], action["version"], who, verb, reason, content)
        self.record.decisions.append(decision)
        stored = self.api.call(who, f"/actions/{action['id']}/{verb}", body)
        decision.answer = "acknowledged" if stored else "refused"
