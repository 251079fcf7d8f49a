from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse

from approvals.models import Action
from project.flows.watch.terms import Terms
from project.saved_queries.models import Alert, Pin
from project.watch import roster
from tests.project.watch.conftest import SQL, TERMS
from workflows.testing import drain
from workflows.triggers.schedules.models import Schedule

NEW, PIN = "/watches/new/", "/watches/pins/new/"
WHEN = {"schedule-repeat": "daily", "schedule-at": "09:00", "schedule-time_zone": "UTC"}
TYPED = {**TERMS, "propose": "email", **WHEN}


@pytest.fixture
def client(rates, requester, client_for):
    rates()
    return client_for(requester)


def at(page):
    return reverse(page, args=[Schedule.objects.get().public_id])


def check_now(client):
    client.post(at("schedule_run"))
    drain()
    return client.get("/watches/").text


def test_an_answers_query_is_previewed_saved_once_and_checked(client, rates):
    assert SQL in client.get(NEW, {"sql": SQL, "title": "Conversion"}).text
    assert "Hong Kong: conversion rate fell 12%" in client.post(reverse("watch_preview"), TYPED).text
    assert not Alert.objects.exists()

    for _double_click in range(2):
        page = client.post(NEW, TYPED, follow=True).text

    assert "Not checked yet" in page
    assert "-12%" in client.get(at("watch_figures")).text
    assert "Condition met" in check_now(client)
    assert Action.objects.get().get_absolute_url() in client.get(at("watch")).text
    rates(hong_kong=5)
    assert "All clear" in check_now(client)
    assert "since it was changed" in client.post(at("watch_edit"), TYPED | {"threshold": 2}, follow=True).text
    rates("", "")
    assert "Check failed" in check_now(client)
    assert "Conversion" in client.get("/").text.partition('id="watch-')[2]


def test_an_edit_proposes_afresh_only_if_it_asks_something_else(client):
    client.post(NEW, TYPED)
    proposals = []
    for edit in ({}, {"title": "Renamed", "threshold": "10.0", "schedule-at": "10:00"}, {"threshold": 5}):
        client.post(at("watch_edit"), TYPED | edit)
        check_now(client)
        proposals.append(Action.objects.count())

    assert (proposals, Alert.objects.count()) == ([1, 1, 2], 1)


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        ({"sql": "SELECT nope FROM rates"}, "nope"),
        ({"sql": "DELETE FROM rates"}, "SELECT"),
        ({"to": "ops at example"}, "not an email address"),
        ({"to": ""}, "at least one recipient"),
        ({"threshold": "-10"}, "above 0"),
        ({"threshold": "NaN"}, "Enter a number"),
        ({"propose": "task", "assignee": "nobody"}, "valid choice"),
        ({"schedule-repeat": "cron", "schedule-cron": "often"}, "five fields"),
    ],
)
def test_a_mistake_is_explained_with_the_words_still_there(client, bad, told):
    reply = client.post(NEW, TYPED | {"note": "請查看"} | bad)

    assert (reply.status_code, Schedule.objects.count()) == (422, 0)
    assert told in reply.text
    assert "請查看" in reply.text


def test_who_may_read_edit_and_delete(client, outsider, auditor, admin, client_for):
    client.post(NEW, TYPED)
    pages = [at(page) for page in ("watch", "watch_figures", "watch_edit", "watch_delete")]

    def answers(user):
        other = client_for(user)
        replies = [*map(other.get, pages[:2]), other.post(pages[2], TYPED), other.post(pages[3])]
        return [reply.status_code for reply in replies]

    assert answers(outsider) == [404] * 4
    assert answers(auditor) == [200, 200, 403, 403]
    assert answers(admin) == [200, 200, 403, 302]
    assert client_for(auditor).post(NEW, TYPED).status_code == 403
    assert not Schedule.objects.exists()


def test_a_preview_shows_nothing_of_a_table_that_one_may_not_use(client, add_source, outsider):
    add_source("pay.csv", "name,salary\nAnn,98765\n", owner=outsider)

    for page in ("watch_preview", "pin_preview"):
        text = client.post(reverse(page), TYPED | {"sql": "FROM pay", "condition": "above"}).text
        assert ("that you may use" in text, "Ann" in text) == (True, False)


def test_pinning_editing_and_unpinning(client, outsider, client_for, monkeypatch):
    monkeypatch.setattr(roster, "MOST_PINS", 1)
    assert "<td>Hong Kong</td>" in client.post(reverse("pin_preview"), {"sql": SQL}).text
    for _double_click in range(2):
        client.post(PIN, {"title": "Rates", "sql": SQL})
    page = Pin.objects.get().get_absolute_url()

    assert "Unpin one first" in client.post(PIN, {"title": "More", "sql": "FROM rates"}).text
    assert client.post(page, {"title": "Broken", "sql": "FROM nowhere"}).status_code == 422
    assert "Weekly" in client.post(page, {"title": "Weekly", "sql": SQL}, follow=True).text
    assert client_for(outsider).post(f"{page}delete/").status_code == 404
    client.post(f"{page}delete/")
    assert not Pin.objects.exists()


