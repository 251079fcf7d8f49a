"""Asking Claude from a step. Every call is checked against the run's budget first and recorded on the step after."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

from django.utils.translation import gettext as _
from pydantic import BaseModel, ValidationError

from workflows.claude import client, guidance, prices, schemas
from workflows.definitions.state import State, sheet_of
from workflows.support.errors import PermanentError, TemporaryError
from workflows.support.redaction import storable

if TYPE_CHECKING:
    from anthropic.types import Message

Output = TypeVar("Output", bound=BaseModel)

# Thinking is paid for out of this too, so it is far more than any answer needs.
MAX_TOKENS = 16_000
# A reply that never falls silent still has to end: it gets the time to start, and to write `max_tokens` slowly.
SECONDS_TO_START = 120
SLOWEST_TOKENS_A_SECOND = 20
# A step that passes its own timeout is killed, so a call ends this much earlier, and is counted.
SECONDS_TO_RECORD = 0.5


@overload
def ask_claude(state: State, prompt: str, *, output: None = None, **options: Any) -> str: ...
@overload
def ask_claude(state: State, prompt: str, *, output: type[Output], **options: Any) -> Output: ...
def ask_claude(state: State, prompt: str, *, output: type[Output] | None = None, **options: Any) -> str | Output:
    """Claude's whole answer: text, or an instance of `output`. It takes the options of `call_claude`."""
    options["system"] = guidance.guided(state, options.get("system", ""))
    return answer_in(call_claude(state, [{"role": "user", "content": prompt}], output=output, **options), output)


def answer_in(reply: "Message", output: type[Output] | None) -> str | Output:
    text = text_of(reply)
    if not text:
        raise TemporaryError(_("Claude's reply was empty."))
    if output is None:
        return text
    try:
        return output.model_validate_json(text)
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
        raise TemporaryError(
            _("Claude's reply did not have the expected form: %(problems)s") % {"problems": problems}
        ) from error


def call_claude(
    state: State,
    messages: Sequence[Any],
    *,
    system: str = "",
    tools: Sequence[dict[str, Any]] = (),
    output: type[BaseModel] | None = None,
    model: str | None = None,
    max_tokens: int = MAX_TOKENS,
    effort: str | None = None,
    cache: bool = False,
    timeout: float | None = None,
) -> "Message":
    """One turn of a conversation. A reply that was refused or cut off raises, so that no tool runs on one.

    To go on, append `reply.to_param()` unchanged, and keep `system` and `tools` the same: thinking is signed.
    With `tools` the conversation is cached, and only its newest message is recorded: earlier calls hold the rest.
    `cache` caches the system prompt. `timeout` is the most seconds that the whole reply may take.
    """
    state.check_budget()
    model = guidance.model_for(model)
    config = {"effort": effort, "format": output and {"type": "json_schema", "schema": _schema(output)}}
    optional = {"system": system, "tools": list(tools), "output_config": _given(config)}
    optional["cache_control"] = {"type": "ephemeral"} if tools else {}
    if cache and system:
        optional["system"] = [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}]
    exchange = client.Exchange(model=model, max_tokens=max_tokens, messages=list(messages), **_given(optional))
    try:
        reply = exchange.complete(within=_time_allowed(state, timeout, max_tokens))
    finally:
        if billable := exchange.billable:
            said = [system, *(turn["content"] for turn in messages)]
            state.add_usage(
                prices.total_input(billable.usage),
                billable.usage.output_tokens,
                prices.cost(model, billable.usage),
                model=model,
                prompt="\n\n".join(filter(None, map(readable, said[-1:] if tools and len(messages) > 1 else said))),
                reply=readable(billable.content),
            )
    _require_whole(reply)
    return reply


def _time_allowed(state: State, timeout: float | None, max_tokens: int) -> float:
    seconds = SECONDS_TO_START + max_tokens / SLOWEST_TOKENS_A_SECOND if timeout is None else timeout
    left = sheet_of(state).seconds_left
    return seconds if left is None else min(seconds, max(left - SECONDS_TO_RECORD, left / 2))


def _require_whole(reply: "Message") -> None:
    match reply.stop_reason:
        case "end_turn" | "stop_sequence" | "tool_use":
            return
        case "refusal":
            raise PermanentError(_refusal(reply))
        case "max_tokens" | "model_context_window_exceeded":
            raise PermanentError(_("Claude's reply was cut off before its end."))
        case other:
            raise TemporaryError(_("Claude stopped before it had finished (%(reason)s).") % {"reason": other})


def _refusal(reply: "Message") -> str:
    details = [getattr(reply.stop_details, name, None) for name in ("category", "explanation")]
    if why := storable(": ".join(map(str, filter(None, details))))[:1000]:
        return _("Claude declined to answer (%(reason)s).") % {"reason": why.rstrip(".")}
    return _("Claude declined to answer.")


def _schema(output: type[BaseModel]) -> dict[str, Any]:
    from anthropic import transform_schema

    if problem := schemas.problem_with_output(output):
        raise PermanentError(f"{problem}.")
    return transform_schema(output.model_json_schema())


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}


def text_of(reply: "Message") -> str:
    return "".join(block.text for block in reply.content if block.type == "text").strip()


def readable(content: Any) -> str:
    """A turn's text, tool calls and tool results, without its thinking."""
    if isinstance(content, str):
        return content
    blocks = [block if isinstance(block, dict) else block.to_dict(mode="json") for block in content]
    return "\n".join(
        block["text"] if block["type"] == "text" else json.dumps(block, ensure_ascii=False)
        for block in blocks
        if block["type"] not in ("thinking", "redacted_thinking")
    )
