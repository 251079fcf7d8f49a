"""The edges that a question takes, through the real SDK and a scripted Claude."""

import threading
from datetime import timedelta

import pytest

from project.flows.ask import lookup_steps
from tests.support.ask import BY_CATEGORY, DEFINITION, TICKETS, data, documents, draft, plan, told, traced
from workflows.engine import foreground, runs
from workflows.runtime.jobs import without_broker
from workflows.testing import advance

pytestmark = pytest.mark.usefixtures("company")

QUERY = ["tools", "query", "verify"]
SEARCH = ["tools", "search", "verify"]
REWRITE = ["retry", "tools", "write", "query", "verify"]
ANSWER = ["draft", "check", "answer"]
ENDLESS = "SELECT count(*) FROM tickets, range(100000000000) AS r WHERE hash(r.range + id) = 7"


def test_data_only(ask, claude):
    claude.say(plan(data()), draft("Billing has the most, with 31 tickets."))

    trial = ask("Which category has the most tickets?")

    assert (trial.status, trial.path) == ("completed", ["router", *QUERY, *ANSWER])
    assert traced(trial) == {"31": "tickets, row 1"}
    assert trial.result.startswith("Billing has the most, with [31](/sources/query/?sql=SELECT+category")
    assert trial.warnings == []


def test_the_router_sees_schemas_samples_and_titles_but_no_text(ask, claude):
    claude.say(plan())

    trial = ask("What is the meaning of life?")

    [table] = told(claude, 0)["tables"]
    assert {"name": "category", "type": "VARCHAR", "samples": ["Billing", "Login"]} in table["columns"]
    assert told(claude, 0)["documents"] == ["glossary"]
    assert "invoice" not in claude.prompts[0]
    assert trial.path == ["router", "answer"]
    assert "None of your tables" in trial.result


@pytest.mark.parametrize(
    "parts",
    [[data(depends_on=["nothing"])], [data(), data()], [data(depends_on=["meaning"]), documents(depends_on=["count"])]],
)
def test_a_plan_that_cannot_be_carried_out_is_asked_for_three_times_at_most(ask, claude, parts):
    claude.default = plan(*parts)

    trial = ask("Which category has the most tickets?")

    assert (trial.status, trial.path, len(claude.requests)) == ("failed", ["router"], 3)


def test_document_only(ask, claude):
    claude.say(plan(documents()), draft(f"It is {DEFINITION}. Refunds take 14 days."))

    trial = ask("What is a billing ticket?")

    assert trial.path == ["router", *SEARCH, *ANSWER]
    assert traced(trial) == {DEFINITION: "glossary, page 1", "14": "glossary, page 1"}


@pytest.mark.django_db(transaction=True)
def test_both_in_parallel(requester, claude, monkeypatch):
    together = threading.Barrier(2, timeout=30)

    def meeting(tool):
        return lambda *args, **options: (together.wait(), tool(*args, **options))[1]

    monkeypatch.setattr(lookup_steps, "query", meeting(lookup_steps.query))
    monkeypatch.setattr(lookup_steps, "search", meeting(lookup_steps.search))
    claude.say(plan(data(), documents()), draft(f"Billing has 31 tickets, and means {DEFINITION}."))

    with without_broker():
        run = foreground.follow(runs.start("ask", requester, {"question": "Count billing tickets, and define them."}))

    assert run.path[:2] + sorted(run.path[2:4]) + run.path[4:] == [
        "router",
        "tools",
        "query",
        "search",
        "verify",
        *ANSWER,
    ]
    assert run.warnings == []


def test_a_dependent_part_waits_and_uses_the_real_result(ask, claude):
    claude.say(
        plan(data(), documents("a guess made too early", depends_on=["count"])),
        lambda request: {"query": told(claude, 1)["depends_on"][0]["rows"]["1"][0]},
        draft(f"Billing has the most: 31. It is {DEFINITION}."),
    )

    trial = ask("Which category has the most tickets, and how is it defined?")

    assert trial.path == ["router", *QUERY, "tools", "write", "search", "verify", *ANSWER]
    assert [finding.evidence.query for finding in trial.state["findings"]] == [BY_CATEGORY, "Billing"]


