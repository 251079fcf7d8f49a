"""Whoever sees a run for one of its actions learns nothing there of another that is not theirs to judge."""

import pytest

from approvals import ActionStep, Email
from approvals.review import decisions
from tests.support.approvals import actions_of, group_of
from tests.workflows.agents.replies import calling
from workflows import AgentStep, QuestionStep, Route, Step, Workflow
from workflows.engine import reruns
from workflows.testing import Trial, drain, run

SALARY = "91500"


def payslip(state):
    return Email(to=[f"pay{SALARY}@partner.test"], subject=f"Raise to {SALARY}", body=state.get("text"))


def write(state):
    state.set("text", f"You get {state.input['salary']}.")
    state.add_evidence(tool="mine", result=SALARY)
    state.add_usage(1, 1, prompt=SALARY)
    state.warn(f"{SALARY} is high.")


def report(state):
    state.result = state.action("payslip").payload.body
    raise ValueError(state.result)


def finish(state):
    state.result = state.get("text")


STEPS = [
    Step("write", write, then=Route(lambda state: state.get("text") and "payslip", to=["payslip"])),
    ActionStep("payslip", payslip),
    Step("report", report, required=False),
    QuestionStep("anyone", "Go on?", group="helpers"),
    QuestionStep("requester", lambda state: f"Was {SALARY} right?"),
    Step("finish", finish),
]


@pytest.fixture
def helper(outsider):
    group_of("helpers", outsider)
    return outsider


@pytest.fixture
def shown_to(client_for, api_for):
    def shown(user, run):
        client, api, url = client_for(user), api_for(user), run.get_absolute_url()
        pages = [client.get(url, {"step": step + 1}) for step in range(run.attempts.count())]
        pages += [client.get(url, {"view": "graph"}), api.get(f"/runs/{run.public_id}"), client.get("/runs/")]
        assert {page.status_code for page in pages} == {200}
        return "".join(page.text for page in pages)

    return shown


def test_someone_who_is_only_asked_a_question_sees_the_outline(requester, approver, helper, shown_to, client_for, smtp):
    trial = run(Workflow("w", STEPS), {"salary": SALARY}, user=requester)
    [action] = actions_of(trial)
    decisions.approve(action, approver, 1, "")
    trial.proceed()
    assert client_for(helper).get(action.get_absolute_url()).status_code == 403
    assert "Go on?" in shown_to(helper, trial.run)

    for answer in ("yes", "yes"):
        assert SALARY not in shown_to(helper, trial.run)
        trial.answer(answer)
    assert trial.status == "completed"
    assert SALARY not in shown_to(helper, trial.run)
    assert client_for(helper).get("/runs/", {"q": SALARY}).context["runs"] == []
    for user in (requester, approver):
        assert f"You get {SALARY}" in shown_to(user, trial.run)
        assert client_for(user).get("/runs/", {"q": SALARY}).context["runs"] == [trial.run]

    again = Trial(reruns.rerun(trial.run, requester, "anyone")).proceed()
    assert SALARY not in shown_to(helper, again.run)


def test_an_agents_waiting_call_is_not_shown(requester, helper, shown_to, claude):
    def mail(body: str) -> Email:
        """Send it."""
        return Email(to=["ops@partner.test"], subject=body, body=body)

    claude.script.append(calling(mail={"body": SALARY}))
    steps = [QuestionStep("anyone", "Go on?", group="helpers"), AgentStep("work", "Go.", [ActionStep("mail", mail)])]
    trial = run(Workflow("w", steps), user=requester).answer("yes")

    assert SALARY in shown_to(requester, trial.run)
    assert SALARY not in shown_to(helper, trial.run)


def test_a_drawing_made_for_someone_who_sees_the_values_is_not_given_to_a_helper(
    helper, requester, approver, client_for, smtp
):
    trial = run(Workflow("w", STEPS), {"salary": SALARY}, user=requester)
    decisions.approve(actions_of(trial)[0], approver, 1)
    drain()

    def poll(user):
        return (
            client_for(user)
            .get(trial.run.get_absolute_url(), {"cursor": "old", "step": 1}, HTTP_HX_REQUEST="true")
            .text
        )

    assert [SALARY in poll(user) for user in (requester, helper)] == [True, False]
