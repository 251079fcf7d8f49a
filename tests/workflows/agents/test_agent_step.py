"""An agent's loop, through the real SDK against the scripted server."""

import json
import re
from datetime import date
from typing import Annotated

import pytest
from django.urls import reverse
from pydantic import BaseModel, Field

from approvals import ActionStep, Email, testing
from approvals.testing import approve, expire, reject, send_back
from tests.support.claude import KEY, Reply, saying
from tests.support.stack import ROOT
from tests.workflows.agents.replies import calling, results
from tests.workflows.engine.script import Script, attempts, fails
from workflows import AgentStep, DefinitionError, ForEachStep, MissingInput, SleepStep, Step, TemporaryError, Workflow
from workflows.agents.plans import only_announces
from workflows.definitions import registry
from workflows.models import Call
from workflows.testing import run

pytestmark = pytest.mark.django_db


def add(a: int, b: int = 1):
    """Add two numbers."""
    return a + b


def mail(subject: str, to: str = "ops@example.com") -> Email:
    """Email someone."""
    return Email(to=[to], subject=subject, body="Hello")


def agent(*tools, prompt="Go.", after=(), **options):
    return Workflow("agent", [AgentStep("work", prompt, list(tools), **options), *after])


def mailer(**options):
    return agent(add, ActionStep("mail", mail, **options))


def test_the_manuals_example(claude, add_source, requester):
    add_source("tickets.csv", "category,status\nlogin,open\nlogin,open\nbilling,open\n")
    example = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/how-to/write-an-agent.md").read_text(), re.S)[1], example)
    sql = "SELECT category, count(*) AS n FROM tickets GROUP BY 1 ORDER BY 2 DESC"
    claude.say(calling(run_sql={"sql": sql}), calling(email_support={"subject": "Logins", "body": "2 open"}), "Sent.")

    trial = testing.run(example["triage"], {"question": "What is worst?"}, user=requester)
    assert (trial.status, trial.effects) == ("waiting", [])
    assert json.loads(results(claude, 1)[0]["content"])["rows"] == [["login", 2], ["billing", 1]]
    assert sql in trial.actions[0].current.grounds["evidence"][0]

    trial.decide(approve(body="Two are open"))
    assert (trial.result, [effect.body for effect in trial.effects]) == ("Sent.", ["Two are open"])
    assert json.loads(results(claude, 2)[0]["content"])["payload"]["body"] == "Two are open"
    assert trial.state == {"investigate": "Sent."}


def test_each_call_is_an_attempt_on_the_timeline(claude, requester, client_for):
    claude.say(calling(("add", {"a": 1}), ("sum", {"a": 2, "b": 5})), "2 and 7")
    trial = run(agent(add, Step("sum", add, label="Adding up")), user=requester)

    assert trial.path == ["work", "claude", "tools", "add", "sum", "claude"]
    assert [result["content"] for result in results(claude, 1)] == ["2", "7"]
    assert trial.run.tokens == 2400
    for view in ("timeline", "graph"):
        page = client_for(requester).get(reverse("run", args=[trial.run.public_id]), {"view": view})
        assert "Adding up" in page.text

    last_turn = client_for(requester).get(reverse("run", args=[trial.run.public_id])).text
    assert "a: 2, b: 5" in last_turn
    assert "<code>answer</code>" in last_turn
    assert "signature" not in last_turn


def test_claude_sees_a_functions_types_and_its_arguments_arrive_typed(claude):
    def book(state, day: date, json: Annotated[int, Field(description="Seats", ge=1)] = 2, *, copy: bool = False):
        """Book seats."""
        return {"weekday": day.strftime("%A"), "seats": json, "for": state.user.username}

    claude.say(calling(book={"day": "2027-01-01"}), "Done.")
    run(agent(book))

    [tool] = claude.requests[0]["tools"]
    assert (tool["name"], tool["description"], tool["input_schema"]["required"]) == ("book", "Book seats.", ["day"])
    assert list(tool["input_schema"]["properties"]) == ["day", "json", "copy"]
    assert tool["input_schema"]["properties"]["json"]["description"] == "Seats"
    assert json.loads(results(claude, 1)[0]["content"]) == {"weekday": "Friday", "seats": 2, "for": "tester"}


def test_a_bad_call_is_reported_to_claude_and_spoils_no_other(claude):
    def broken():
        """Fail."""
        raise KeyError("stock")

    def odd():
        """Return what JSON can't hold."""
        return object()

    def untyped(subject: str):
        """Draft an email, outside an ActionStep."""
        return mail(subject)

    calls = [("broken", {}), ("add", {"a": "x", "c": 1}), ("sub", {}), ("odd", {}), ("untyped", {"subject": "Hi"})]
    claude.say(calling(*calls, ("add", {"a": 4})), "5")
    trial = testing.run(agent(add, broken, odd, untyped))

    *failures, good = results(claude, 1)
    expected = ["KeyError: 'stock'", "a: Input should be", "no such tool", "JSON", "Nothing was proposed or sent"]
    for result, words in zip(failures, expected, strict=True):
        assert (result["is_error"], words in result["content"]) == (True, True), result
    assert (good["content"], trial.status, trial.warnings, trial.actions) == ("5", "completed", [], [])
    assert attempts(trial, "broken") == ["failed"]


