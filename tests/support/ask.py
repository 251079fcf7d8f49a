"""A small company to ask about, and the shapes of Claude's replies."""

import json

import pytest

TICKETS = (
    "id,opened,category,owner\n"
    + "".join(f"{n},2026-03-{n:02},Billing,lee@example.com\n" for n in range(1, 32))
    + "".join(f"{100 + n},2026-03-{n:02},Login,kim@example.com\n" for n in range(1, 13))
)
GLOSSARY = """# Billing

A billing ticket is any question about an invoice, a charge or a refund. Refunds take 14 days.

# Login

A login ticket is opened when a customer cannot sign in.
"""
BY_CATEGORY = "SELECT category, count(*) AS tickets FROM tickets GROUP BY 1 ORDER BY 2 DESC"
DEFINITION = "“any question about an invoice, a charge or a refund”"


@pytest.fixture
def company(add_source):
    add_source("tickets.csv", TICKETS)
    add_source("glossary.md", GLOSSARY)


def data(query=BY_CATEGORY, id="count", **more):
    return {"id": id, "question": "Tickets by category", "needs": "data", "query": query, **more}


def documents(query="billing ticket", id="meaning", **more):
    return {"id": id, "question": "What it means", "needs": "documents", "query": query, **more}


def plan(*parts, email=None, task=None, **more):
    """`email` or `task` is the words that ask for one."""
    action = {"kind": "email" if email else "task", "asked_with": email or task} if email or task else None
    return {"parts": list(parts), "action": action, **more}


def draft(answer, **more):
    return {"answer": answer, **more}


def message(*recipients, title="Tickets by category", body="Billing has 31 tickets.", **more):
    return {"recipients": list(recipients), "title": title, "body": body, **more}


def told(claude, call):
    """What Claude was given in that call."""
    request = claude.requests[call]
    sources = request["system"][0]["text"].rpartition("\n")[2] if isinstance(request["system"], list) else "{}"
    return json.loads(sources) | json.loads(request["messages"][0]["content"])


@pytest.fixture
def ask(requester):
    from approvals.testing import run

    def start(question, *, decisions=None, user=requester, **input):
        return run("ask", {"question": question, **input}, user=user, decisions=decisions)

    return start


def traced(trial):
    """Each checked stretch of the answer, with where it came from."""
    return {span.text: span.source for line in trial.state["answer"].lines for span in line if span.url}
