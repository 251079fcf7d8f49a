"""A tool: a step that Claude calls with arguments, and that runs as the only step of that call's branch."""

import copy
import re
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _
from pydantic_core import PydanticSerializationError, to_json

from workflows.agents import conversation
from workflows.agents.signatures import Signature
from workflows.definitions.evidence import Evidence
from workflows.definitions.outcomes import Done, Outcome
from workflows.definitions.shapes import END
from workflows.definitions.state import State, sheet_of
from workflows.definitions.steps import Step
from workflows.support import coroutines
from workflows.support.errors import DefinitionError, PermanentError
from workflows.support.redaction import storable

LONGEST_RESULT = 100_000
LONGEST_NOTE = 200
KEPT_NAMES = ("claude", "tools")
WRAP_IT = "it returns an action, so give it to the agent as ActionStep(name, function)"


class Tool(Step):
    """Stands in for the author's own `Step` or `ActionStep`, and gives its function the call's arguments."""

    def __init__(self, given: Step | Callable[..., Any]) -> None:
        step = given if isinstance(given, Step) else Step(getattr(given, "__name__", repr(given)), given)
        super().__init__(
            step.name,
            step.function,
            label=step.label,
            requires=step.requires,
            retries=step.retries,
            retry_delay=step.retry_delay,
            timeout=step.timeout,
            compensate=step.compensate,
        )
        self.kind, self.proposes = step.kind, step.kind == "action"
        self.recheck = getattr(step, "recheck", None)
        self._check_as_tool(step)
        self.signature = Signature(self.name, step.function)
        if _is_action(self.signature.returns) and not self.proposes:
            raise DefinitionError(f"Tool “{self.name}”: {WRAP_IT}.")
        self.step = copy.copy(step)
        self.step.function = self._call if self.proposes else self._keep_result

    def definitions(self) -> list[dict[str, Any]]:
        """What Claude is offered. A tool that stands for several names each of them `its name__theirs`."""
        return [definition(self.name, self.signature.description or "", self.signature.schema, self.proposes)]

    def offers(self, name: str) -> bool:
        return name == self.name

    def fingerprint(self, name: str, arguments: dict[str, Any]) -> str:
        """Empty unless the call proposes an action."""
        return fingerprint(name, self.signature.canonical(arguments)) if self.proposes else ""

    def begin(self, state: State) -> Outcome:
        return self.step.begin(state)

    def resume(self, state: State, resolution: Any) -> Outcome:
        outcome = self.step.resume(state, resolution)
        # A draft that is sent back goes to Claude: drafting again from the same arguments would change nothing.
        return replace(outcome, goto=END) if isinstance(outcome, Done) and outcome.goto else outcome

    def undo(self, state: State) -> Outcome:
        return self.step.undo(state)

    def _call(self, state: State) -> Any:
        return coroutines.call(self.signature.call, state, take_call(state)[1])

    def _keep_result(self, state: State) -> None:
        value = self._call(state)
        if _is_action(type(value)):
            raise PermanentError(f"Nothing was proposed or sent: {WRAP_IT}.")
        tell_claude(state, None if value is state else value)

    def _check_as_tool(self, step: Step) -> None:
        problems = {
            "its name must be 1 to 64 ASCII letters, digits, _ or -": not re.fullmatch(r"[\w-]{1,64}", step.name, re.A),
            "the agent keeps that name for a step of its own": step.name in KEPT_NAMES,
            "it must be a function, a Step or an ActionStep": step.kind not in ("step", "action") or step.conditional,
            "Claude chooses what comes next, so it can have no then, max_visits or on_…": step.then
            or step.max_visits
            or step.detours(),
        }
        for problem, found in problems.items():
            if found:
                raise DefinitionError(f"Tool “{step.name}”: {problem}.")


def definition(name: str, description: str, schema: dict[str, Any], proposes: bool) -> dict[str, Any]:
    if proposes:
        description = f"{description}\n\nThis only proposes it. The result says how the review ended."
    return {"name": name, "description": description, "input_schema": schema}


def fingerprint(name: str, canonical_arguments: str) -> str:
    return sha256(f"{name}:{canonical_arguments}".encode()).hexdigest()[:16]


def call_of(state: State) -> conversation.Call:
    return conversation.running_calls(state)[sheet_of(state).place.branch.index]


def take_call(state: State) -> tuple[str, dict[str, Any]]:
    """The name and the arguments that this branch is for, which are also noted on the timeline."""
    sheet, call = sheet_of(state), call_of(state)
    if given := ", ".join(f"{name}: {as_text(value)}" for name, value in call["arguments"].items()):
        note = sheet.shown(" ".join(given.split()))
        sheet.reasons.append({"kind": "note", "text": Truncator(note).chars(LONGEST_NOTE)})
    return call["tool"], copy.deepcopy(call["arguments"])


def tell_claude(state: State, value: Any) -> None:
    conversation.keep(state, conversation.RESULT, sheet_of(state).place.mask.for_claude(as_text(value)))


def as_text(value: Any) -> str:
    value = value.result if isinstance(value, Evidence) else value
    try:
        text = storable(value if isinstance(value, str) else to_json(value).decode())
    except PydanticSerializationError as error:
        raise PermanentError(_("Its result can't be written as JSON: %(cause)s") % {"cause": error}) from None
    if len(text) > LONGEST_RESULT:
        return f"{text[:LONGEST_RESULT]}\n[Cut here: the whole result has {len(text):,} characters. Ask for less.]"
    return text


def _is_action(kind: Any) -> bool:
    """Whether it is one of `approvals`' kinds, which this package may not import."""
    return hasattr(kind, "kind_name") and hasattr(kind, "execute")
