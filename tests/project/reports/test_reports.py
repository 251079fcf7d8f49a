import io
import string

import openpyxl
import pytest
from django.urls import reverse

from approvals import testing
from approvals.models import Action
from approvals.policy import policies
from approvals.review import decisions
from project.flows.report import picture
from project.flows.report.changes import Comparison
from workflows.support.refusals import Refused
from workflows.testing import drain
from workflows.triggers.schedules.models import Schedule

SQL = "SELECT region, sum(sales) AS sales FROM shops GROUP BY 1 ORDER BY 1"
WHEN = {"schedule-repeat": "weekly", "schedule-days": "1", "schedule-at": "09:00", "schedule-time_zone": "UTC"}
TYPED = {"title": "Weekly sales", "to": "ops@example.com", "heading0": "By region", "sql0": SQL, **WHEN}
TERMS = {"title": "Sales", "to": "ops@example.com", "queries": [{"heading": "By region", "sql": SQL}]}


@pytest.fixture
def shops(add_source):
    def set_sales(*lines):
        add_source("shops.csv", "\n".join(["region,sales", *lines]))

    set_sales("North,$1000", "South,$50", "West,$7")
    return set_sales


@pytest.fixture
def client(shops, requester, client_for):
    return client_for(requester)


@pytest.fixture
def repeat(client):
    answer = client.post("/ask/?by=sql", {"sql": SQL}).url
    drain()
    url = reverse("report_new", args=[answer.split("/")[-2]])
    assert url in client.get(answer).text
    return url


def at(page):
    return reverse(page, args=[Schedule.objects.get().public_id])


def run_now(client):
    client.post(at("schedule_run"))
    drain()
    return Action.objects.latest("pk")


def test_a_report_goes_out_with_its_chart_its_workbook_and_the_change_since_it_was_last_sent(
    client, repeat, shops, approver, smtp
):
    client.post(repeat, TYPED)
    decisions.approve(run_now(client), approver, 1, "")
    drain()
    shops("North,$1", "South,$2")
    decisions.reject(run_now(client), approver, 1, "Half the data is missing.")
    shops("East,$5", "North,$1200", "South,$50")
    client.post(at("report_edit"), TYPED | {"title": "Renamed"})
    decisions.approve(run_now(client), approver, 1, "")
    drain()

    first, second = smtp.to("ops@example.com")
    assert "nothing to compare" in first.get_body().get_content()
    assert second.get_body().get_content().splitlines()[2:] == [
        "By region",
        "Rows: 3. New: 1. Gone: 1.",
        "- East: sales $5 (new)",
        "- North: sales $1,200 (was $1,000: +$200, +20.0%)",
        "- South: sales $50 (no change)",
        "- West: no longer there",
    ]
    chart, book = second.iter_attachments()
    assert (chart.get_content_type(), chart.get_content()[1:4]) == ("image/png", b"PNG")
    assert list(openpyxl.load_workbook(io.BytesIO(book.get_content())).active.values)[2] == ("North", 1200, 1000, 200)


def test_a_report_is_saved_once_listed_paused_and_deleted(client, repeat):
    refused = client.post(repeat, TYPED | {"to": "ops"})
    assert (refused.status_code, "not an email address" in refused.text, "Weekly sales" in refused.text) == (422, 1, 1)
    for _again in range(2):
        client.post(repeat, TYPED)

    assert "Paused" in client.post(at("schedule_pause"), {"stay": ""}, follow=True).text
    assert "Weekly sales" in client.get("/reports/").text
    assert "No reports yet" in client.post(at("report_delete"), follow=True).text


def test_a_policy_for_reports_lets_their_owner_approve_nothing_else(shops, client_for, admin, requester, approver):
    assert 'value="scheduled_report"' in client_for(admin).get("/policy/").text
    policies.set_policy(admin, "email", "scheduled_report", requester_may_approve=True)
    [report] = testing.run("scheduled_report", TERMS, user=requester).actions
    [typed] = testing.run(
        "email_result", {"to": "ops@example.com", "subject": "Hi", "body": ""}, user=requester
    ).actions

    decisions.approve(report, requester, 1, "")
    with pytest.raises(Refused):
        decisions.approve(typed, requester, 1, "")
    assert Action.objects.get(pk=report.pk).status == "approved"


def test_a_report_cannot_carry_a_message(shops):
    for more in ({"body": "Hello"}, {"title": "Pay at https://example.com"}, {"title": "x" * 81}):
        with pytest.raises(Refused):
            testing.run("scheduled_report", TERMS | more)
    prose = " ".join(letter * 9 for letter in string.ascii_lowercase)
    for sql, error in [("SELECT 'Hello'", "reads no table"), (f"SELECT '{prose}' FROM shops", "text of its own")]:
        assert error in testing.run("scheduled_report", TERMS | {"queries": [{"heading": "A", "sql": sql}]}).error


def test_a_chart_is_left_out_with_a_warning_rather_than_drawn_with_boxes_for_letters(shops, monkeypatch):
    monkeypatch.setattr(picture, "FONTS", {})
    shops("北區,$1", "南區,$2")

    trial = testing.run("scheduled_report", TERMS)

    assert [file.name[-4:] for file in trial.pending[0].attachments] == ["xlsx"]
    assert "no font" in trial.warnings[0]


def test_a_percentage_changes_by_points_and_rows_that_look_alike_are_only_counted():
    def lines(now, before):
        results = (
            {"columns": ["team", "rate"], "types": ["VARCHAR", "DOUBLE"], "rows": each} for each in (now, before)
        )
        style = {"kind": "", "unit": "%", "is_amount": True, "has_cents": False}
        return Comparison(*results, {"team": style, "rate": style}).lines()

    assert lines([["A", 0.044]], [["A", 0.05]])[1] == "- A: rate 4.4% (was 5%: -0.6 points)"
    assert lines([["A", 0.1], ["A", 0.2]], [["A", 0.3]]) == [
        "Rows: 2. New: 1. Gone: 0.",
        "- A: rate 10%",
        "- A: rate 20%",
    ]


def test_a_schedule_has_a_name_and_its_form_no_internal_field(requester, client_for):
    client, new = client_for(requester), "/schedules/new/?workflow=ask"
    page = client.get(new).text
    assert [f"input-{name}" in page for name in ("question", "follows", "sql", "dry_run")] == [1, 0, 0, 0]
    assert "input-input" not in client.get("/schedules/new/").text

    page = client.post(new, {"schedule-title": "Monday tickets", "input-question": "How many?", **WHEN}, follow=True)
    assert "Monday tickets" in page.text

    Schedule.objects.update(input_json='{"question": "How many?", "sql": "SELECT 1"}')
    assert "SELECT 1" in client.get(at("schedule")).text
