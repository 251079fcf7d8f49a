"""Takes a safeguard out of a scratch copy of the source, to show that the harness notices."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from chaos.rounds import ROOT

COPIED = ["approvals", "chaos", "locale", "project", "static", "templates", "workflows"]


@dataclass(frozen=True)
class Sabotage:
    # (file, pattern, replacement)
    edits: list[tuple[str, str, str]]
    # The faults that the safeguard is there for, and the promise whose breach ends the round early.
    faults: tuple[str, ...]
    promise: str

    def apply(self, copy: Path) -> Path:
        for name in COPIED:
            shutil.copytree(ROOT / name, copy / name)
        shutil.copy(ROOT / "manage.py", copy)
        for name, pattern, replacement in self.edits:
            text, found = re.subn(pattern, replacement, (copy / name).read_text())
            if not found:
                raise LookupError(f"{name} no longer has “{pattern}”. Bring chaos/sabotage.py up to date.")
            (copy / name).write_text(text)
        return copy


SABOTAGES = {
    # A worker's commit no longer checks that the branch is still its own.
    "fencing": Sabotage(
        [
            ("workflows/engine/hot.py", r" AND fence = %\(fence\)s AND attempt_id = .*? AND status = 'running'", ""),
            ("workflows/engine/commits.py", r", fence=fence, status=Status\.RUNNING, attempt=attempt_id", ""),
            ("workflows/engine/commits.py", r"attempt_id = branch\.attempt_id", "attempt_id = claimed.attempt_id"),
        ],
        faults=("freeze at step",),
        promise="No committed step repeated",
    ),
    # Nothing is committed until the outside call has returned.
    "intent": Sabotage(
        [("approvals/delivery/claim.py", r"(with heartbeat\.holding\(.*):", r"\1, transaction.atomic():")],
        faults=("kill at smtp kept", "kill at task created"),
        promise="No effect twice",
    ),
}
