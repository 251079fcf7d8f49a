"""The workflows of the stored backups. Changing them would change what the backups' runs mean, so don't."""

from datetime import date
from decimal import Decimal

from approvals import ActionStep, Email
from workflows import File, ForEachStep, Parallel, QuestionStep, SleepStep, Step, Workflow


def gather(state):
    state.set("amounts", [Decimal("1.10"), Decimal("2.20")])
    state.set("due", date(2027, 1, 31))


def total(state):
    state.result = f"{sum(state.get('doubled'))} by {state.get('due'):%d %B}"


SUMS = [
    Step("gather", gather),
    ForEachStep("double", lambda amount, state: amount * 2, items_key="amounts", result_key="doubled"),
]

invoice = Workflow(
    "invoice",
    [
        *SUMS,
        Step("total", total),
        ActionStep("email", lambda state: Email(to=["customer@example.com"], subject="帳單", body=state.result)),
    ],
)
enquiry = Workflow(
    "enquiry",
    [
        *SUMS,
        Parallel(QuestionStep("ask", "Go on?", choices=["yes", "no"]), SleepStep("nap", 3600)),
        Step("total", total),
    ],
)


def statement(state):
    attached = [File(f"{state.item}.txt", f"{state.item} 的對帳單".encode())]
    return Email(to=[f"{state.item}@example.com"], subject="對帳單", body="Attached.", attachments=attached)


statements = Workflow(
    "statements",
    [
        Step("list", lambda state: state.set("names", state.input["names"])),
        ForEachStep("each", Workflow("statement", [ActionStep("email", statement)]), "names"),
    ],
)
