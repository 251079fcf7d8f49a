"""`ask`: a verified answer from the team's tables and documents, and the action that was asked for with it."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.utils.translation import gettext_lazy as _

from approvals import ActionStep
from project.flows.ask import action_steps, answer_steps, lookup_steps, plan_steps
from project.flows.ask.records import MOST_PARTS, Question
from workflows import (
    END,
    Busy,
    ConditionalStep,
    ForEachStep,
    PermanentError,
    QuestionStep,
    Route,
    SleepStep,
    State,
    Step,
    TemporaryError,
    Workflow,
)

# The first draft of an action, and one for each time that a reviewer may send it back.
ROUNDS = 4
# A step that calls Claude waits out an overload for a little over two minutes.
PATIENT: dict[str, Any] = {"retries": 6, "retry_delay": 2}
# Each reply that is of no use was paid for, so those get fewer tries.
MOST_BAD_REPLIES = 3


def claude_step(name: str, function: Callable[[State], None], **options: Any) -> Step:
    @wraps(function)
    def call(state: State) -> None:
        try:
            function(state)
        except TemporaryError as error:
            tries = 1 + state.run.attempts.filter(step=name, status="failed").count()
            if isinstance(error, Busy) or tries < MOST_BAD_REPLIES:
                raise
            raise PermanentError(str(error)) from error

    return Step(name, call, **PATIENT, **options)


def _one_part() -> Workflow:
    return Workflow(
        "ask_part",
        [
            ConditionalStep(
                "write",
                lookup_steps.write,
                lookup_steps.needs_writing,
                label=_("Write the query"),
                **PATIENT,
                then=Route(lookup_steps.which_tool, to=["query", "search", END]),
            ),
            Step("query", lookup_steps.run_query, label=_("Query the tables"), then=END),
            Step("search", lookup_steps.run_search, label=_("Search the documents")),
        ],
    )


ask = Workflow(
    "ask",
    [
        claude_step(
            "router",
            plan_steps.make_plan,
            label=_("Plan"),
            then=Route(plan_steps.after_plan, to=["clarify", "tools", "answer"]),
        ),
        QuestionStep(
            "clarify",
            plan_steps.unclear_question,
            key="reply",
            choices=plan_steps.unclear_choices,
            allow_other=True,
            label=_("Ask what is meant"),
            max_visits=plan_steps.MOST_CLARIFICATIONS,
            then="router",
        ),
        ForEachStep("tools", _one_part(), "ready", "fetched", concurrency=MOST_PARTS, label=_("Look up the parts")),
        Step(
            "verify",
            lookup_steps.verify,
            label=_("Verify the evidence"),
            max_visits=(ROUNDS + lookup_steps.MOST_RETRIES) * MOST_PARTS,
            then=Route(lookup_steps.after_verify, to=["tools", "retry", "draft", "answer"]),
        ),
        Step(
            "retry",
            lookup_steps.retry,
            label=_("Try again"),
            max_visits=lookup_steps.MOST_RETRIES,
            then=Route(lookup_steps.after_retry, to=["pause", "tools"]),
        ),
        SleepStep("pause", lookup_steps.pause, label=_("Wait for Claude"), then="tools"),
        claude_step("draft", answer_steps.draft, label=_("Draft the answer"), required=False),
        Step(
            "check",
            answer_steps.check,
            label=_("Check the figures"),
            then=Route(answer_steps.after_check, to=["retry", "redraft", "answer"]),
        ),
        claude_step(
            "redraft",
            answer_steps.redraft,
            label=_("Redraft the answer"),
            guided_as="draft",
            required=False,
            max_visits=ROUNDS + lookup_steps.MOST_RETRIES,
            then=Route(answer_steps.after_redraft, to=["check", "answer"]),
        ),
        Step(
            "answer",
            answer_steps.answer,
            label=_("Give the answer"),
            then=Route(answer_steps.after_answer, to=["compose", END]),
        ),
        claude_step("compose", action_steps.compose, label=_("Draft the action")),
        Step(
            "check_action",
            action_steps.check_action,
            label=_("Check the action"),
            then=Route(action_steps.after_check_action, to=["recompose", "propose", END]),
        ),
        claude_step(
            "recompose",
            action_steps.recompose,
            label=_("Redraft the action"),
            guided_as="compose",
            max_visits=ROUNDS,
            then="check_action",
        ),
        ActionStep(
            "propose",
            action_steps.proposal,
            flags=action_steps.flags,
            label=_("Propose the action"),
            max_send_backs=ROUNDS - 1,
            on_send_back="refresh",
            on_reject="declined",
            then=END,
        ),
        Step("refresh", lookup_steps.refresh, label=_("Look again"), then="tools"),
        Step("declined", action_steps.declined, label=_("Keep the answer")),
    ],
    input=Question,
    only_through={"draft": "verify", "compose": "answer", "propose": "check_action"},
    label=_("Ask"),
    description=_("Answers a question from your tables and documents, with every figure checked against them."),
)
