"""Stands in for Claude, and answers a step's account of itself with a stamp. Its one moment is `model`."""

import json
import random
from typing import Any

from chaos.record import Record
from chaos.witnesses.steps import stamp_execution
from chaos.witnesses.traps import DROP, Traps
from tests.support.claude import Claude, failing, saying

# How a stream that has given all its text ends instead of properly.
BREAKS = {"cut": "drop", "overload": "overloaded_error"}
TROUBLES = ["429", "500", "529", DROP, *BREAKS]


class ModelServer(Claude):
    def __init__(self, record: Record, traps: Traps) -> None:
        super().__init__()
        self.record, self.traps, self.default = record, traps, self._reply
        self.server.handle_error = lambda request, address: None
        # While this is set, every call meets one of the troubles.
        self.is_flaky = False

    def _reply(self, request: dict[str, Any]) -> Any:
        stamp = stamp_execution(self.record, json.loads(request["messages"][0]["content"]))
        trouble = random.choice(TROUBLES) if self.is_flaky else self.traps.reach("model", 0)
        if not trouble:
            return saying(stamp)
        self.record.broken_replies.add(stamp)
        if trouble == DROP:
            raise ConnectionAbortedError
        if trouble in BREAKS:
            return saying(stamp, trouble=BREAKS[trouble])
        return failing(int(trouble), headers={"retry-after": 1} if trouble == "429" else {})
