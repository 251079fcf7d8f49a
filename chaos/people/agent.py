"""An outside agent that asks for permissions. It is greedy: it claims early and twice, and acts on every success."""

from functools import partial

from chaos.people.api import Api, Unanswered, together
from chaos.record import Effect, Record, content_of


class Agent:
    def __init__(self, api: Api, record: Record) -> None:
        self.api, self.record = api, record
        # Slot → its action's route, once the proposal has been answered.
        self.open: dict[str, str] = {}

    def want(self, order: int) -> None:
        self.open[f"{order}/permission"] = ""

    def look(self) -> None:
        for slot, route in list(self.open.items()):
            self._follow(slot, route) if route else self._propose(slot)

    def _propose(self, slot: str) -> None:
        payload = {"tool": "shell", "arguments": {"title": slot, "notes": "Restart the shop."}}
        action = self.api.call("agent", "/actions", {"kind": "permission", "payload": payload, "idempotency_key": slot})
        self.open[slot] = route = f"/actions/{action['id']}"
        self._claim(slot, route)

    def _follow(self, slot: str, route: str) -> None:
        action = self.api.call("agent", route)
        if action["status"] == "approved":
            together(*[partial(self._claim, slot, route)] * 2)
        elif action["status"] == "executing":
            outcome = "completed" if self.record.received(slot) else "failed"
            self.api.call("agent", f"{route}/report", {"outcome": outcome})
        elif not action["is_open"]:
            del self.open[slot]

    def _claim(self, slot: str, route: str) -> None:
        try:
            if claimed := self.api.call("agent", f"{route}/claim", {}):
                self.record.effects.append(Effect(slot, content_of(claimed["payload"]), "agent"))
        except Unanswered:
            self.record.claims_unanswered.add(slot)
            raise
