import pytest
from django.urls import reverse

from approvals.models import Action
from project.watch import changes
from project.watch.models import Alert, Pin
from tests.watch.conftest import SQL, TERMS
from workflows.schedules.models import Schedule
from workflows.testing import drain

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
    monkeypatch.setattr(changes, "MOST_PINS", 1)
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
