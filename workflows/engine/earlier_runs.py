"""Reading what another run of the same workflow found, for a run that follows on from it."""

from typing import Any

from workflows.definitions.state import State
from workflows.definitions.values import shown_key
from workflows.engine import branches
from workflows.engine.position import Position
from workflows.models import Run
from workflows.support import codec


def earlier_state(state: State, run_id: str) -> dict[str, Any] | None:
    """The keys set by that run, or None unless the same person started it and it is of the same workflow."""
    run = Run.objects.filter(public_id=run_id, requester=state.user, workflow=state.run.workflow).first()
    return state_of(run) if run else None


def state_of(run: Run) -> dict[str, Any]:
    """The keys that its main line has set so far."""
    values = Position(run, branches.main_line(run), None).values
    return {key: codec.loads(text) for key, text in values.items() if shown_key(key) == key}
