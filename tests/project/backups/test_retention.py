from datetime import timedelta

import pytest
from django.core.management import call_command

import approvals.testing
from approvals import ActionStep, Email
from approvals.models import Action
from approvals.review import decisions
from project.backups import retention
from tests.project.upgrade.flows import enquiry, invoice
from tests.support.approvals import LETTER
from workflows import ForEachStep, Step, Workflow, stand_ins, testing
from workflows.engine import runs
from workflows.mail.outbox import SavedMail
from workflows.models import Attempt, Run
from workflows.runtime.sweep import sweep
from workflows.support import clock
from workflows.support.refusals import Conflict
from workflows.triggers.schedules import timetable

quick = Workflow("quick", [Step("nothing", lambda state: None)])


@pytest.fixture
def history(requester, approver):
    sent = testing.run(invoice, user=requester)
    decisions.approve(sent.run.actions.get(), approver, 1, "Checked.")
    assert sent.proceed().status == "completed"
    waiting = testing.run(enquiry, user=requester)
    stand_ins.move_clock(timedelta(days=3))
    return sent.run, waiting.run, testing.run(quick, user=requester).run


def test_pruning_forgets_old_runs_and_payloads_and_the_audit_trail_still_holds(history, admin, client_for, api_for):
    sent, waiting, recent = history

    call_command("prune", "--days", "2")

    assert set(Run.objects.all()) == {waiting, recent}
    assert not Attempt.objects.filter(run=sent.pk).exists()
    assert not SavedMail.objects.filter(subject="帳單").exists()
    action = Action.objects.get()
    assert (action.status, action.current.payload, action.decisions.get().reason) == ("completed", {}, "Checked.")
    assert client_for(admin).get(action.get_absolute_url()).status_code == 200
    assert api_for(admin).get(f"/actions/{action.public_id}").json()["status"] == "completed"
    call_command("audit", "verify")


def test_the_scheduler_prunes_only_when_it_is_told_how_long_to_keep_things(history, settings):
    sweep()
    assert Run.objects.count() == 3

    settings.COUNTERSIGN_RETENTION_DAYS = 2
    sweep()
    assert Run.objects.count() == 2


def test_a_large_run_goes_in_pieces_and_cannot_be_used_meanwhile(requester, client_for, monkeypatch):
    monkeypatch.setattr(retention, "ROWS_AT_ONCE", 4)
    listing = Step("list", lambda state: state.set("items", [1, 2, 3]))
    steps = [listing, ForEachStep("each", quick, "items"), Step("a", print), Step("b", lambda state: 1 / 0)]
    run = testing.run(Workflow("large", steps), user=requester).run

    assert retention.delete_some_runs(clock.now()) == 0
    assert run.branches.count() == 3
    assert client_for(requester).get(run.get_absolute_url()).status_code == 404
    with pytest.raises(Conflict, match="being deleted"):
        runs.retry(run, requester)

    assert (retention.prune(0).runs, Attempt.objects.count()) == (1, 0)


def test_nothing_leads_to_a_run_that_is_half_deleted(requester, approver, admin, client_for, api_for, monkeypatch):
    monkeypatch.setattr(retention, "ROWS_AT_ONCE", 1)
    flow = Workflow("telling", [Step("a", print), ActionStep("tell", lambda state: Email(**LETTER))])
    trial = approvals.testing.run(flow, user=requester, decisions={"tell": approvals.testing.approve()})
    run, schedule = trial.run, timetable.create(requester, "telling", "0 7 * * *")
    schedule.ticks.create(run=run, due_at=clock.now(), outcome="started")
    pages = ["/", "/runs/", schedule.get_absolute_url(), trial.actions[0].get_absolute_url()]

    def mentions():
        replies = [*map(client_for(requester).get, pages), client_for(admin).get("/runs/")]
        replies += [api_for(who).get("/runs") for who in (requester, admin)]
        assert {reply.status_code for reply in replies} == {200}
        return [run.public_id in reply.text for reply in replies]

    assert mentions() == [True] * 7
    assert retention.delete_some_runs(clock.now()) == 0
    assert mentions() == [False] * 7