def test_two_watches_with_the_same_terms_each_propose_once(client):
    client.post(NEW, TYPED)
    client.post(NEW, TYPED | {"title": "Conversion, again"})
    first, second = Schedule.objects.order_by("id")

    for watch in (first, second, first, second):
        client.post(reverse("schedule_run", args=[watch.public_id]))
        drain()

    assert Action.objects.count() == 2
    client.post(reverse("watch_delete", args=[first.public_id]))
    assert "Condition met" in check_now(client)
    assert Action.objects.count() == 2


def test_an_alert_stored_under_the_terms_alone_goes_to_its_watch_and_is_not_proposed_again(client):
    client.post(NEW, TYPED)
    check_now(client)
    Alert.objects.update(key=Terms.model_validate(Schedule.objects.get().input).key())

    import_module("project.saved_queries.migrations.0002_alerts_by_watch").assign(apps, None)

    check_now(client)
    assert Action.objects.count() == 1


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"sql": "SELECT 5"}, "reads no table"),
        ({"sql": "SELECT week, region FROM rates"}, "column of numbers"),
        ({"sql": "SELECT week, region FROM rates WHERE false"}, "column of numbers"),
        ({"sql": "SELECT sum(conversion_rate) FROM rates"}, "column of periods"),
        ({"sql": f"{SQL} ORDER BY week DESC LIMIT 1"}, "column of periods"),
        ({"sql": "SELECT week, conversion_rate FROM rates"}, "several rows"),
        ({"figure_column": "rate"}, "no column called"),
    ],
)
def test_a_watch_that_can_never_be_judged_is_not_saved(client, typed, cause):
    reply = client.post(NEW, TYPED | typed)

    assert (reply.status_code, Schedule.objects.count()) == (422, 0)
    assert cause in reply.text


@pytest.mark.parametrize("where", ["false", "week = '2027-03-01'", "week < '2027-02-23'"])
def test_one_that_only_lacks_data_today_is_saved(client, where):
    assert client.post(NEW, TYPED | {"sql": f"{SQL} WHERE {where}"}).status_code == 302


def test_an_import_doubt_is_shown_on_the_form_and_keeps_a_watch_from_being_all_clear(client, add_source):
    add_source("fees.csv", "shop,fee\nA,$1\nB,€2\nC,$3\n")
    typed = TYPED | {"sql": "SELECT sum(fee) AS fees FROM fees", "condition": "above", "threshold": 100}

    assert "mixes units" in client.post(reverse("watch_preview"), typed).text
    client.post(NEW, typed)
    page = check_now(client)
    assert ("mixes units" in page, "Needs a look" in page) == (True, True)


def test_a_percent_column_is_told_in_percents_and_a_limit_a_hundred_times_too_high_is_not_saved(client, add_source):
    add_source("rates.csv", "week,region,conversion_rate\n2027-02-22,Macau,5.2%\n2027-03-01,Macau,4.4%\n")
    below = TYPED | {"condition": "below"}

    assert "For 5%, write 0.05" in client.post(NEW, below | {"threshold": 5}).text
    assert not Schedule.objects.exists()

    client.post(NEW, below | {"threshold": "0.05"})
    check_now(client)
    assert "conversion rate is 4.4%, below 5%" in client.get(Action.objects.get().get_absolute_url()).text


def test_fiscal_quarters_that_run_ahead_of_the_calendar_are_not_all_clear(client, add_source):
    add_source("fiscal.csv", "quarter,sales\n2026-Q4,100\n2027-Q1,104\n2027-Q2,111\n2027-Q3,70\n")
    typed = TYPED | {"sql": "SELECT quarter, sales FROM fiscal"}
    client.post(NEW, typed)

    for page in (client.post(reverse("watch_preview"), typed).text, check_now(client)):
        assert "2027-Q3 has figures, but by the calendar it has not begun" in page
        assert "All clear" not in page


@pytest.mark.parametrize(
    ("sql", "is_saved"),
    [
        ("SELECT max(week) AS week, sum(conversion_rate) FROM rates", False),
        ("SELECT current_date, count(*) FROM rates", False),
        ("SELECT week, count(*) FROM rates WHERE week >= '2027-03-01' GROUP BY 1", True),
    ],
)
def test_a_change_in_a_query_that_can_give_only_one_row_is_not_saved(client, sql, is_saved):
    client.post(NEW, TYPED | {"sql": sql})

    assert Schedule.objects.exists() == is_saved