def test_a_clarification_asks_just_for_the_period_and_goes_on(ask, claude):
    unclear = {"about": "period", "question": "Over which period?"}
    claude.say(plan(missing=unclear), plan(data()), draft("Billing has 31 tickets."))

    trial = ask("How are we doing lately?")
    assert (trial.status, trial.questions) == ("waiting", ["Over which period?"])
    assert "Last month" in trial.run.waits.get().data["choices"]
    trial.answer("Last month")

    assert trial.path == ["router", "clarify", "router", *QUERY, *ANSWER]
    assert told(claude, 1)["clarifications"][0]["reply"] == "Last month"


def test_clarifying_ends(ask, claude):
    claude.default = plan(missing={"about": "other", "question": "Which one?"})

    trial = ask("That one").answer("This").answer("That")

    assert trial.path == ["router", "clarify", "router", "clarify", "router", "answer"]
    assert "This is still unclear: Which one?" in trial.result


def test_a_time_out_is_retried_twice_and_then_the_answer_is_partial(ask, claude, monkeypatch):
    real = lookup_steps.query
    monkeypatch.setattr(lookup_steps, "query", lambda *args, **options: real(*args, **options, seconds=0.2))
    claude.say(plan(data(ENDLESS), documents(), email="email it"), draft(f"It is {DEFINITION}."))

    trial = ask("Count billing tickets, define them, and email it to ops@example.com")

    assert trial.path == ["router", "tools", "query", "search", "verify", "retry", *QUERY, "retry", *QUERY, *ANSWER]
    assert "This answer is partial" in trial.result
    assert "“Tickets by category”: The query was stopped after 0.2 seconds" in trial.result
    assert (trial.status, trial.actions) == ("completed", [])
    assert "Nothing was proposed, because the answer is partial." in trial.warnings


def test_permission_denied_is_not_retried(ask, claude, add_source, outsider):
    add_source("salaries.csv", "name,pay\nLee,90000\n", owner=outsider)
    claude.say(plan(data("SELECT sum(pay) FROM salaries"), documents(depends_on=["count"])))

    trial = ask("What do we pay?")

    assert trial.path == ["router", *QUERY, "answer"]
    assert "no table called “salaries” that you may use" in trial.result
    assert "It depends on a part that could not be answered." in trial.result
    assert len(claude.requests) == 1
    assert "salaries" not in claude.prompts[0]


@pytest.mark.parametrize(
    ("sql", "problem"),
    [
        ("SELECT kind FROM tickets", "kind"),
        ("SELECT count(*) FROM ticket", "no table called"),
        ("SELECT 31 AS tickets", "reads no table"),
        ("WITH unused AS (FROM tickets) SELECT 31", "reads no table"),
        ("SELECT 31 AS total FROM tickets WHERE id = 1", "only repeats values"),
        ("SELECT 31 FROM tickets LIMIT 1", "only repeats values"),
        ("SELECT id FROM tickets WHERE category = 'billing'", "“Billing” (rows: 31)"),
        ("SELECT max(id) FROM tickets WHERE id < 0", "No rows matched"),
    ],
)
def test_what_is_not_evidence_goes_back_to_claude_with_the_error(ask, claude, sql, problem):
    claude.say(plan(data(sql)), {"query": BY_CATEGORY}, draft("Billing has 31 tickets."))

    trial = ask("How many billing tickets are there?")

    assert trial.path == ["router", *QUERY, *REWRITE, *ANSWER]
    assert told(claude, 1)["earlier_try"]["query"] == sql
    assert problem in told(claude, 1)["earlier_try"]["went_wrong"]
    assert trial.warnings == []


