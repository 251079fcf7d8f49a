"""`ask`: a verified answer from the team's tables and documents, and the action that was asked for with it."""

from django.utils.translation import gettext_lazy as _

from approvals import ActionStep
from project.flows.ask import acting, answering, lookups, routing
from project.flows.ask.records import MOST_PARTS, Question
from workflows import END, ConditionalStep, ForEachStep, QuestionStep, Route, SleepStep, Step, Workflow

# The first draft of an action, and one for each time that a reviewer may send it back.
ROUNDS = 4


def _one_part() -> Workflow:
    return Workflow(
        "ask_part",
        [
            ConditionalStep(
                "write",
                lookups.write,
                lookups.needs_writing,
                label=_("Write the query"),
                then=Route(lookups.which_tool, to=["query", "search", END]),
            ),
            Step("query", lookups.run_query, label=_("Query the tables"), then=END),
            Step("search", lookups.run_search, label=_("Search the documents")),
        ],
    )


ask = Workflow(
    "ask",
    [
        Step(
            "router",
            routing.make_plan,
            label=_("Plan"),
            retries=2,
            then=Route(routing.after_plan, to=["clarify", "tools", "answer"]),
        ),
        QuestionStep(
            "clarify",
            routing.unclear_question,
            key="reply",
            choices=routing.unclear_choices,
            allow_other=True,
            label=_("Ask what is meant"),
            max_visits=routing.MOST_CLARIFICATIONS,
            then="router",
        ),
        ForEachStep("tools", _one_part(), "ready", "fetched", concurrency=MOST_PARTS, label=_("Look up the parts")),
        Step(
            "verify",
            lookups.verify,
            label=_("Verify the evidence"),
            max_visits=(ROUNDS + lookups.MOST_RETRIES) * MOST_PARTS,
            then=Route(lookups.after_verify, to=["tools", "retry", "draft", "answer"]),
        ),
        Step(
            "retry",
            lookups.retry,
            label=_("Try again"),
            max_visits=lookups.MOST_RETRIES,
            then=Route(lookups.after_retry, to=["pause", "tools"]),
        ),
        SleepStep("pause", lookups.pause, label=_("Wait for Claude"), then="tools"),
        Step("draft", answering.draft, label=_("Draft the answer"), retries=2, required=False),
        Step(
            "check",
            answering.check,
            label=_("Check the figures"),
            then=Route(answering.after_check, to=["retry", "redraft", "answer"]),
        ),
        Step(
            "redraft",
            answering.redraft,
            label=_("Redraft the answer"),
            retries=2,
            required=False,
            max_visits=ROUNDS + lookups.MOST_RETRIES,
            then=Route(answering.after_redraft, to=["check", "answer"]),
        ),
        Step(
            "answer",
            answering.answer,
            label=_("Give the answer"),
            then=Route(answering.after_answer, to=["compose", END]),
        ),
        Step("compose", acting.compose, label=_("Draft the action"), retries=2),
        Step(
            "check_action",
            acting.check_action,
            label=_("Check the action"),
            then=Route(acting.after_check_action, to=["recompose", "propose", END]),
        ),
        Step(
            "recompose",
            acting.recompose,
            label=_("Redraft the action"),
            retries=2,
            max_visits=ROUNDS,
            then="check_action",
        ),
        ActionStep(
            "propose",
            acting.proposal,
            flags=acting.flags,
            label=_("Propose the action"),
            max_send_backs=ROUNDS - 1,
            on_send_back="refresh",
            on_reject="declined",
            then=END,
        ),
        Step("refresh", lookups.refresh, label=_("Look again"), then="tools"),
        Step("declined", acting.declined, label=_("Keep the answer")),
    ],
    input=Question,
    only_through={"draft": "verify", "compose": "answer", "propose": "check_action"},
    label=_("Ask"),
    description=_("Answers a question from your tables and documents, with every figure checked against them."),
)
