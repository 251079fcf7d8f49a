from urllib.parse import urlencode

import pytest

from approvals import testing
from approvals.models import Action
from approvals.review import decisions
from approvals.testing import script_claude
from project.flows.mailing import rows
from workflows.models import Run
from workflows.testing import drain

INVOICES = """invoice,customer,email,amount,due,late_fee,salary
10001,Acme {due},ap@acme.test,"$1,200.50",2026-11-30,1.5%,77123
10002,晨光文具,mei@morning.test,$80.00,2026-12-01,2%,77124
10003,Delta,pay@delta.test,$95.00,2026-12-02,2%,77125
10004,,pay@nameless.test,$70.00,2026-12-02,2%,77126
10005,Blank,,$10.00,2026-12-03,2%,77127
10006,Typo,pay at typo,$20.00,2026-12-03,2%,77128
"""
SQL = "SELECT * FROM invoices"
NEW, PREVIEW = (f"/sources/write/{page}?{urlencode({'sql': SQL})}" for page in ("", "preview/"))
TYPED = {"address_column": "email", "subject": "Invoice {invoice}", "body": "{customer}: ${amount}, {due}, {late_fee}"}
BY_CLAUDE = {"address_column": "email", "subject": "Invoice {invoice}", "instructions": "Ask them to pay in 14 days."}


@pytest.fixture
def invoices(add_source):
    return add_source("invoices.csv", INVOICES)


@pytest.fixture
def client(invoices, requester, client_for):
    return client_for(requester)


def test_it_is_offered_only_where_there_are_addresses(client, invoices):
    def offers(sql):
        asked = client.post("/ask/?by=sql", {"sql": sql}).url
        drain()
        return [
            "/sources/write/" in page.text for page in (client.get(asked), client.get("/sources/query/", {"sql": sql}))
        ]

    assert offers(SQL) == [True, True]
    assert offers("SELECT customer, amount FROM invoices") == [False, False]
    assert "/sources/write/" in client.get(invoices.get_absolute_url()).text


def test_a_preview_fills_the_first_few_and_names_who_cannot_be_reached(client):
    page = client.post(PREVIEW, TYPED).text

    assert "Invoice 10001" in page
    assert "Acme {due}: $1,200.50, Nov. 30, 2026, 1.5%" in page
    assert "晨光文具: $80.00" in page
    assert "4 emails will be drafted" in page
    assert "10005: An email needs at least one recipient" in page
    assert "“pay at typo” is not an email address" in page
    assert not Run.objects.filter(workflow="write_to_each_row").exists()


def test_mistakes_are_named_and_nothing_typed_is_lost(client, monkeypatch):
    for body, error in [
        ("Dear {custmer}", "The columns are: invoice, customer, email"),
        ("{customer.__class__}", "no column called “customer.__class__”"),
        ("Dear {customer", "A brace has no partner"),
    ]:
        page = client.post(NEW, TYPED | {"body": body})
        assert (page.status_code, error in page.text, body in page.text) == (422, True, True)

    monkeypatch.setattr(rows, "MOST_ROWS", 5)
    page = client.post(NEW, TYPED)
    assert (page.status_code, "too large to write to" in page.text, TYPED["body"] in page.text) == (422, True, True)


def test_month_end_sends_what_was_approved_and_gives_the_reason_for_the_rest(
    client, add_source, approver, requester, smtp
):
    url = client.post(NEW, TYPED).url
    drain()
    acme, morning, delta, nameless, *_unreachable = Action.objects.order_by("label")
    assert acme.batch.get_absolute_url() in client.get(url).text
    assert [bool(each.current.grounds.get("flagged")) for each in (acme, nameless)] == [False, True]

    decisions.reject(nameless, approver, 1, "We don't know who this is.")
    add_source("invoices.csv", "\n".join(line for line in INVOICES.splitlines() if "Delta" not in line))
    for action in (acme, morning, delta):
        decisions.approve(action, approver, 1, "")
    drain()
    decisions.reject(Action.objects.get(pk=delta.pk), approver, 2, "Paid.")
    drain()

    assert [len(smtp.to(each)) for each in ("ap@acme.test", "mei@morning.test", "pay@delta.test")] == [1, 1, 0]
    page = client.get(url).text
    assert "Sent: 2. Not sent: 4." in page
    for reason in ("10003: Paid.", "10005: An email needs at least one recipient", "“pay at typo” is not"):
        assert reason in page
    summary = smtp.to(requester.email)[-1].get_body().get_content()
    assert [each in summary for each in ("Paid.", "10005", "pay at typo")] == [True] * 3


def test_claudes_figures_are_checked_against_its_own_row(invoices):
    true, anothers = {"text": "Please pay $80 in 14 days."}, {"text": "Please pay $95."}
    sql = "SELECT customer, invoice, email, amount FROM invoices WHERE invoice = "

    with script_claude(true, anothers, anothers) as prompts:
        good, bad, blank = (
            testing.run("write_to_each_row", BY_CLAUDE | {"sql": sql + n}) for n in ("10002", "10002", "10005")
        )

    assert not good.actions[0].current.grounds.get("flagged")
    assert bad.actions[0].current.grounds["flagged"]
    assert "95" in bad.actions[0].current.grounds["warnings"][0]
    assert "Not sent: 1" in blank.result
    assert len(prompts) == 3


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM invoices LIMIT 1;",
        "SELECT invoice, customer, email, salary + 0 AS amount FROM invoices WHERE email IS NOT NULL LIMIT 1",
    ],
)
def test_private_columns_never_reach_claude_under_any_name(invoices, sql):
    invoices.private_columns = ["email", "salary"]
    invoices.save()

    with script_claude({"text": "Please pay."}) as prompts:
        trial = testing.run("write_to_each_row", BY_CLAUDE | {"sql": sql})

    assert trial.pending[0].to == ["ap@acme.test"]
    assert ["Acme" in prompts[0], "acme.test" in prompts[0], "77123" in prompts[0]] == [True, False, False]


def test_claude_previews_only_when_asked_and_proposes_nothing(client):
    typed = BY_CLAUDE | {"writer": "claude"}
    with script_claude(*[{"text": "Kindly pay."}] * 3):
        assert "Have Claude draft the first few" in client.post(PREVIEW, typed).text
        for _double_click in range(2):
            client.post(PREVIEW, typed | {"draft": ""})
        drain()

    run = Run.objects.get(workflow="write_to_each_row")
    assert client.get(f"/sources/write/preview/{run.public_id}/").text.count("Kindly pay.") == 3
    assert not Action.objects.exists()
