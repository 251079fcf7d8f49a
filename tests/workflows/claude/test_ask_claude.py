from datetime import timedelta
from decimal import Decimal

import pytest
from anthropic.types import Usage
from pydantic import BaseModel, Field

from tests.support.claude import Reply, failing, saying
from workflows import AgentStep, DefinitionError, PermanentError, Step, TemporaryError, Workflow, testing
from workflows.claude import Busy, ask_claude, call_claude, check, client, prices
from workflows.engine import runs
from workflows.models import Call
from workflows.support.refusals import Invalid

pytestmark = pytest.mark.django_db


class Rating(BaseModel):
    stars: int = Field(ge=1, le=5)
    reason: str


def asking(*, retries=0, max_tokens=None, times=1, **options):
    def ask(state):
        for _ in range(times):
            state.result = ask_claude(state, "Rate this.", **options)

    return Workflow("asking", [Step("ask", ask, retries=retries)], max_tokens=max_tokens)


def hello(within):
    return client.Exchange(model="m", max_tokens=10, messages=[{"role": "user", "content": "Hello"}]).complete(within)


def test_a_call_is_recorded_on_its_step_and_carries_the_runs_id(claude):
    claude.say("Five stars.")

    trial = testing.run(asking(system="Be fair."))

    call = Call.objects.get()
    assert (trial.result, call.attempt.step) == ("Five stars.", "ask")
    assert (call.model, call.prompt, call.reply) == ("claude-opus-5-5", "Be fair.\n\nRate this.", "Five stars.")
    assert (trial.run.tokens, trial.run.cost) == (1200, Decimal("0.008"))
    assert claude.headers[0]["X-Correlation-ID"] == trial.run.public_id


def test_structured_output_is_validated_and_a_bad_reply_is_retried_and_paid_for(claude):
    claude.say({"stars": 9, "reason": "Wow"}, {"stars": 4, "reason": "Good"})

    trial = testing.run(asking(output=Rating, retries=1, effort="low"))

    assert (trial.result, trial.run.tokens) == (Rating(stars=4, reason="Good"), 2400)


def test_a_dict_field_is_refused_before_anything_is_spent(claude):
    class Scores(BaseModel):
        by_name: dict[str, int]

    assert "dict field" in testing.run(asking(output=Scores)).error
    assert claude.requests == []


@pytest.mark.parametrize(
    ("stop_reason", "words", "calls"),
    [
        ("refusal", "declined", 1),
        ("max_tokens", "cut off", 1),
        ("model_context_window_exceeded", "cut off", 1),
        ("schema_enforcement_failed", "before it had finished", 2),
    ],
)
def test_an_unfinished_reply_is_never_an_answer_but_is_paid_for(claude, stop_reason, words, calls):
    claude.default = saying("Half a sent", stop_reason=stop_reason)

    trial = testing.run(asking(retries=1))

    assert (trial.status, trial.result, trial.run.tokens) == ("failed", None, 1200 * calls)
    assert words in trial.error


@pytest.mark.parametrize(
    ("reply", "error", "retry_after"),
    [
        (failing(429, headers={"retry-after": "7"}), Busy, 7),
        (failing(529, headers={"retry-after-ms": "1500", "retry-after": "2"}), Busy, 1.5),
        (failing(500, headers={"retry-after": "nan"}), Busy, None),
        (failing(400, headers={"x-should-retry": "true"}), Busy, None),
        (Reply(status=502, raw="<html>Bad gateway</html>"), Busy, None),
        (Reply(raw="<html>Sign in</html>"), TemporaryError, None),
        (Reply(raw={"ok": True}), TemporaryError, None),
        (saying("Late", delay=1), TemporaryError, None),
        (saying("Half", trouble="overloaded_error"), Busy, None),
        (saying("Half", trouble="api_error"), Busy, None),
        (saying("Half", trouble="drop"), TemporaryError, None),
        (Reply(raw="event: message_start\ndata: {]\n\n"), TemporaryError, None),
        (saying("Half", trouble="invalid_request_error"), PermanentError, None),
        (failing(429, code="enforced_spend_limit_reached"), PermanentError, None),
        (failing(500, headers={"x-should-retry": "false"}), PermanentError, None),
        *((failing(status), PermanentError, None) for status in (400, 401, 403, 404, 413)),
    ],
)
def test_each_failure_has_its_class_and_the_sdk_does_not_retry(claude, reply, error, retry_after):
    claude.say(reply)

    with pytest.raises(error) as raised:
        hello(within=0.3 if reply.delay else 30)

    assert raised.type is error
    assert (getattr(raised.value, "retry_after", None), len(claude.requests)) == (retry_after, 1)


@pytest.mark.parametrize("trouble", ["silence", "pings", "drop", "overloaded_error"])
def test_a_reply_that_never_ends_is_no_answer_and_what_was_seen_of_it_is_counted(claude, monkeypatch, trouble):
    monkeypatch.setattr(client, "SILENCE_SECONDS", 0.5)
    claude.say("word " * 600, trouble=trouble)

    trial = testing.run(asking(timeout=1 if trouble == "pings" else None))

    assert (trial.status, trial.result, trial.run.input_tokens) == ("failed", None, 1000)
    assert 600 < trial.run.output_tokens < 1200
    assert Call.objects.get().reply.startswith("word word")


def test_calls_that_time_out_unanswered_use_up_the_budget(claude):
    claude.hold()

    trial = testing.run(asking(system="word " * 600, timeout=0.4, retries=5, max_tokens=1500))

    assert ("over its budget" in trial.error, len(claude.requests)) == (True, 2)


