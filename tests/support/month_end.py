"""A reminder for each overdue invoice. The benchmarks import this with no Django set up."""

import re

import pytest

import approvals
import workflows
from workflows import ForEachStep, Step, Workflow

NAMES = ["Acme Ltd", "Borealis Trading Co", "晨光文具", "Delta", "Evergreen Foods"]


def invoices(count, changes=None):
    """`changes` gives, by an invoice's number, the cells that differ from the usual."""
    rows = [
        {"invoice": f"INV-{n:04}", "customer": NAMES[n % 5], "email": f"ap{n}@customer.test", "amount": 100 + n % 37}
        | {"paid": "no", **(changes or {}).get(n, {})}
        for n in range(1, count + 1)
    ]
    return "\n".join([",".join(rows[0]), *(",".join(map(str, row.values())) for row in rows)])


def find(state):
    state.set(
        "due",
        workflows.query(
            state, "SELECT * EXCLUDE paid FROM invoices WHERE paid::TEXT IN ('no', 'false')", max_rows=10_000
        ),
    )


def remind(state):
    row = state.item
    body = f"Dear {row['customer']},\n\nInvoice {row['invoice']} for ${row['amount']:,} is overdue. "
    body += "Please pay it.\n\nAccounts"
    return approvals.Email(to=row["email"], subject=f"Invoice {row['invoice']} is overdue", body=body)


def report(state):
    state.result = [
        [each.label, each.status, each.reason] for each in state.outcomes("each") if each.status != "completed"
    ]


def reminders(*before, draft=remind, **options):
    each = ForEachStep("each", Workflow("one", [approvals.ActionStep("send", draft, **options)]), "due")
    return Workflow("reminders", [*before, Step("find", find), each, Step("report", report)], label="Reminders")


@pytest.fixture
def start_reminders(add_source, requester, approver, no_workers, smtp):
    """Returns the trial and its actions, in order."""
    from workflows import testing

    def start(count, changes=None, workflow=None):
        add_source("invoices.csv", invoices(count, changes))
        trial = testing.run(workflow or reminders(), user=requester)
        return trial, list(trial.run.actions.order_by("label"))

    return start


def ticks(page, form=r"[\w-]+"):
    """What the page's form would send, in the page's order."""
    return re.findall(rf'form="{form}" name="action" value="([^"]+)"[^>]* checked>', page.text)
