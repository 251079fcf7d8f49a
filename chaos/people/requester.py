"""Places orders, cancels some, and sees each to its end."""

import time
from collections.abc import Callable

from chaos.orders import Order
from chaos.people.api import Api
from chaos.people.entrances import Entrances
from chaos.record import Cancel, Json, Record

OVER = ("completed", "failed", "cancelled")
# Asking after every run all the time would be most of a round's work, so only one that looks finished is asked after.
# Any other is, once it has been quiet for this long.
QUIET_SECONDS = 5


class Requester:
    def __init__(self, api: Api, entrances: Entrances, record: Record, draw: Callable[[int], Order]) -> None:
        self.api, self.entrances, self.record, self.draw = api, entrances, record, draw
        # Order → when it was last asked after.
        self.open: dict[int, float] = {}
        self.ended: dict[str, Json] = {}
        # A start that got no answer may have happened, so it must be repeated until it gets one.
        self.is_unsure = False

    @property
    def is_busy(self) -> bool:
        return bool(self.is_unsure or self.open or self._cancels_unanswered())

    def start_next(self) -> Order:
        order = self.draw(len(self.record.orders) + 1)
        self.is_unsure = True
        self.entrances.place(order)
        self.record.note_sign(order.number)
        self.open[order.number] = time.monotonic()
        self.record.orders[order.number], self.is_unsure = order, False
        return order

    def cancel(self, order: int) -> bool:
        """False if its run had ended. One that gets no answer is repeated at the next look."""
        cancel = self.record.cancels.setdefault(order, Cancel(self.record.run_ids[order]))
        reply = self.api.call("requester", f"/runs/{cancel.run}/cancel", {})
        cancel.answered_at = min(cancel.answered_at, time.monotonic())
        cancel.answer = "acknowledged" if reply else "refused"
        self.record.closing.add(order)
        return bool(reply)

    def look(self) -> None:
        record = self.record
        for order in self._cancels_unanswered():
            self.cancel(order)
        for order, asked_at in list(self.open.items()):
            is_quiet = time.monotonic() - max(asked_at, record.signs[order][-1]) > QUIET_SECONDS
            if order in record.run_ids and (order in record.closing or is_quiet):
                run = self.api.call("requester", f"/runs/{record.run_ids[order]}")
                self.open[order] = time.monotonic()
                if run["status"] in OVER:
                    self.ended[run["id"]], record.over[order] = run, self.open.pop(order)

    def _cancels_unanswered(self) -> list[int]:
        return [order for order, cancel in list(self.record.cancels.items()) if cancel.answer == "unanswered"]