def test_a_call_is_counted_before_its_steps_own_timeout_ends_it(claude):
    claude.say("Half", trouble="pings")

    trial = testing.run(Workflow("hasty", [Step("ask", lambda state: ask_claude(state, "Hello"), timeout=1)]))

    assert ("did not answer in time" in trial.error, trial.run.input_tokens) == (True, 1000)


def test_a_call_that_was_turned_away_or_never_connected_costs_nothing(claude):
    claude.fail(529)
    assert testing.run(asking()).run.tokens == 0
    claude.stop()
    trial = testing.run(asking())
    assert ("could not be reached" in trial.error, trial.run.tokens) == (True, 0)


def test_a_long_reply_may_be_asked_for_and_may_come_in_one_piece(claude):
    claude.say("Streamed.", saying("Whole.", whole=True))

    def write(state):
        state.result = ask_claude(state, "Go.", max_tokens=64_000)

    long = Workflow("long", [Step("write", write)])
    assert [testing.run(long).result for _ in range(2)] == ["Streamed.", "Whole."]
    assert claude.requests[0]["stream"] is True


def test_the_workspace_is_named_only_if_it_is_set(claude, settings):
    check()
    settings.ANTHROPIC_WORKSPACE_ID = "wrkspc_01"
    check()

    assert [headers["anthropic-workspace-id"] for headers in claude.headers] == [None, "wrkspc_01"]


def test_a_system_prompt_is_cached_on_request(claude):
    testing.run(asking(system="The tables.", cache=True))

    assert claude.requests[0]["system"] == [
        {"type": "text", "text": "The tables.", "cache_control": {"type": "ephemeral"}}
    ]
    assert Call.objects.get().prompt == "The tables.\n\nRate this."


def test_a_refusal_says_why(claude):
    details = {"type": "refusal", "category": "cyber", "explanation": "It asks for an exploit."}
    claude.say(Reply(stop_reason="refusal", stop_details=details))

    assert "Claude declined to answer (cyber: It asks for an exploit)." in testing.run(asking()).error


class Team(BaseModel):
    members: list["Member"]


class Member(BaseModel):
    leads: Team | None


class Review(BaseModel):
    first: Rating
    second: Rating


def look_up(order: str) -> str:
    """Finds an order."""


def test_an_output_that_contains_itself_is_refused_and_one_that_repeats_a_model_is_not(claude):
    with pytest.raises(DefinitionError, match="is recursive"):
        AgentStep("agent", "Go.", [look_up], output=Team)
    assert "is recursive" in testing.run(asking(output=Team)).error
    assert claude.requests == []
    assert AgentStep("agent", "Go.", [look_up], output=Review).name == "agent"


def test_a_parameter_name_that_the_api_would_refuse_is_refused_at_definition():
    def find(訂單: str) -> str:
        """Finds an order."""

    with pytest.raises(DefinitionError, match="訂單"):
        AgentStep("agent", "Go.", [find])


def test_the_engine_waits_as_long_as_claude_asks(claude, requester):
    workflow = asking(retries=1)
    testing.run(workflow)
    claude.fail(429, headers={"retry-after": "120"})
    run = runs.start(workflow, requester)

    testing.drain()
    testing.advance(timedelta(seconds=110))
    assert len(claude.requests) == 2

    testing.advance(timedelta(seconds=60))
    assert testing.Trial(run).status == "completed"


def test_no_call_is_made_past_the_budget(claude):
    assert testing.run(asking(max_tokens=1000, times=3)).status == "failed"
    assert len(claude.requests) == 1


def test_a_tool_conversation_sends_back_claudes_turn_unchanged(claude):
    tools = [{"name": "add", "description": "Adds.", "input_schema": {"type": "object", "properties": {}}}]

    def converse(state):
        turns = [{"role": "user", "content": "2 + 3?"}]
        reply = call_claude(state, turns, tools=tools)
        use = reply.content[-1]
        result = {"type": "tool_result", "tool_use_id": use.id, "content": str(sum(use.input.values()))}
        turns += [reply.to_param(), {"role": "user", "content": [result]}]
        state.result = call_claude(state, turns, tools=tools).content[-1].text

    claude.use_tool("add", a=2, b=3)
    claude.say(lambda request: f"It is {request['messages'][-1]['content'][0]['content']}.")

    assert testing.run(Workflow("converse", [Step("converse", converse)])).result == "It is 5."


def test_a_missing_or_wrong_key_says_what_to_set(claude, settings):
    check()
    for key in ("", "wrong"):
        settings.ANTHROPIC_API_KEY = key
        with pytest.raises(Invalid, match="ANTHROPIC_API_KEY"):
            check()


@pytest.mark.parametrize(
    ("model", "usage", "dollars"),
    [
        ("claude-sonnet-5-5-20261001", {}, "0.003"),
        ("claude-opus-5-5", {"cache_read_input_tokens": 10_000, "cache_creation_input_tokens": 1000}, "0.013"),
        (
            "claude-opus-5-5",
            {
                "cache_creation_input_tokens": 1000,
                "cache_creation": {"ephemeral_1h_input_tokens": 1000, "ephemeral_5m_input_tokens": 0},
            },
            "0.014",
        ),
        ("claude-haiku-5-5", {"input_tokens": 200_000}, "0.10025"),
        ("claude-fable-5-1", {}, "0.015"),
        ("claude-sonnet-5", {}, "0.003"),
        ("claude-haiku-4-5-20251001", {}, "0.0015"),
        ("not-listed", {}, "0.015"),
    ],
)
def test_prices(model, usage, dollars):
    assert prices.cost(model, Usage(**{"input_tokens": 1000, "output_tokens": 100, **usage})) == Decimal(dollars)
