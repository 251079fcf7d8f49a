"""The table of moves: it is the one in the manual, and nothing outside it is possible."""

import re
from itertools import product

import pytest

from approvals.models import Action, locked
from approvals.review import decisions
from approvals.statuses import Status
from approvals.transitions import TRANSITIONS, move
from tests.support.approvals import ASKED, fresh, statuses
from tests.support.stack import ROOT
from workflows.support.refusals import Conflict, Invalid, NotAllowed

LEGAL = {(transition.source, transition.target) for transition in TRANSITIONS}


def attempt(action, source, target, actor=None, reason="Because"):
    with locked(action) as action:
        action.status = source
        move(action, target, actor, reason)


def test_the_table_is_the_one_in_the_manual():
    manual = (ROOT / "docs/reference/actions.md").read_text()
    rows = [row.split("|")[1:3] for row in manual.partition("## Statuses")[2].partition("\n## ")[0].splitlines()]
    cells = [[re.findall(r"`(\w+)`", cell) for cell in row] for row in rows if row]
    assert {pair for sources, targets in cells for pair in product(sources, targets)} == LEGAL
    assert len(TRANSITIONS) == len(LEGAL)


def test_every_other_pair_is_refused_whoever_asks(pay, admin):
    action, illegal = pay(), set(product(Status, Status)) - LEGAL
    for (source, target), actor in product(illegal, [None, admin]):
        with pytest.raises(Conflict, match=f"cannot go from “{source}” to “{target}”"):
            attempt(action, source, target, actor)
    assert (len(illegal), statuses(action), fresh(action).revision) == (227, ASKED, action.revision)


def test_a_bystander_or_an_auditor_can_make_no_move_at_all(pay, outsider, auditor):
    action = pay()
    for (source, target), actor in product(LEGAL, [outsider, auditor]):
        with pytest.raises(NotAllowed):
            attempt(action, source, target, actor)
    assert statuses(action) == ASKED


@pytest.mark.parametrize(
    ("source", "target", "by_a_person", "refusal", "says"),
    [
        ("pending_approval", "approved", False, Conflict, "does not have the approvals"),
        ("pending_approval", "rejected", False, NotAllowed, "Only a person"),
        ("outcome_unknown", "executing", False, Conflict, "may already have been sent"),
        ("pending_approval", "approved", True, Conflict, "does not have the approvals"),
        ("validated", "approved", False, Conflict, "does not have the approvals"),
        ("pending_approval", "rejected", True, Invalid, "Give a reason"),
        ("pending_approval", "sent_back", True, Invalid, "Give a reason"),
        ("pending_approval", "expired", False, Conflict, "deadline has not passed"),
        ("approved", "executing", False, Conflict, "marked as approved outside Countersign"),
        ("approved", "executing", True, NotAllowed, "Only Countersign itself"),
        ("approved", "completed", False, Conflict, "No part of this has been sent"),
        ("failed", "approved", True, Conflict, "Only an action that was approved"),
    ],
)
def test_a_legal_move_still_needs_its_guards(pay, approver, source, target, by_a_person, refusal, says):
    action = pay()
    with pytest.raises(refusal, match=says):
        attempt(action, source, target, approver if by_a_person else None, reason="")
    assert statuses(action) == ASKED


def test_a_row_that_changed_since_it_was_read_is_not_written(pay, approver):
    stale = Action.objects.get(pk=pay().pk)
    decisions.reject(stale, approver, 1, "No")
    with pytest.raises(Conflict, match="Someone else changed this action"):
        move(stale, Status.CANCELLED)
    assert statuses(stale) == [*ASKED, "rejected"]
