"""A rehearsal drafts past cases again, as they were, and changes nothing."""

import json
from datetime import timedelta
from io import StringIO
from threading import Barrier

import pytest
from django.core.management import CommandError, call_command

from approvals import ActionStep, Email
from approvals.learning import flows, rehearsals
from approvals.learning.distance import distance
from approvals.review import decisions
from tests.project.everything.test_access import stored
from tests.support.approvals import text_of
from tests.support.claude import failing
from tests.support.learning import SHOUT, SIGN_OFF, desk, draft, rehearse, signed_off, verdicts, write
from tests.workflows.agents.replies import calling
from workflows import (
    END,
    AgentStep,
    ForEachStep,
    Parallel,
    QuestionStep,
    Route,
    Step,
    Workflow,
    notify,
    query,
    read_todos,
    testing,
)
from workflows.definitions import outline, registry
from workflows.engine import questions, rehearsal, runs
from workflows.sources import library

SEND = ActionStep("send", draft)


def test_distance_is_the_share_of_words_that_differ():
    assert distance({"body": "a b c d"}, {"body": "a  b c d", "cc": []}) == 0
    assert distance({"body": "a b c d"}, {"body": "a b c x"}) == 0.25
    assert distance({"body": "今天出貨"}, {"body": "明天出貨"}) == 0.25
    assert distance({"body": "a a a"}, {"body": "a"}) == 0.5
    assert distance({"body": "a"}, {"subject": "a"}) == 1


def test_good_guidance_comes_closer_and_untouched_cases_show_what_it_breaks(office, claude, smtp):
    office.decided(), office.decided(edit=None)
    decisions.reject(office.ask(), office.approver, 1, "No.")
    testing.drain()
    before, sent = stored(), len(smtp.messages)

    assert verdicts() == ["same", "same"]
    assert verdicts(guidance=SIGN_OFF) == ["further", "closer"]
    assert verdicts(guidance=SHOUT, model="claude-haiku-4-5", last=1) == ["further"]
    assert claude.requests[-1]["model"] == "claude-haiku-4-5"
    testing.drain()
    assert (stored(), len(smtp.messages)) == (before, sent)


def test_a_draft_that_was_sent_back_is_judged_against_what_was_approved_in_the_end(office):
    first = office.ask()
    decisions.send_back(first, office.approver, 1, "Sign off.")
    testing.drain()
    second = first.run.actions.get(round=2)
    decisions.approve(second, office.approver, 1, "", signed_off(second.current.payload))
    [result] = rehearse(guidance=SIGN_OFF)
    assert (result["first"], result["verdict"], result["after"]) == (first.public_id, "closer", 0)


def test_it_reads_the_evidence_and_the_clock_as_they_were(office, add_source, requester):
    sql = ["SELECT sum(boxes) FROM stock"]

    def count(state):
        state.set("body", f"{query(state, sql[0]).result['rows']} on {state.now:%F}")

    add_source("stock.csv", "item,boxes\ntea,3\n", owner=requester)
    office.decided(Workflow("counting", [Step("count", count), SEND]), edit=None)
    testing.drain()
    testing.advance(timedelta(days=3))
    sql[0] = "SELECT max(boxes) FROM stock"
    assert verdicts("counting", "count") == ["same"]

    source = add_source("stock.csv", "item,boxes\ntea,9\n", owner=requester)
    assert "did not keep" in verdicts("counting", "count")[0]
    sql[0] = "SELECT sum(boxes) FROM stock"
    assert verdicts("counting", "count") == ["same"]
    library.keep_private(requester, source, ["boxes"])
    assert verdicts("counting", "count") == ["Its run read a private column."]


def test_a_private_column_counts_though_the_result_was_not_kept(office, add_source, requester):
    def count(state):
        state.set("body", str(query(state, "SELECT boxes FROM stock", keep=False).result["rows"]))

    source = add_source("stock.csv", "item,boxes\ntea,3\n", owner=requester)
    office.decided(Workflow("counting", [Step("count", count), SEND]), edit=None)
    testing.drain()
    assert verdicts("counting", "count") == ["same"]

    library.keep_private(requester, source, ["boxes"])
    assert verdicts("counting", "count") == ["Its run read a private column."]


def test_steps_that_acted_or_asked_are_not_run_again_and_nobody_is_notified(office, requester):
    effects = []

    def book(state):
        effects.append(state.idempotency_key)
        state.set("body", f"{state.get('body')} {state.get('colour')}")

    tell = Step("tell", lambda state: notify(state.user, "Written", "It is."))
    flow = Workflow("booking", [Step("write", write), QuestionStep("colour", "Which?"), Step("book", book), tell, SEND])
    run = testing.run(flow, {"name": "Mei", "order": 1}, user=requester).run
    questions.answer(run.waits.get(), requester, "Red")
    testing.drain()
    decisions.approve(run.actions.get(), office.approver, 1)
    before = stored()

    assert verdicts("booking") == ["same"]
    assert "changes something outside" in verdicts("booking", "book")[0]
    assert (len(effects), stored()) == (1, before)
    assert [step.name for step in outline.steps_from(flow, "book")] == ["book", "tell", "send"]