def test_a_tool_and_a_turn_are_retried_without_repeating_what_came_before(claude):
    flaky = Script(TemporaryError("Busy"), "ready")

    def fetch(state):
        """Fetch."""
        flaky(state)

    claude.say(calling(fetch={}))
    claude.fail(529)
    claude.say("Done.")
    trial = run(agent(Step("fetch", fetch, retries=1)))

    assert attempts(trial, "fetch") == ["failed", "completed"]
    assert attempts(trial, "claude") == ["completed", "failed", "completed"]
    assert claude.requests[1] == claude.requests[2]
    assert trial.state == {"value": "ready", "work": "Done."}


def test_a_conversation_keeps_its_prompts_through_a_wait_and_a_deploy(claude, settings):
    def version(number):
        def lookup(state):
            if not state.has("region"):
                raise MissingInput("region", "Which region?")
            return state.get("region")

        lookup.__doc__ = f"Version {number}."
        return agent(lookup, prompt=f"The key is {KEY}.", system=lambda state: f"It is {state.now}.")

    claude.say(calling(lookup={}), "North it is.")
    trial = run(version(1))
    registry.add(version(2), replace=True)
    settings.COUNTERSIGN_MODEL = "claude-haiku-5-5"
    trial.answer("North")

    first, second = claude.requests
    assert {**first, "messages": None} == {**second, "messages": None}
    assert second["messages"][0]["content"] == "The key is [secret]."
    assert (trial.status, results(claude, 1)[0]["content"]) == ("completed", "North")


def test_storage_grows_with_the_conversation_and_not_with_its_square(claude):
    def read(page: int):
        """Read a page."""
        return f"<page {page}>"

    claude.say(*(calling(read={"page": page}) for page in range(8)), "Read.")
    trial = run(agent(read))

    stored = [*trial.run.attempts.values_list("output_json", flat=True), *Call.objects.values_list("prompt", flat=True)]
    assert [sum(f"<page {page}>" in text for text in stored) for page in range(8)] == [3] * 8


def test_a_huge_or_broken_result_is_made_fit_to_send(claude):
    def dump():
        """Dump."""
        return "\ud800\x00" + "x" * 200_000

    claude.say(calling(dump={}), "Done.")
    assert run(agent(dump)).status == "completed"
    assert results(claude, 1)[0]["content"].endswith("has 200,002 characters. Ask for less.]")


def test_a_plan_is_nudged_at_most_twice(claude):
    claude.say("I'll add them up now.", calling(add={"a": 1}), "Let me check that.", "Next, I will report.")
    trial = run(agent(add))

    assert sum("called no tool" in prompt.splitlines()[-1] for prompt in claude.prompts) == 2
    assert trial.state["work"] == "Next, I will report."
    assert trial.warnings == ["Claude's answer reads like a plan that it did not carry out."]


@pytest.mark.parametrize(
    ("text", "is_plan"),
    [
        ("Sure. I’ll query the tickets table.", True),
        ("Here is what I am going to do:\n1. Count the tickets\n2. Email the lead", True),
        ("好的，我先查詢工單資料表。", True),
        ("接下來，我查一下分類。", True),
        ("There are 12. Let me know what else you need.", False),
        ("I'll be brief: 12 are open.", False),
        ("12 are open. If you like, I'll email the lead.", False),
        ("I'll start with the total. There are 12.", False),
        ("共有 12 張工單。如需更多資料，請讓我知道。", False),
        ("", False),
    ],
)
def test_telling_a_plan_from_an_answer(text, is_plan):
    assert only_announces(text) is is_plan


def test_the_last_turn_is_announced_and_its_tools_are_not_run(claude):
    claude.say(calling(add={"a": 1}), calling(mail={"subject": "Late"}), "Only 2 so far.")
    trial = testing.run(agent(add, ActionStep("mail", mail), max_turns=2))

    assert "your last turn" in claude.prompts[1]
    assert (trial.status, trial.actions) == ("failed", [])
    assert "still calling tools after 2 turns" in trial.error
    assert trial.retry().warnings == ["Claude used all of its 2 turns, so its answer may be partial."]


@pytest.mark.parametrize("stop_reason", ["max_tokens", "refusal", "schema_enforcement_failed"])
def test_no_tool_runs_on_an_unfinished_reply(claude, stop_reason):
    claude.say(Reply(calling(add={"a": 1}).content, stop_reason))
    trial = run(agent(add, retries=0))
    assert (trial.status, trial.path) == ("failed", ["work", "claude"])


def test_the_budget_stops_a_loop(claude):
    claude.default = lambda request: calling(add={"a": 1})
    trial = run(Workflow("agent", [AgentStep("work", "Go.", [add])], max_tokens=3000))
    assert (trial.status, len(claude.requests), "over its budget" in trial.error) == ("failed", 3, True)


