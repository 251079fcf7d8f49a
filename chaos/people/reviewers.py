"""Two reviewers, who learn of work only from their inbox."""

import random
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from chaos.orders import number_in
from chaos.people.api import Api, Unanswered, together
from chaos.people.requester import Requester
from chaos.record import Decision, Json, Record, content_of, edited, slot_of

# What the first and second reviewer do, at the same instant, and how often. A cancel is the requester's.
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
    ("approve", "cancel"): 3,
}
VERBS = {"edit": "approve", "only edit": "edit", "completed": "settle", "failed": "settle", "resend": "settle"}
REVIEWERS = ("first", "second")
# How many leases a receipt is given to turn up late, while Countersign keeps answering.
RECEIPT_LEASES = 4
# A reviewer who settled at once would forestall, and so hide, a resend that Countersign had wrongly planned.
THINKING_SECONDS = 2.5


class Reviewers:
    def __init__(self, api: Api, requester: Requester, record: Record, seed: int) -> None:
        self.api, self.requester, self.record, self.seed = api, requester, record, seed
        self.pool, self.in_hand = ThreadPoolExecutor(4), dict[str, Future[None]]()
        self.first_drafts: dict[str, tuple[str, int]] = {}
        self.first_seen: dict[tuple[str, int], float] = {}

    def look(self) -> None:
        for key, work in list(self.in_hand.items()):
            if work.done():
                del self.in_hand[key]
                if not isinstance(work.exception(), Unanswered):
                    work.result()
        piles = defaultdict(list)
        for row in self.api.every("first", "/actions", "waiting_for_me=true"):
            piles[row["batch"] or row["id"]].append(row["id"])
        for key in piles.keys() - self.in_hand.keys():
            self.in_hand[key] = self.pool.submit(self._attend, piles[key])

    def _attend(self, ids: list[str]) -> None:
        at_one_stroke = []
        for action in (self.api.call("first", f"/actions/{each}") for each in ids):
            number = number_in(slot_of(action["payload"]))
            if action["status"] == "outcome_unknown":
                self._settle(action)
            elif action["status"] != "pending_approval":
                continue
            elif action["batch"] and self.requester.draw(number).at_one_stroke:
                at_one_stroke.append(action)
            else:
                self._review(action)
            if action["run"]:
                self.record.note_sign(number)
        if at_one_stroke:
            self._approve_all(at_one_stroke)

    def _is_first_draft(self, action: Json) -> bool:
        draft = action["id"], action["version"]
        return self.first_drafts.setdefault(slot_of(action["payload"]), draft) == draft

    def _dice(self, action: Json) -> random.Random:
        return random.Random(f"{self.seed}/{slot_of(action['payload'])}")

    def _review(self, action: Json) -> None:
        [play] = self._dice(action).choices(list(PLAYS), list(PLAYS.values()))
        # A permission has no run to cancel, or to draft it again.
        is_possible = action["run"] or not {"cancel", "send-back"} & set(play)
        self._together(action, play if is_possible and self._is_first_draft(action) else ("approve",))

    def _approve_all(self, actions: list[Json]) -> None:
        """The second reviewer edits some after the first has read them, and those must be left."""
        for action in actions:
            if self._is_first_draft(action) and self._dice(action).random() < 0.25:
                self._decide(action, "second", "only edit")
        reason = f"all by first at {time.monotonic_ns()}"
        asked = [self._note(action, "first", "approve", reason, action["payload"]) for action in actions]
        seen = [{"id": one.action, "version": one.version} for one in asked]
        results = self.api.call("first", "/actions/approve", {"actions": seen, "reason": reason})["results"]
        for decision, result in zip(asked, results, strict=True):
            if result["code"] not in (200, 409):
                raise RuntimeError(f"Approving {decision.slot} in a batch gave {result}")
            decision.answer = "acknowledged" if result["code"] == 200 else "refused"
        if len(actions) > 3 and self._dice(actions[0]).random() < 0.5:
            self.requester.cancel(number_in(asked[0].slot))

    def _settle(self, action: Json) -> None:
        """Ask the server what it has, as a careful person would."""
        record, now = self.record, time.monotonic()
        record.shown_unknown.add(slot := slot_of(action["payload"]))
        since = self.first_seen.setdefault((action["id"], action["version"]), now)
        # A frozen sender may yet wake and finish, and nothing can fence it off from the mail server.
        calm_since = max([since, *(freeze.end for freeze in record.freezes if freeze.is_sender)])
        if received := record.received(slot):
            has_waited = now - max(since, self.api.unanswered_at) > RECEIPT_LEASES * record.lease
            if now - since > THINKING_SECONDS and (has_waited or not record.is_receipt_owed(received[0], now)):
                self._together(action, ("completed", "completed"))
        elif now - calm_since > record.lease / 2:
            self._together(action, ("failed" if record.is_cancelled(number_in(slot)) else "resend",) * 2)

    def _together(self, action: Json, moves: tuple[str, ...]) -> None:
        together(*(partial(self._decide, action, who, move) for who, move in zip(REVIEWERS, moves, strict=False)))

    def _decide(self, action: Json, who: str, move: str) -> None:
        payload, reason, verb = action["payload"], f"{move} by {who} at {time.monotonic_ns()}", VERBS.get(move, move)
        number = number_in(slot_of(payload))
        if move == "cancel":
            self.requester.cancel(number)
            return
        body: Json = {"version": action["version"], "reason": reason}
        if move.endswith("edit"):
            payload = body["payload"] = edited(payload, reason)
        elif verb == "settle":
            body["outcome"] = move
        decision = self._note(action, who, verb, reason, payload)
        stored = self.api.call(who, f"/actions/{action['id']}/{verb}", body)
        decision.answer = "acknowledged" if stored else "refused"
        if stored and move == "reject" and action["run"] and not action["batch"]:
            self.record.closing.add(number)

    def _note(self, action: Json, who: str, verb: str, reason: str, payload: Json) -> Decision:
        content = content_of(payload) if verb == "approve" else None
        decision = Decision(slot_of(payload), action["id"], action["version"], who, verb, reason, content)
        self.record.decisions.append(decision)
        return decision