@pytest.mark.parametrize(
    ("today", "verdict"),
    [
        (lambda state: state.idempotency_key, "changes something outside"),
        (lambda state: read_todos(state.user, state.now.date()), "did not keep"),
        (lambda state: 1 / 0, "ZeroDivisionError"),
        (lambda state: state.set("body", None), "further"),
    ],
)
def test_what_todays_code_cannot_do_is_named_and_not_measured(office, today, verdict):
    office.decided()
    route = Route(lambda state: "send" if state.get("body", "Optional") else END, to=["send", END])
    registry.add(Workflow("desk", [Step("write", today, required=False, then=route), SEND]), replace=True)
    assert verdict in verdicts()[0]


def test_it_follows_forks_down_to_the_draft_and_joins_those_on_the_way(office, claude):
    def to_each(state):
        return Email(to=["outsider@example.com"], subject=state.item, body=f"{state.get('body')} {state.get('more')}")

    listing = Step("list", lambda state: state.set("items", ["A", "B"]))
    lanes = Parallel(Step("write", write), [Step("more", lambda state: state.set("more", "PS")), listing])
    flow = Workflow("forking", [lanes, ForEachStep("each", Workflow("one", [ActionStep("send", to_each)]), "items")])
    for action in office.ask(flow).run.actions.all():
        decisions.approve(action, office.approver, 1)

    assert [each["draft"]["subject"] for each in rehearse("forking")] == ["B", "A"]
    assert (verdicts("forking"), verdicts("forking", guidance=SHOUT)) == (["same"] * 2, ["further"] * 2)
    asked = len(claude.requests)
    assert (verdicts("forking", "send"), len(claude.requests)) == (["same"] * 2, asked)


def test_an_agent_is_rehearsed_up_to_its_proposal(office, claude):
    def look(order: int):
        """Find an order."""
        return "It ships."

    def mail(body: str) -> Email:
        """Write."""
        return Email(to=["outsider@example.com"], subject="Order", body=body)

    def model(body):
        signs = "\nKind regards" * (SIGN_OFF in str(body.get("system")))
        return calling(look={"order": 1}) if len(body["messages"]) == 1 else calling(mail={"body": f"Soon.{signs}"})

    claude.default = model
    office.decided(Workflow("agent", [AgentStep("work", "Go.", [look, ActionStep("mail", mail)])]))
    assert (verdicts("agent", "work"), verdicts("agent", "work", guidance=SIGN_OFF)) == (["same"], ["closer"])


def test_the_budget_stops_it_and_so_does_cancelling(office, claude, admin, client_for):
    for _each in range(3):
        office.decided()
    assert verdicts(budget=0.001) == ["same", "The budget was used up.", "The budget was used up."]

    run, asked = runs.start(flows.rehearsal, admin, {"workflow": "desk", "step": "write"}), len(claude.requests)
    client_for(admin).post(f"/runs/{run.public_id}/cancel/")
    testing.drain()
    assert len(claude.requests) == asked
    assert "ancelled" in text_of(client_for(admin).get(f"/insight/rehearsals/{run.public_id}/"))


@pytest.mark.django_db(transaction=True)
def test_the_command_runs_cases_side_by_side_and_can_fail_a_build(office, claude):
    for _each in range(8):
        office.decided()

    def command(*arguments):
        call_command(
            "rehearse", desk.name, "--step=write", "--json", *arguments, stdout=(said := StringIO()), stderr=StringIO()
        )
        return json.loads(said.getvalue())

    obeying, together = claude.default, Barrier(8, timeout=20)
    claude.default = lambda body: (together.wait(), obeying(body))[1]
    found = command("--guidance", SIGN_OFF, "--max-further", "0")
    assert [found[name] for name in ("cases", "closer", "same", "further", "steps")] == [8, 8, 0, 0, ["write", "send"]]
    assert found["cost"] > 0

    claude.default = obeying
    with pytest.raises(CommandError, match="2 drafts moved further away"):
        command("--guidance", SHOUT, "--last", "2", "--max-further", "1")
    claude.default = failing(400)
    with pytest.raises(CommandError, match="Only 0 of 1 cases"):
        command("--last", "1")


def test_a_linked_source_is_not_fetched_again(office, add_source, linked_site):
    sql = ["SELECT sum(boxes) FROM stock"]
    count = Step("count", lambda state: state.set("body", str(query(state, sql[0]).result["rows"])))
    linked_site.pages["/stock.csv"] = "item,boxes\ntea,3\n"
    source = add_source("stock.csv", link=f"{linked_site.url}/stock.csv")
    office.decided(Workflow("counting", [count, SEND]), edit=None)
    testing.advance(timedelta(minutes=source.max_age_minutes + 1))
    linked_site.pages["/stock.csv"], sql[0], before = "item,boxes\ntea,9\n", "SELECT max(boxes) FROM stock", stored()
    assert (verdicts("counting", "count"), stored()) == (["same"], before)


def test_an_async_step_knows_its_user(office):
    async def greet(state):
        state.set("body", state.user.username)

    office.decided(Workflow("greeting", [Step("write", greet), SEND]))
    assert verdicts("greeting") == ["same"]


def test_a_case_that_breaks_or_never_ends_is_counted_as_not_compared(office, admin, client_for, monkeypatch):
    office.decided(), office.decided()
    monkeypatch.setattr(rehearsal, "redraft", lambda *_given: 1 / 0)
    assert "ZeroDivisionError" in verdicts()[0]

    monkeypatch.setattr(rehearsals, "rehearse", lambda *_given: 1 / 0)
    run = testing.run(flows.rehearsal, {"workflow": "desk", "step": "write"}, user=admin).run
    page = client_for(admin).get(f"/insight/rehearsals/{run.public_id}/")
    assert (run.result["failed"], page.context["tally"]["failed"]) == (2, 2)
