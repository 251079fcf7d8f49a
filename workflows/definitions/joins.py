"""Bringing the writes of finished branches back into the line that forked them."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial, reduce

from django.utils.translation import gettext as _

from workflows.definitions.outcomes import Done, Ended, Fail, Outcome, Rejected
from workflows.definitions.state import State, sheet_of
from workflows.definitions.values import ACTION, decode, shown_key
from workflows.support.coroutines import call
from workflows.support.errors import PermanentError


def join(state: State, branches: list[Ended]) -> Outcome:
    """Every branch must have succeeded. A failure outranks a rejection."""
    failed = [branch for branch in branches if branch.status == "failed"]
    rejected = [branch for branch in branches if branch.status == "rejected"]
    if failed or rejected:
        # Should the run go on, later steps can still ask how each action ended.
        absorb(state, ({k: v for k, v in branch.writes.items() if k.startswith(ACTION)} for branch in branches))
        if failed:
            return Fail(failed[0].error, spare=all(branch.spares for branch in failed), passed_up=True)
        return Rejected(" ".join(branch.error for branch in rejected))
    absorb(state, (branch.writes for branch in branches))
    return Done()


def absorb(state: State, writes: Iterable[dict[str, str]]) -> None:
    sheet, written = sheet_of(state), defaultdict(list)
    for branch in writes:
        for key, text in branch.items():
            written[key].append(decode(key, text))
    for key, values in written.items():
        merge = sheet.place.merge.get(shown_key(key))
        if merge:
            sheet.put(key, reduce(partial(call, merge), values))
        elif len(values) == 1 or key.startswith(ACTION):
            sheet.put(key, values[-1])
        else:
            message = _(
                "More than one branch wrote “%(key)s”. Give each its own key, or list it in the workflow's merge."
            )
            raise PermanentError(message % {"key": shown_key(key)})
