"""Workers may have different workflows, during a deploy or beside a command. None fails a run for lacking one."""

from datetime import timedelta
from html import unescape

import pytest

from tests.workflows.engine.script import sets
from workflows import QuestionStep, Workflow, stand_ins
from workflows.definitions import registry
from workflows.engine import driver, questions, runs
from workflows.models import Branch, Process
from workflows.runtime.jobs import RUNS, Job
from workflows.support import clock
from workflows.support.refusals import Conflict
from workflows.testing import Trial, run

pytestmark = pytest.mark.usefixtures("no_workers")


def worker_with(*workflows):
    has = {workflow.name: workflow.digest for workflow in workflows}
    return Process.objects.create(name="other", duty=RUNS, seen_at=clock.now(), workflows=has)


@pytest.fixture
def orphan(requester):
    """A workflow that this process lacks, and a queued run of it."""
    workflow = Workflow("elsewhere", [sets("a")])
    yield workflow, Trial(runs.start(workflow, requester))
    registry.load().pop(workflow.name, None)


def test_a_run_waits_for_a_worker_that_has_its_workflow_and_says_so(orphan, requester, client_for, api_for):
    workflow, trial = orphan
    worker_with(registry.find("daily_brief"))
    driver.drive(trial.run.branches.get().pk)
    client, url = client_for(requester), trial.run.get_absolute_url()
    page = client.get(url)

    assert trial.proceed().status == "queued"
    assert "No worker has the workflow “elsewhere”" in unescape(page.text)
    assert "No worker has" in api_for(requester).get(f"/runs/{trial.run.public_id}").json()["stalled"]

    worker_with(registry.add(workflow))
    news = client.get(url, {"cursor": page.context["cursor"]}, headers={"HX-Request": "true"})
    assert (news.status_code, news.context["stalled"]) == (200, "")
    assert trial.proceed().status == "completed"


def test_its_message_is_passed_on_only_while_another_worker_can_use_it(orphan, monkeypatch):
    workflow, trial = orphan
    published, branch = [], trial.run.branches.get()
    monkeypatch.setattr(Job, "publish", lambda job, row: published.append(row))
    driver.drive(branch.pk)
    assert published == driver.DRIVE.due() == []

    worker_with(workflow)
    driver.drive(branch.pk)
    assert published == [row for row, _due in driver.DRIVE.due()] == [branch.pk]


def test_an_old_worker_leaves_a_run_of_the_new_definition_to_a_new_one(orphan):
    workflow, trial = orphan
    registry.add(Workflow("elsewhere", [sets("before_the_deploy")]))
    new_worker, branch = worker_with(workflow), trial.run.branches.get()
    driver.drive(branch.pk)
    assert trial.status == "queued"

    new_worker.delete()
    assert "The workflow changed" in trial.proceed().error


def test_a_run_whose_workflow_is_gone_takes_no_unchecked_answer_and_can_be_cancelled():
    trial = run(Workflow("gone", [QuestionStep("first", "?"), QuestionStep("second", "?", validate=int)]))
    workflow = registry.load().pop("gone")
    with pytest.raises(Conflict, match="does not have the workflow “gone”"):
        trial.answer("yes")

    registry.add(workflow)
    questions.answer(trial.run.waits.get(), trial.run.requester, "yes")
    del registry.load()["gone"]
    assert trial.run.branches.get().status == Branch.Status.READY
    assert trial.cancel().status == "cancelled"


def test_a_module_that_holds_only_kinds_loads(settings, monkeypatch):
    settings.COUNTERSIGN_WORKFLOWS = ["tests.approvals.payments"]
    monkeypatch.setattr(registry, "_loaded", False)

    assert "daily_brief" in registry.load()


FLOW = """
from workflows import SleepStep, Step, Workflow
nap = Workflow("nap", [SleepStep("nap", 0.2), Step("wake", lambda state: setattr(state, "result", "awake"))])
"""


def test_real_workers_that_lack_a_workflow_fail_none_of_its_runs(stack):
    stack.start().wait_until_announced()
    stack.write_workflows(FLOW)

    assert stack.manage("run_workflow", "nap").stdout.endswith("awake\n")


@pytest.mark.parametrize(
    ("what_next", "status"),
    [("a new worker", "completed"), ("a worker restarted on the old code", "failed"), ("ten minutes", "failed")],
)
def test_a_run_of_code_that_has_reached_no_worker_yet_waits_for_the_deploy(requester, request, what_next, status):
    old = registry.add(Workflow("deployed", [sets("a")]))
    request.addfinalizer(lambda: registry.load().pop(old.name))
    new = Workflow("deployed", [sets("a"), sets("added")])
    trial = Trial(runs.start(new, requester))  # as a web server would that was replaced first
    branch = trial.run.branches.get()

    driver.drive(branch.pk)
    trial.run.refresh_from_db()
    assert trial.run.status == "queued"

    if what_next == "ten minutes":
        stand_ins.move_clock(timedelta(minutes=10))
    else:
        registry.add(new if what_next == "a new worker" else old, replace=True)
    assert trial.proceed().status == status