class Total(BaseModel):
    total: int


def test_a_typed_answer_and_an_agent_for_each_item(claude):
    def double(state):
        """Double the item."""
        return state.item * 2

    def answer(request):
        last = request["messages"][-1]["content"]
        return calling(double={}) if isinstance(last, str) else saying({"total": int(last[0]["content"])})

    claude.default = answer
    keep = Step("keep", lambda state: setattr(state, "result", state.get("found")))
    each = agent(double, output=Total, result_key="found", after=[keep])
    numbers = Step("numbers", lambda state: state.set("numbers", [1, 2]))

    trial = run(Workflow("batch", [numbers, ForEachStep("totals", each, "numbers")]))
    assert trial.state["totals"] == [Total(total=2), Total(total=4)]


def test_the_same_call_repeated_is_the_same_action(claude):
    once, spelt_out = ("mail", {"subject": "Hi"}), ("mail", {"to": "ops@example.com", "subject": "Hi"})
    claude.say(calling(once, spelt_out), calling(once, ("mail", {"subject": "Other"})), calling(once), "Done.")
    trial = testing.run(mailer(), decisions={"mail": [approve(), approve()]})

    assert [effect.subject for effect in trial.effects] == ["Hi", "Other"]
    assert (len(trial.actions), trial.status) == (2, "completed")
    for repeat in (results(claude, 1)[1], results(claude, 2)[0], results(claude, 3)[0]):
        assert re.search("nothing new was proposed.*completed.*Hi", repeat["content"])


def test_a_draft_that_is_invalid_or_sent_back_goes_to_claude(claude):
    drafts = [{"subject": "Hi", "to": "ops"}, {"subject": "Hi"}, {"subject": "Good morning"}]
    claude.say(*(calling(mail=draft) for draft in drafts), "Done.")
    after = Step("after", lambda state: setattr(state, "result", state.action("mail").payload.subject))
    workflow = agent(ActionStep("mail", mail), after=[after])
    trial = testing.run(workflow, decisions={"mail": [send_back("Too curt"), approve()]})

    assert "not an email address" in results(claude, 1)[0]["content"]
    assert "Too curt" in results(claude, 2)[0]["content"]
    assert ([effect.subject for effect in trial.effects], trial.result) == (["Good morning"], "Good morning")


def test_a_rejection_stops_the_agent_unless_the_tool_is_optional(claude):
    claude.say(calling(mail={"subject": "Hi"}, add={}))
    trial = testing.run(mailer(), decisions={"mail": reject("Not today")})
    assert (trial.status, len(claude.requests), trial.effects) == ("cancelled", 1, [])

    claude.say(calling(mail={"subject": "Hi"}), calling(mail={"subject": "Hi"}), "It was rejected.")
    trial = testing.run(mailer(required=False), decisions={"mail": reject("Not today")})
    assert (trial.status, len(trial.actions), trial.effects) == ("completed", 1, [])
    assert "Not today" in results(claude, 2)[0]["content"]


def test_an_expired_proposal_is_asked_again_by_a_retry(claude):
    claude.say(calling(mail={"subject": "Hi"}), "Done.")
    trial = testing.run(mailer(), decisions={"mail": expire()})
    assert trial.status == "failed"

    trial.retry().decide(approve())
    assert (trial.status, len(trial.effects), len(claude.requests)) == ("completed", 1, 2)


def test_a_tools_action_is_rechecked_and_undone_like_any_other(claude):
    stock, undone = [5], []
    tool = ActionStep("mail", mail, recheck=lambda state, payload: stock[0], compensate=undone.append)
    claude.say(calling(mail={"subject": "5 left"}), "Done.")
    trial = testing.run(agent(tool, after=[fails("later")]))
    stock[0] = 4

    assert trial.decide(approve()).effects == []
    assert len(trial.decide(approve("Near enough")).effects) == 1
    assert (trial.status, trial.actions[0].status, len(undone)) == ("failed", "compensated", 1)


def undocumented(a: int): ...


def untyped(a):
    """Do."""


def starred(*parts: str):
    """Do."""


def opaque(path: Script):
    """Do."""


@pytest.mark.parametrize(
    ("tools", "complaint"),
    [
        ([], "a list of one or more"),
        ([add, add], "the same name"),
        ([undocumented], "with a docstring"),
        ([untyped], "give “a” a type"),
        ([starred], "ordinary named parameter"),
        ([opaque], "Tool “opaque”"),
        ([mail], r"as ActionStep\(name, function\)"),
        ([lambda: 1], "ASCII letters"),
        ([Step("tools", add)], "keeps that name"),
        ([SleepStep("nap", 1)], "a function, a Step or an ActionStep"),
        ([ActionStep("mail", mail, on_reject="add"), add], "Claude chooses what comes next"),
    ],
)
def test_a_bad_tool_is_refused_when_the_workflow_is_made(tools, complaint):
    with pytest.raises(DefinitionError, match=complaint):
        agent(*tools)
