"""Asking Claude from a step. Every call is checked against the run's budget first and recorded on the step after."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

from django.conf import settings
from django.utils.translation import gettext as _
from pydantic import BaseModel, ValidationError

from workflows.claude import client, prices
from workflows.errors import PermanentError, TemporaryError

if TYPE_CHECKING:
    from anthropic.types import Message

    from workflows import State

Output = TypeVar("Output", bound=BaseModel)

# Thinking is paid for out of this too, so it is far more than any answer needs.
MAX_TOKENS = 16_000


@overload
def ask_claude(state: "State", prompt: str, *, output: None = None, **options: Any) -> str: ...
@overload
def ask_claude(state: "State", prompt: str, *, output: type[Output], **options: Any) -> Output: ...
def ask_claude(state: "State", prompt: str, *, output: type[Output] | None = None, **options: Any) -> str | Output:
    """Claude's whole answer: text, or an instance of `output`. Takes `system`, `model`, `max_tokens` and `effort`."""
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
    state: "State",
    messages: Sequence[Any],
    *,
    system: str = "",
    tools: Sequence[dict[str, Any]] = (),
    output: type[BaseModel] | None = None,
    model: str | None = None,
    max_tokens: int = MAX_TOKENS,
    effort: str | None = None,
) -> "Message":
    """One turn of a conversation. A reply that was refused or cut off raises, so that no tool runs on one.

    To go on, append `reply.to_param()` unchanged, and keep `system` and `tools` the same: thinking is signed.
    With `tools` the conversation is cached, and only its newest message is recorded: earlier calls hold the rest.
    """
    state.check_budget()
    model = model or settings.COUNTERSIGN_MODEL
    config = {"effort": effort, "format": output and {"type": "json_schema", "schema": _schema(output)}}
    optional = {"system": system, "tools": list(tools), "output_config": _given(config)}
    optional["cache_control"] = {"type": "ephemeral"} if tools else {}
    reply = client.create(model=model, max_tokens=max_tokens, messages=list(messages), **_given(optional))
    said = [system, *(turn["content"] for turn in messages)]
    state.add_usage(
        prices.total_input(reply.usage),
        reply.usage.output_tokens,
        prices.cost(model, reply.usage),
        model=model,
        prompt="\n\n".join(filter(None, map(_readable, said[-1:] if tools and len(messages) > 1 else said))),
        reply=_readable(reply.content),
    )
    _require_whole(reply)
    return reply


def _require_whole(reply: "Message") -> None:
    match reply.stop_reason:
        case "end_turn" | "stop_sequence" | "tool_use":
            return
        case "refusal":
            raise PermanentError(_("Claude declined to answer."))
        case "max_tokens" | "model_context_window_exceeded":
            raise PermanentError(_("Claude's reply was cut off before its end."))
        case other:
            raise TemporaryError(_("Claude stopped before it had finished (%(reason)s).") % {"reason": other})


def _schema(output: type[BaseModel]) -> dict[str, Any]:
    from anthropic import transform_schema

    schema = output.model_json_schema()
    if _has_mapping(schema):
        # The SDK would turn it into an object that can only be empty, and the answer would be lost without a word.
        raise PermanentError(f"{output.__name__} has a dict field, which Claude cannot fill. Use a list of models.")
    return transform_schema(schema)


def _has_mapping(node: Any) -> bool:
    if isinstance(node, dict):
        return (node.get("type") == "object" and "properties" not in node) or _has_mapping(list(node.values()))
    return isinstance(node, list) and any(map(_has_mapping, node))


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}


def text_of(reply: "Message") -> str:
    return "".join(block.text for block in reply.content if block.type == "text").strip()


def _readable(content: Any) -> str:
    """A turn's text, tool calls and tool results, without its thinking."""
    if isinstance(content, str):
        return content
    blocks = [block if isinstance(block, dict) else block.to_dict(mode="json") for block in content]
    return "\n".join(
        block["text"] if block["type"] == "text" else json.dumps(block, ensure_ascii=False)
        for block in blocks
        if block["type"] not in ("thinking", "redacted_thinking")
    )