def test_there_are_two_retries_in_all_whatever_their_cause(ask, claude):
    claude.say(plan(data("SELECT 1")))
    claude.fail(529)
    claude.say({"query": "SELECT nothing FROM tickets"})

    trial = ask("How many tickets are there?")
    advance(timedelta(seconds=3))

    assert trial.path == [
        "router",
        *QUERY,
        "retry",
        "tools",
        "write",
        "verify",
        "retry",
        "pause",
        *REWRITE[1:],
        "answer",
    ]
    assert "This could not be answered" in trial.result


def test_passages_that_do_not_answer_go_back_to_the_search(ask, claude):
    lacking = draft("", unanswered=[{"part": "meaning", "lacking": "These are about signing in."}])
    claude.say(plan(documents("sign in")), lacking, {"query": "refund"}, draft("Refunds take 14 days."))

    trial = ask("How long do refunds take?")

    assert trial.path == ["router", *SEARCH, "draft", "check", "retry", "tools", "write", "search", "verify", *ANSWER]
    assert trial.state["answer"].missing == []


def test_a_part_that_is_looked_up_again_takes_its_dependents_with_it(ask, claude):
    lacking = draft("", unanswered=[{"part": "count", "lacking": "This is the smallest."}])
    claude.say(plan(data(f"{BY_CATEGORY} OFFSET 1"), documents(depends_on=["count"])), {"query": "Login"}, lacking)
    claude.say({"query": BY_CATEGORY}, {"query": "Billing"}, draft(f"Billing is {DEFINITION}."))

    trial = ask("Which category has the most tickets, and how is it defined?")

    assert [finding.query for finding in trial.state["findings"]] == [BY_CATEGORY, "Billing"]
    assert trial.warnings == []


def test_an_invented_figure_is_redrafted(ask, claude):
    claude.say(plan(data()), draft("Billing has 45 tickets."), draft("Billing has 31 tickets."))

    trial = ask("How many billing tickets are there?")

    assert trial.path == ["router", *QUERY, "draft", "check", "redraft", "check", "answer"]
    assert told(claude, 2)["faults"] == {"not_in_the_evidence": ["45"]}
    assert (trial.state["answer"].text, trial.warnings) == ("Billing has 31 tickets.", [])


def test_a_figure_invented_again_is_removed_with_a_warning(ask, claude):
    claude.say(plan(data()))
    claude.default = draft("Billing has 31 tickets. That is up 18% on last year.")

    trial = ask("How many billing tickets are there?")

    assert trial.path == ["router", *QUERY, "draft", "check", "redraft", "check", "answer"]
    assert "18%" not in trial.result
    assert traced(trial) == {"31": "tickets, row 1"}
    assert trial.warnings == ["A sentence was removed, because this in it could not be traced to the evidence: 18%"]


def test_the_evidence_is_still_shown_when_claude_cannot_draft(ask, claude):
    claude.say(plan(data()))
    claude.fail(529, times=7)

    trial = ask("How many billing tickets are there?")

    assert (trial.status, trial.path) == ("completed", ["router", *QUERY, *ANSWER])
    assert "| Billing | 31 |" in trial.result
    assert "This answer is partial" in trial.result


def test_why_is_unsupported_when_the_data_shows_only_what(ask, claude):
    claude.say(plan(data()))
    claude.default = draft("Billing has 31 tickets. That is because prices went up.")

    trial = ask("Why are there so many billing tickets?")

    assert "prices" not in trial.result
    assert trial.state["answer"].missing == ["The evidence shows what happened, not why. No cause is supported."]


def test_why_is_supported_by_a_quoted_source_or_a_recorded_cause(ask, claude, add_source):
    add_source("incidents.md", "Billing tickets rose in March because every invoice was sent twice.")
    add_source("outages.csv", "day,cause\n2026-03-02,Expired certificate\n")
    claude.say(plan(documents("rose")), draft("They rose because “every invoice was sent twice”."))
    claude.say(plan(data("SELECT cause FROM outages")), draft("It was due to an expired certificate."))

    assert ask("Why did billing tickets rise?").warnings == []
    assert ask("為什麼會當機？").warnings == []


