"""The server that hears of each step's execution. Its one moment is `step`: inside a step's function."""

import secrets

from chaos.record import Execution, Json, Record
from chaos.witnesses.web import Answer, JsonServer


class StepServer(JsonServer):
    def answer(self, method: str, path: str, body: Json, port: int) -> Answer:
        stamp = stamp_execution(self.record, body)
        return self.traps.reach("step", port, f"{body['order']}/{body['step']}") or "200", stamp


def stamp_execution(record: Record, account: Json) -> str:
    record.executions.append(execution := Execution(**account, stamp=secrets.token_hex(6)))
    record.run_ids.setdefault(execution.order, execution.run)
    record.note_sign(execution.order)
    if execution.step == "close":
        record.closing.add(execution.order)
    return execution.stamp
