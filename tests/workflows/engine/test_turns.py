"""Whose work goes ahead of a backlog."""

import re
from datetime import timedelta

import pytest

from workflows import Step, Workflow, stand_ins
from workflows.definitions import registry
from workflows.engine import leases, runs, turns, watching
from workflows.models import Branch, Run
from workflows.runtime.jobs import JOBS, Job
from workflows.support import clock

ONE = Workflow("one", [Step("a", print)])


@pytest.fixture
def start(no_workers):
    def start(user, count=1):
        started = [runs.start(registry.add(ONE, replace=True), user).branches.get().pk for _ in range(count)]
        stand_ins.move_clock(timedelta(seconds=1))
        return started

    return start


@pytest.fixture
def backlog(start, requester):
    for branch_id in start(requester, 16)[:12]:
        leases.claim(branch_id)


def ahead():
    return [turn.row_id for turn in turns.ahead()]


def test_one_persons_backlog_keeps_its_order(backlog):
    assert ahead() == []


def test_another_goes_ahead_up_to_an_equal_share_and_only_a_few_on_spare_threads(backlog, start, outsider):
    theirs = start(outsider, 8)
    assert turns.ahead() == [turns.Turn("drive", pk, place < 4) for place, pk in enumerate(theirs[:6])]


def test_a_mailbox_or_a_chat_notice_that_is_due_does_not_wait_behind_a_backlog(backlog, monkeypatch):
    for name, queue in [("chore", "runs"), ("elsewhere", "sending")]:
        monkeypatch.setitem(JOBS, name, Job(name, queue, print, lambda: [(pk, clock.now()) for pk in range(9)]))

    assert turns.ahead() == [turns.Turn("chore", pk) for pk in range(4)]


def test_people_take_turns(backlog, start, outsider, approver):
    first, second = start(outsider, 2), start(approver, 2)
    assert ahead() in ([first[0], second[0], first[1], second[1]], [second[0], first[0], second[1], first[1]])


@pytest.mark.parametrize("at_once", [1, turns.PARTIES_AT_ONCE])
def test_when_threads_are_too_few_for_everyone_older_backlogs_do_not_always_win(
    start, requester, outsider, approver, monkeypatch, at_once
):
    monkeypatch.setattr(turns, "PARTIES_AT_ONCE", at_once)
    firsts = {start(user, 2)[0] for user in (requester, outsider, approver)}
    assert {ahead()[0] for _ in range(60)} == firsts


def test_work_that_this_worker_cannot_do_is_not_put_ahead(backlog, start, outsider):
    start(outsider)
    Run.objects.filter(requester=outsider).update(workflow="gone")
    assert ahead() == []


def test_a_run_leads_for_as_long_as_its_page_polls(backlog, start, requester, outsider, client_for):
    [others], [watched] = start(outsider), start(requester)
    client, address = client_for(requester), Branch.objects.get(pk=watched).run.get_absolute_url()
    [cursor] = re.findall(r"cursor=(\w+)", client.get(address).text)
    assert ahead() == [watched, others]

    stand_ins.move_clock(watching.LASTS)
    assert ahead() == [others]

    assert client.get(address, {"cursor": cursor}, headers={"HX-Request": "true"}).status_code == 204
    assert ahead() == [watched, others]
