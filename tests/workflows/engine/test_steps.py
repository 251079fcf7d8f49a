from datetime import timedelta
from decimal import Decimal

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import connection
from pydantic import BaseModel

from tests.workflows.engine.script import Script, attempts, fails, sets
from workflows import END, ConditionalStep, PermanentError, Route, Step, TemporaryError, Workflow
from workflows.definitions import registry
from workflows.engine import runs
from workflows.support import clock
from workflows.support.refusals import Invalid
from workflows.testing import Trial, advance, drain, run

pytestmark = pytest.mark.django_db


def test_steps_run_in_order_and_the_result_is_kept():
    def finish(state):
        state.result = {"a": state.get("a"), "who": state.input["who"]}
        return state

    trial = run(Workflow("簡報", [sets("a"), Step("完成", finish)]), {"who": "me"})

    assert (trial.status, trial.path, trial.result) == ("completed", ["a", "完成"], {"a": True, "who": "me"})


def test_a_required_failure_fails_the_run_with_its_cause():
    trial = run(Workflow("w", [sets("a"), fails("b", KeyError("sku")), sets("c")]))

    assert (trial.status, trial.path, trial.error) == ("failed", ["a", "b"], "“b” failed: KeyError: 'sku'")


def test_an_optional_failure_leaves_a_warning_and_no_writes():
    def half(state):
        state.set("half", 1)
        state.add_usage(10, 5, "0.25")
        raise RuntimeError("boom")

    def report(state):
        state.result = [state.has("half"), state.failed_steps, state.warnings]

    trial = run(Workflow("w", [Step("half", half, required=False), Step("report", report)]))

    assert trial.result == [False, ["half"], ["“half” failed: RuntimeError: boom"]]
    assert trial.warnings == trial.result[2]
    assert (trial.run.tokens, trial.run.cost) == (15, Decimal("0.25"))


def test_missing_keys_are_named_and_not_retried():
    step = Script(1)
    trial = run(Workflow("w", [sets("a"), Step("b", step, requires=("a", "x", "y"), retries=3)]))

    assert trial.error == "“b” failed: It needs “x”, “y”, which no earlier step set."
    assert (step.calls, attempts(trial, "b")) == (0, ["failed"])


def test_a_false_condition_skips_the_step_and_says_what_it_read():
    rain = ConditionalStep("rain", Script(1), condition=lambda s: s.get("chance") > 40, requires=["umbrella"])
    trial = run(Workflow("w", [Step("weather", Script(40, key="chance")), rain, sets("after")]))

    assert trial.path == ["weather", "after"]
    skipped = trial.run.attempts.get(step="rain")
    assert skipped.status == "skipped"
    assert skipped.reasons == [{"kind": "condition", "by": "", "holds": False, "read": {"chance": "40"}}]


def test_retries_keep_one_idempotency_key_and_one_place_in_the_path():
    flaky = Script(TimeoutError(), TimeoutError(), 7)
    trial = run(Workflow("w", [Step("a", flaky, retries=2)]))

    assert (trial.state, trial.path) == ({"value": 7}, ["a"])
    assert attempts(trial, "a") == ["failed", "failed", "completed"]
    assert len(set(flaky.keys)) == 1


class Order(BaseModel):
    quantity: int


def invalid_order():
    try:
        Order(quantity="many")
    except ValueError as error:
        return error


@pytest.mark.parametrize(
    "error", [PermanentError("no"), PermissionError("no"), PermissionDenied(), ValidationError("no"), invalid_order()]
)
def test_permission_and_validation_errors_are_not_retried(error):
    step = Script(error)

    assert run(Workflow("w", [Step("a", step, retries=5)])).status == "failed"
    assert step.calls == 1


