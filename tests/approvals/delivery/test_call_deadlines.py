"""A call that never returns must not keep its sender."""

import threading

import pytest

from approvals.review import decisions
from tests.support.approvals import ASKED, fresh, statuses
from tests.support.servers import wait_for
from workflows.testing import drain

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def answer(bank, monkeypatch):
    monkeypatch.setattr(bank.Payment, "call_seconds", 0.5)
    answered = threading.Event()
    yield answered
    answered.set()
    for thread in threading.enumerate():
        if thread.name == "outside call":
            thread.join(30)


def test_a_hung_call_is_unknown_frees_its_sender_and_may_still_bring_its_receipt(pay, bank, approver, answer):
    bank.script.append(lambda sending: answer.wait(60) and "late")
    hung, behind = (decisions.approve(pay(), approver, 1) for _ in range(2))

    drain()

    assert (fresh(hung).status, fresh(behind).status) == ("outcome_unknown", "completed")
    assert "no answer within 0.5 seconds" in fresh(hung).reason
    answer.set()
    wait_for(lambda: fresh(hung).status == "completed", "the late receipt")
    assert statuses(hung) == [*ASKED, "approved", "executing", "outcome_unknown", "completed"]
    assert len(bank.calls) == 2


def test_a_call_that_hangs_before_its_point_of_no_return_can_never_pass_it(pay, bank, approver, answer, monkeypatch):
    monkeypatch.setattr(bank.Payment, "marks_point_of_no_return", True)
    passed, ended = [], threading.Event()

    def dawdle(sending):
        answer.wait(60)
        try:
            passed.append(sending.pass_point_of_no_return())
        finally:
            ended.set()

    bank.script.append(dawdle)
    action = decisions.approve(pay(), approver, 1)
    drain()
    answer.set()

    assert ended.wait(30)
    assert (statuses(action)[-2:], passed) == (["executing", "approved"], [])
