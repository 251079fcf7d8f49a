from datetime import timedelta

import pytest

from tests.support.ask import BY_CATEGORY, data, draft, plan
from workflows.testing import advance

pytestmark = pytest.mark.usefixtures("company")


def test_an_overload_is_waited_out_at_every_call(ask, claude):
    for reply in (plan(data("SELECT 1")), {"query": BY_CATEGORY}, draft("Billing has 31 tickets.")):
        claude.fail(529, times=6)
        claude.say(reply)

    trial = ask("How many billing tickets are there?")

    advance(timedelta(seconds=3))
    trial.proceed()

    assert trial.state["answer"].text == "Billing has 31 tickets."
    assert trial.warnings == []


def test_a_reply_that_is_of_no_use_is_paid_for_three_times_at_most(ask, claude):
    claude.default = "Not a plan."

    assert ask("How many billing tickets are there?").status == "failed"
    assert len(claude.requests) == 3


def test_the_schemas_are_in_a_cached_prompt_that_no_question_changes(ask, claude):
    for question in ("How many billing tickets are there?", "And login ones?"):
        claude.say(plan(data()), draft("Billing has 31 tickets."))
        ask(question)

    [first], [second] = (claude.requests[call]["system"] for call in (0, 2))
    assert first == second
    assert "cache_control" in first
    assert '"category"' in first["text"]