@pytest.mark.parametrize("asked", [900, "900", timedelta(minutes=15)])
def test_backoff_doubles_and_retry_after_is_honoured(requester, asked):
    step = Script(OSError(), OSError(), TemporaryError("slow down", retry_after=asked), 1)
    trial = Trial(runs.start(registry.add(Workflow("w", [Step("a", step, retries=3, retry_delay=10)])), requester))
    drain()
    for calls, least, most in [(1, 10, 12.5), (2, 20, 25), (3, 900, 900)]:
        wait = (trial.run.branches.get().due_at - clock.now()).total_seconds()
        assert least - 1 < wait <= most
        advance(wait - 2)
        assert (step.calls, trial.status) == (calls, "running")
        advance(2)
    assert trial.status == "completed"


def test_a_route_loops_until_it_is_content():
    def draft(state):
        state.set("drafts", state.get("drafts", 0) + 1)

    def good_enough(state):
        return "send" if state.get("drafts") == 3 else "draft"

    keys = Script(1)
    steps = [Step("draft", draft, max_visits=3), Step("check", keys, then=Route(good_enough, to=["draft", "send"]))]
    trial = run(Workflow("w", [*steps, sets("send")]))

    assert trial.path == ["draft", "check"] * 3 + ["send"]
    assert len(set(keys.keys)) == 3
    reasons = trial.run.attempts.filter(step="check").latest("id").reasons
    assert {"kind": "route", "by": "good_enough", "to": "send", "read": {"drafts": "3"}} in reasons


def test_past_max_visits_the_run_takes_on_exhausted_or_fails():
    again = sets("check", then="draft")
    escalates = Workflow("w", [sets("draft", max_visits=2, on_exhausted="escalate"), again, sets("escalate")])
    assert run(escalates).path == ["draft", "check", "draft", "check", "escalate"]

    trial = run(Workflow("w", [sets("draft", max_visits=2), again]))
    assert (trial.status, trial.error) == ("failed", "“draft” has run 2 times, which is its limit (max_visits).")


def test_a_route_may_only_choose_what_it_declared():
    trial = run(Workflow("w", [sets("a", then=Route(lambda s: "c", to=["b", END])), sets("b"), sets("c")]))

    assert (trial.status, trial.path) == ("failed", ["a"])
    assert "chose 'c'" in trial.error


def test_an_optional_steps_route_sees_that_it_failed():
    route = Route(lambda s: "plan_b" if "a" in s.failed_steps else END, to=["plan_b", END])

    assert run(Workflow("w", [fails("a", required=False, then=route), sets("plan_b")])).path == ["a", "plan_b"]


def test_a_returned_dict_is_not_silently_lost():
    assert "state.set()" in run(Workflow("w", [Step("a", lambda s: {"x": 1})])).error


def test_sys_exit_in_a_step_fails_only_that_step():
    assert run(Workflow("w", [fails("a", SystemExit(3))])).error == "“a” failed: SystemExit: 3"


@pytest.mark.parametrize("budget", [{"max_tokens": 250}, {"max_cost": 0.025}])
def test_a_run_over_its_budget_stops_even_in_optional_steps(budget):
    spend = [Step(name, lambda s: s.add_usage(60, 40, 0.01), required=False) for name in "abcde"]
    trial = run(Workflow("w", spend, **budget))

    assert (trial.status, trial.run.tokens) == ("failed", 300)
    assert "over its budget" in trial.error


def test_input_is_validated_by_its_model():
    workflow = Workflow("w", [Step("a", lambda s: s.set("input", s.input))], input=Order)

    assert run(workflow, {"quantity": "3"}).state == {"input": {"quantity": 3}}
    with pytest.raises(Invalid, match="quantity: This is required"):
        run(workflow, {})


def test_a_step_runs_in_its_requesters_zone(requester):
    requester.time_zone = "Asia/Taipei"
    requester.save()

    assert run(Workflow("w", [Step("a", lambda s: s.set("now", s.now))]), user=requester).state[
        "now"
    ].utcoffset() == timedelta(hours=8)


@pytest.mark.django_db(transaction=True)
def test_no_transaction_is_open_while_a_step_runs():
    look = [Step(name, lambda s, name=name: s.set(name, connection.in_atomic_block)) for name in "ab"]

    assert run(Workflow("w", look)).state == {"a": False, "b": False}
