from decimal import Decimal

import pytest

from tests.workflows.engine.script import Script, sets
from workflows import QuestionStep, Step, Workflow
from workflows.definitions import registry
from workflows.testing import drain

pytestmark = pytest.mark.django_db


def total(state):
    state.add_usage(100, 20, 0.0008)
    state.warn("rounded")
    state.result = {"total": Decimal("1.50"), "for": state.get("which")}


@pytest.fixture(autouse=True)
def _workflows():
    steps = [
        QuestionStep("which", "Which?", choices=["a", "b"]),
        Step("flaky", Script(OSError(), 1)),
        Step("total", total),
    ]
    registry.add(Workflow("report", steps))
    registry.add(Workflow("internal", [sets("a")], listed=False))
    registry.add(Workflow("for_admins", [sets("a")], role="admin"))


def test_a_run_is_started_answered_retried_and_read(api_for, requester):
    api = api_for(requester)
    body = {"workflow": "report", "input": {}, "idempotency_key": "k", "reference": "PO-7"}
    run = api.post("/runs", body).json()["id"]
    assert api.post("/runs", body).json()["id"] == run
    drain()

    [question] = api.get("/questions").json()["items"]
    assert (question["run"], question["choices"]) == (run, ["a", "b"])
    answers = [api.post(f"/questions/{question['id']}/answer", {"answer": text}).status_code for text in "zab"]
    assert answers == [422, 200, 409]
    drain()
    assert api.post(f"/runs/{run}/retry").json()["status"] == "running"
    drain()

    found = api.get(f"/runs/{run}").json()
    assert (found["status"], found["path"], found["actions"]) == ("completed", ["which", "flaky", "total"], [])
    assert (found["result"], found["warnings"]) == ({"total": "1.50", "for": "a"}, ["rounded"])
    assert found["usage"] == {"input_tokens": 100, "output_tokens": 20, "cost": 0.0008}
    assert [row["id"] for row in api.get("/runs", reference="PO-7").json()["items"]] == [run]
    assert api.post(f"/runs/{run}/cancel").status_code == 409
    assert api.post(f"/runs/{run}/rerun", {"step": "total"}).json()["id"] != run


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"workflow": "nope"}, 422),
        ({"workflow": "internal"}, 422),
        ({"workflow": "for_admins"}, 403),
        ({"workflow": "report", "input": [1]}, 422),
        ({"workflow": "report", "reference": "a\x00"}, 422),
        ({"workflow": "report", "idempotency_key": "k" * 201}, 422),
    ],
)
def test_a_bad_start_is_refused(api_for, requester, body, status):
    assert api_for(requester).post("/runs", body).status_code == status
    assert not requester.runs.exists()


def test_a_run_is_its_requesters_and_the_admins(api_for, requester, outsider, approver, auditor, admin):
    run = api_for(requester).post("/runs", {"workflow": "report"}).json()["id"]
    people = (outsider, approver, auditor, admin)

    assert [api_for(user).get(f"/runs/{run}").status_code for user in people] == [403, 403, 200, 200]
    assert [api_for(user).get("/runs").json()["count"] for user in people] == [0, 0, 1, 1]
    assert [api_for(user).post(f"/runs/{run}/cancel").status_code for user in people] == [403, 403, 403, 200]
