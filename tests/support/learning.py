"""A desk whose model obeys guidance, and whose reviewers always make the same correction."""

import json

import pytest

from approvals import ActionStep, Email
from approvals.learning import rehearsals
from approvals.review import decisions
from tests.support.claude import saying
from workflows import Step, Workflow, ask_claude, testing
from workflows.definitions import registry

SIGN_OFF, SHOUT = "End with a sign-off.", "Write in capitals."


def write(state):
    state.set("body", ask_claude(state, state.input["name"], system="Answer this customer."))


def draft(state):
    return Email(to=["outsider@example.com"], subject=f"Order {state.input['order']}", body=state.get("body"))


desk = Workflow("desk", [Step("write", write, label="Write the reply"), ActionStep("send", draft)], label="Desk")


def obeying(body):
    system, asked = json.dumps(body.get("system", "")), body["messages"][0]["content"]
    if "Reviewers corrected" in system:
        numbers = [case["number"] for case in json.loads(asked)["cases"]]
        return saying({"guidelines": [{"text": SIGN_OFF, "cases": numbers[:3]}, {"text": "Be nice.", "cases": [999]}]})
    text = f"Hello {asked}, it ships today." + "\nKind regards" * (SIGN_OFF in system)
    return text.upper() if SHOUT in system else text


def signed_off(payload):
    return payload | {"body": payload["body"] + "\nKind regards"}


class Desk:
    def __init__(self, requester, approver):
        self.requester, self.approver, self.count = requester, approver, 0

    def ask(self, workflow=desk, **more):
        self.count += 1
        given = {"name": f"Name{chr(97 + self.count % 26)}", "order": 48_000 + self.count, **more}
        return testing.run(workflow, given, user=self.requester).run.actions.order_by("pk").last()

    def decided(self, workflow=desk, *, edit=signed_off, **more):
        action = self.ask(workflow, **more)
        decisions.approve(
            action, self.approver, 1, "No sign-off" if edit else "", edit and edit(action.current.payload)
        )
        return action


@pytest.fixture
def office(claude, requester, approver, no_workers):
    claude.default = obeying
    registry.add(desk, replace=True)
    return Desk(requester, approver)


def rehearse(workflow="desk", step="write", **options):
    """The results, newest case first."""
    plan, costs = rehearsals.Plan(workflow=workflow, step=step, **options), []
    meter = rehearsals.Meter(plan.budget, lambda: sum(costs), lambda *usage, **call: costs.append(usage[2]))
    return [rehearsals.rehearse(plan, each, meter) for each in rehearsals.chosen(plan)]


def verdicts(*arguments, **options):
    return [each.get("why") or each["verdict"] for each in rehearse(*arguments, **options)]
