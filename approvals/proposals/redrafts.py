"""Where a run goes when an action whose facts changed is sent back, and whether its next draft has the new facts."""

from itertools import pairwise
from typing import Any

from approvals.models import Action, Version
from approvals.proposals import facts
from workflows.definitions.evidence import Evidence
from workflows.definitions.state import State
from workflows.engine import rewinds
from workflows.engine.position import state_at
from workflows.support import codec
from workflows.support.refusals import Conflict


def way_back(action: Action, state: State) -> rewinds.Rewind | None:
    """To the step that read what changed. Any step may have read what a `recheck` does, so that goes to the start."""
    first, changed = _changed(action)
    read = [Evidence.model_construct(**codec.loads(first.grounds["evidence"][int(at)])) for at in changed - {"recheck"}]
    return rewinds.to_reread(state, read, from_the_start="recheck" in changed) if changed else None


def facts_changed(action: Action) -> bool:
    return bool(_changed(action)[1])


def would_reread(action: Action) -> bool:
    """Whether sending it back would bring a draft from the new facts."""
    try:
        step, state = state_at(action.wait) if action.wait else (None, None)
    except Conflict:
        return False
    return bool(state and (getattr(step, "on_send_back", None) or way_back(action, state)))


def is_outdated(payload: dict[str, Any], grounds: facts.Grounds, sent_back: Action) -> bool:
    """Whether a redraft reuses the very evidence that had changed or, where a recheck had, says the very same."""
    first, changed = _changed(sent_back)
    if "recheck" in changed and payload == first.payload:
        return True
    return any(first.grounds["evidence"][int(at)] in grounds["evidence"] for at in changed - {"recheck"})


def _changed(action: Action) -> tuple[Version, set[str]]:
    """Its first version, and which of its facts were found to have changed since."""
    versions = list(action.versions.order_by("number"))
    changed: set[str] = set()
    for before, after in pairwise(versions):
        if after.cause == Version.Cause.FACTS_CHANGED and before.is_intact and after.is_intact:
            changed |= {change.name for change in facts.changes(before.grounds, after.grounds)}
    return versions[0], changed if versions[0].is_intact else set()