def test_data_that_ends_before_the_period_is_not_fresh_enough(ask, claude):
    may = "SELECT count(*) AS tickets FROM tickets WHERE opened >= '2026-05-01' AND opened < '2026-06-01'"
    claude.say(plan(data(may, period={"first": "2026-05-01", "last": "2026-05-31"})), draft("The table has 0."))

    trial = ask("How many tickets were there in May?")

    assert "“tickets” ends on 2026-03-31, before the period that was asked about begins." in trial.result
    assert "This answer is partial" in trial.result


def test_a_link_that_cannot_be_fetched_again_is_not_fresh_enough(ask, add_source, linked_site):
    linked_site.pages["/sales.csv"] = "market,total\nTaiwan,10\n"
    source = add_source("sales.csv", link=f"{linked_site.url}/sales.csv")
    del linked_site.pages["/sales.csv"]
    advance(timedelta(minutes=source.max_age_minutes + 1))

    trial = ask("Sales", sql="FROM sales")

    assert "is not fresh enough" in trial.state["answer"].missing[0]


def test_a_follow_up_sees_the_earlier_turns_and_queries_again(ask, claude, add_source):
    claude.say(plan(data()), draft("Billing has 31 tickets."))
    first = ask("Which category has the most tickets?")
    add_source("tickets.csv", TICKETS + "200,2026-03-31,Billing,lee@example.com\n")
    claude.say(plan(data()), draft("Billing has 31 tickets."), draft("Billing has 32 tickets."))

    second = ask("And now?", follows=first.run.public_id)

    [turn] = told(claude, 2)["earlier_turns"]
    assert (turn["answer"], turn["queries"]) == ("Billing has 31 tickets.", [BY_CATEGORY])
    assert second.state["answer"].text == "Billing has 32 tickets."


def test_nobody_follows_up_another_persons_question(ask, claude, outsider):
    first = ask("Tickets", sql=BY_CATEGORY)

    second = ask("What did they ask?", follows=first.run.public_id, user=outsider)

    assert (second.status, claude.requests) == ("failed", [])
    assert "not one of yours" in second.error


def test_a_private_column_never_reaches_claude(ask, claude):
    from workflows.sources.models import Source

    Source.objects.filter(name="tickets").update(private_columns=["owner"])
    first = ask("Owners", sql="SELECT DISTINCT owner FROM tickets")
    claude.say(plan(data("FROM tickets LIMIT 1")), draft("It is a Billing ticket."))

    ask("Show me one", follows=first.run.public_id)

    assert "lee@example.com" in first.result
    assert len(claude.prompts) == 2
    assert "lee@example.com" not in "".join(claude.prompts)


def test_without_a_key_a_question_ends_with_a_clear_message(api_for, requester):
    from workflows.testing import drain

    api = api_for(requester)
    with without_broker():
        started = api.post("/runs", {"workflow": "ask", "input": {"question": "How many tickets?"}}).json()
    drain()

    run = api.get(f"/runs/{started['id']}").json()
    assert (run["status"], run["path"]) == ("completed", ["router", "answer"])
    assert "Claude is not set up" in run["result"]
    assert "Set ANTHROPIC_API_KEY" in run["warnings"][0]


@pytest.mark.parametrize(
    "given", [{}, {"question": " "}, {"question": "x" * 2001}, {"question": "x", "sql": "a", "search": "b"}]
)
def test_a_bad_input_is_refused(api_for, requester, given):
    assert api_for(requester).post("/runs", {"workflow": "ask", "input": given}).status_code == 422


def test_sql_and_search_go_through_the_same_tools_and_verification_without_claude(ask, claude):
    counted, found = ask("Tickets", sql=BY_CATEGORY), ask("Refunds", search="refund")
    empty = ask("One", sql="SELECT 1")

    assert counted.path == empty.path == ["router", *QUERY, "answer"]
    assert found.path == ["router", *SEARCH, "answer"]
    assert "| Billing | 31 |" in counted.result
    assert "Refunds take 14 days" in found.result
    assert empty.warnings == ["The query reads no table, so it is not evidence."]
    assert claude.requests == []
