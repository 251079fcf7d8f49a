"""The task server, which stands in for GitHub Issues. Its moments are `task asked`, `created` and `closed`."""

import math
import re
import time
from urllib.parse import parse_qs, urlsplit

from chaos.orders import number_in
from chaos.record import Effect, Json, Record
from chaos.witnesses.traps import Traps
from chaos.witnesses.web import Answer, JsonServer

MARKER = re.compile(r"\n\n<!-- countersign:[^>]* -->\Z")


class TaskServer(JsonServer):
    """Like GitHub, it creates an issue each time that it is asked."""

    def __init__(self, record: Record, traps: Traps) -> None:
        self.issues: list[tuple[Json, Effect]] = []
        # Until then it creates nothing, asks callers to wait, and counts them.
        self.rests_until, self.turned_away = 0.0, 0
        super().__init__(record, traps)

    def headers_for(self, status: str) -> dict[str, str]:
        return {"Retry-After": str(max(math.ceil(self.rests_until - time.monotonic()), 1))} if status == "429" else {}

    def answer(self, method: str, path: str, body: Json, port: int) -> Answer:
        if method == "GET":
            query = parse_qs(urlsplit(path).query)
            size, page = int(query["per_page"][0]), int(query["page"][0])
            return "200", [issue for issue, _ in self.issues[::-1][size * (page - 1) : size * page]]
        if method == "PATCH":
            issue, effect = self.issues[int(path.rpartition("/")[2]) - 1]
            effect.closed = body["state"] == "closed"
            self.record.closing.add(number_in(effect.slot))
            self.record.note_sign(number_in(effect.slot))
            return self.traps.reach("task closed", port, effect.slot) or "200", issue
        slot = body["title"]
        self.record.note_sign(number_in(slot))
        if time.monotonic() < self.rests_until:
            self.turned_away += 1
            return "429", {}
        if refusal := self.traps.reach("task asked", port, slot):
            return refusal, {}
        effect = Effect(slot, {"title": slot, "body": MARKER.sub("", body["body"])}, "tasks")
        with self.lock:
            number = len(self.issues) + 1
            self.issues.append((issue := body | {"number": number, "html_url": f"{self.url}/{number}"}, effect))
            self.record.effects.append(effect)
        trouble = self.traps.reach("task created", port, slot)
        effect.confirmed = not trouble
        return trouble or "201", issue
