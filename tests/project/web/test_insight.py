from datetime import timedelta

import pytest
from django.utils import translation

from approvals.review import decisions
from project.web.insight.figures import Figures
from workflows import Parallel, SleepStep, Step, Workflow, stand_ins, testing
from workflows.models import Run
from workflows.support import clock


def slow(state):
    stand_ins.move_clock(timedelta(seconds=4))
    state.add_usage(input_tokens=1000, output_tokens=500, cost="0.25")


def broken(state):
    raise RuntimeError("No")


costly = Workflow("costly", [Parallel(Step("slow", slow), SleepStep("nap", 20))])
failing = Workflow("failing", [Step("broken", broken, retries=1)])


def test_runs_fall_on_the_readers_own_days_and_members_count_only_their_own(requester, outsider, auditor, set_clock):
    set_clock("2027-03-10T17:00:00+00:00")  # already the 11th in Taipei
    testing.run(failing, user=requester)
    testing.run(costly, user=outsider)
    testing.run(costly, user=outsider)
    Run.objects.filter(pk=Run.objects.latest("pk").pk).update(created_at=clock.now() - timedelta(days=8))
    auditor.time_zone = "Asia/Taipei"

    def busy_days(user):
        return [(day.date.day, day.runs, day.failed) for day in Figures(user, 7).days if day.runs]

    assert busy_days(auditor) == [(11, 2, 1)]
    assert busy_days(requester) == [(10, 1, 1)]
    assert Figures(requester, 7).spending == []


def test_steps_and_spending_leave_out_time_spent_waiting(admin):
    for workflow in (costly, costly, failing):
        testing.run(workflow, user=admin)
        testing.advance(30)

    figures = Figures(admin, 7)

    assert [(bar.label, round(bar.value.total_seconds())) for bar in figures.slowest] == [("slow", 4)]
    assert [(bar.label, bar.value, bar.out_of) for bar in figures.failing] == [("broken", 2, 2)]
    assert (figures.tokens, float(figures.cost)) == (3000, 0.5)


def test_decisions_are_timed_and_like_reasons_are_counted_together(propose, approver, outsider, admin, client_for):
    actions = [propose() for _ in range(3)]
    for action, reason in zip(actions, ["Wrong total.", "<b>Too soon</b>", " wrong  total"], strict=True):
        stand_ins.move_clock(timedelta(minutes=25))
        decisions.reject(action, approver, action.version, reason)

    page = client_for(admin).get("/insight/", {"days": "nonsense"})

    figures = page.context["figures"]
    assert figures.median_wait.total_seconds() == pytest.approx(50 * 60, abs=30)
    assert [bar.value for bar in figures.waits] == [0, 2, 1, 0, 0]
    assert [(bar.label, bar.value) for bar in figures.reasons] == [("Wrong total.", 2), ("<b>Too soon</b>", 1)]
    assert "&lt;b&gt;Too soon" in page.text
    assert "Nothing to chart yet" in client_for(outsider).get("/insight/").text


def test_a_preset_reason_is_counted_in_either_language_and_with_a_note(propose, approver, admin):
    with translation.override("zh-hant"):
        in_chinese = translation.gettext("Wrong recipient")
    for reason in (in_chinese, "Wrong recipient\nIt should go to Mei.", "Duplicate\nWrong recipient"):
        decisions.reject(propose(), approver, 1, reason)

    assert [(bar.label, bar.value) for bar in Figures(admin, 7).reasons] == [("Wrong recipient", 3), ("Duplicate", 1)]
