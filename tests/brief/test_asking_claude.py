from datetime import timedelta
from decimal import Decimal

import pytest
from anthropic.types import Usage
from pydantic import BaseModel, Field

from tests.support.claude import Reply, failing, saying
from workflows import PermanentError, Step, TemporaryError, Workflow, testing
from workflows.claude import ask_claude, call_claude, check, client, prices
from workflows.engine import runs
from workflows.models import Call
from workflows.refusals import Invalid

pytestmark = pytest.mark.django_db


class Rating(BaseModel):
    stars: int = Field(ge=1, le=5)
    reason: str


def asking(*, retries=0, max_tokens=None, times=1, **options):
    def ask(state):
        for _ in range(times):
            state.result = ask_claude(state, "Rate this.", **options)

    return Workflow("asking", [Step("ask", ask, retries=retries)], max_tokens=max_tokens)


def hello(**options):
    return client.create(model="m", max_tokens=10, messages=[{"role": "user", "content": "Hello"}], **options)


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
        (failing(429, headers={"retry-after": "7"}), TemporaryError, 7),
        (failing(529, headers={"retry-after-ms": "1500", "retry-after": "2"}), TemporaryError, 1.5),
        (failing(500, headers={"retry-after": "nan"}), TemporaryError, None),
        (failing(400, headers={"x-should-retry": "true"}), TemporaryError, None),
        (Reply(status=502, raw="<html>Bad gateway</html>"), TemporaryError, None),
        (Reply(raw="<html>Sign in</html>"), TemporaryError, None),
        (Reply(raw={"ok": True}), TemporaryError, None),
        (saying("Late", delay=1), TemporaryError, None),
        (failing(429, code="enforced_spend_limit_reached"), PermanentError, None),
        (failing(500, headers={"x-should-retry": "false"}), PermanentError, None),
        *((failing(status), PermanentError, None) for status in (400, 401, 403, 404, 413)),
    ],
)
def test_each_failure_has_its_class_and_the_sdk_does_not_retry(claude, reply, error, retry_after):
    claude.say(reply)

    with pytest.raises(error) as raised:
        hello(timeout=0.3 if reply.delay else 30)

    assert (getattr(raised.value, "retry_after", None), len(claude.requests)) == (retry_after, 1)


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


def test_a_tool_conversation_replays_claudes_turn_unchanged(claude):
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
        ("not-listed", {}, "0.012"),
    ],
)
def test_prices(model, usage, dollars):
    assert prices.cost(model, Usage(**{"input_tokens": 1000, "output_tokens": 100, **usage})) == Decimal(dollars)
