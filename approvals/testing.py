"""Test a workflow's actions: script the decisions and count the effects, with nothing really leaving.

The policy, the signatures and the gate are the real ones. Only each kind's outside call is replaced.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

from django.contrib.auth import get_user_model
from django.test import override_settings

from approvals.kinds import registry
from approvals.kinds.base import Kind, Sending
from approvals.models import Action
from approvals.notices import chat
from approvals.policy.authority import Authority
from approvals.proposals import drafts
from approvals.review import decisions
from approvals.statuses import Status
from workflows import stand_ins, testing
from workflows.definitions.workflow import Workflow
from workflows.runtime.jobs import without_broker
from workflows.support import clock
from workflows.support.coroutines import call
from workflows.support.people import Role, User
from workflows.testing import add_source, script_claude, use_tool

__all__ = ["Trial", "add_source", "approve", "expire", "reject", "run", "script_claude", "send_back", "use_tool"]

Choice = Callable[[Action], object]


def approve(reason: str = "", /, **edits: Any) -> Choice:
    """Approve, by as many reviewers as the policy asks for. Keywords edit the payload first."""

    def choose(action: Action) -> None:
        if edits:
            payload = drafts.dump(drafts.model_of(action.current).model_copy(update=edits))
            action = decisions.edit(action, _reviewer(action), action.version, payload)
        while action.status == Status.PENDING_APPROVAL:
            action = decisions.approve(action, _reviewer(action), action.version, reason)

    return choose


def reject(reason: str) -> Choice:
    return lambda action: decisions.reject(action, _reviewer(action), action.version, reason)


def send_back(reason: str) -> Choice:
    return lambda action: decisions.send_back(action, _reviewer(action), action.version, reason)


def expire() -> Choice:
    """Move the clock to the action's deadline."""
    return lambda action: stand_ins.move_clock((action.deadline or clock.now()) - clock.now())


class Trial(testing.Trial):
    """`effects` holds each payload that would have been carried out, and `undone` each that would have been undone."""

    def __init__(self, results: Mapping[str, Any], really: Sequence[type[Kind]]) -> None:
        self.effects: list[Kind] = []
        self.undone: list[Kind] = []
        self._results, self._really, self._rehearsing = results, really, False

    @property
    def actions(self) -> list[Action]:
        return list(self.run.actions.order_by("pk"))

    @property
    def pending(self) -> list[Kind]:
        """The payloads that wait for a decision."""
        return [drafts.model_of(action.current) for action in self._waiting()]

    def decide(self, choice: Choice, step: str | None = None) -> "Trial":
        """Decide the oldest waiting action, of that step if one is named, and go on."""
        waiting = [action for action in self._waiting() if step in (None, action.step)]
        assert waiting, f"No action is waiting for a decision: {self!r}"
        with self._rehearsal():
            choice(waiting[0])
        return self.proceed()

    def proceed(self) -> "Trial":
        with self._rehearsal():
            super().proceed()
        return self

    def _waiting(self) -> list[Action]:
        return [action for action in self.actions if action.status == Status.PENDING_APPROVAL]

    @contextmanager
    def _rehearsal(self) -> Iterator[None]:
        if self._rehearsing:
            yield
            return
        with ExitStack() as stack:
            stack.enter_context(mock.patch.object(self, "_rehearsing", True))
            stack.enter_context(without_broker())
            stack.enter_context(override_settings(EMAIL_URL=""))
            stack.enter_context(mock.patch.object(chat, "post"))
            for kind, methods in [(kind, self._stand_ins(kind)) for kind in registry.everything().values()]:
                stack.enter_context(mock.patch.multiple(kind, **methods))
            yield

    def _stand_ins(self, kind: type[Kind]) -> dict[str, Any]:
        is_real, real_execute, real_compensate = kind in self._really, kind.execute, kind.compensate

        def execute(payload: Kind, sending: Sending) -> Any:
            sending.pass_point_of_no_return()
            result = call(real_execute, payload, sending) if is_real else self._results.get(kind.kind_name)
            if isinstance(result, Exception):
                raise result
            self.effects.append(payload)
            return result

        def compensate(payload: Kind, sending: Sending, result: Any) -> None:
            if is_real:
                call(real_compensate, payload, sending, result)
            self.undone.append(payload)

        return {
            "execute": execute,
            "is_safe_to_repeat": kind.is_safe_to_repeat if is_real else Kind.is_safe_to_repeat,
            "look_up": kind.look_up if is_real else Kind.look_up,
            "compensate": compensate if kind.can_compensate() else Kind.compensate,
        }


def run(
    workflow: Workflow | str,
    input: dict[str, Any] | None = None,
    *,
    decisions: Mapping[str, Choice | Sequence[Choice]] | None = None,
    results: Mapping[str, Any] | None = None,
    really: Sequence[type[Kind]] = (),
    user: User | None = None,
    answers: Mapping[str, str | list[str]] | None = None,
) -> Trial:
    """Start a run and take it as far as its script goes.

    `decisions` gives each action step's decision, or several in order, and `answers` each question's. `results` gives,
    by a kind's name, what carrying it out returns, or an exception to raise. The kinds in `really` run their own code.
    """
    trial = Trial(results or {}, really)
    with trial._rehearsal():
        trial._id = testing.run(workflow, input, user=user).run.pk
    choices = {step: [given] if callable(given) else list(given) for step, given in (decisions or {}).items()}
    replies = {step: [given] if isinstance(given, str) else list(given) for step, given in (answers or {}).items()}
    while True:
        if step := next((action.step for action in trial._waiting() if choices.get(action.step)), None):
            trial.decide(choices[step].pop(0), step)
        elif wait := next((wait for wait in trial._open_questions() if replies.get(wait.attempt.step)), None):
            trial._answer(wait, replies[wait.attempt.step].pop(0), None)
        else:
            return trial


def _reviewer(action: Action) -> User:
    """Someone who may approve and has not yet, made up if there is nobody."""
    authority = Authority(action)
    signed = {decision.actor for decision in authority.counting()}
    for user in authority.possible_approvers():
        if user not in signed:
            return user
    users = get_user_model().objects
    user = users.create(username=f"test-reviewer-{users.count()}", role=Role.REVIEWER)
    user.groups.set(filter(None, [authority.terms.group]))
    return user
