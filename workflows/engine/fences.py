"""The one condition on which a worker may write for a branch. A claim raises the fence, and so ends earlier ones."""

from typing import Any


def held(branch_id: int, fence: int) -> dict[str, Any]:
    """What the branch's columns hold for as long as the claim stands."""
    return {"id": branch_id, "fence": fence, "status": "running"}


def held_at(branch_id: int, fence: int, attempt_id: int | None) -> dict[str, Any]:
    """A commit names its attempt too, so that one that is repeated after a lost answer changes nothing."""
    return held(branch_id, fence) | {"attempt_id": attempt_id}
