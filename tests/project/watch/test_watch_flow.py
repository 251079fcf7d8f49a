import re
from datetime import timedelta
from unittest.mock import DEFAULT, Mock

import pytest

from approvals import testing
from approvals.models import Action
from project.ask import sample
from project.flows.watch import flow
from project.flows.watch.terms import Terms
from project.saved_queries.models import Alert
from project.watch import health, roster
from tests.project.watch.conftest import OPS, TERMS
from workflows.models import Run
from workflows.sources import library as sources
from workflows.sources.models import Source
from workflows.testing import advance

CHECKED = ["read", "verify", "decide"]


@pytest.fixture
def check(requester, approver):
    return lambda decision=None, **terms: testing.run(
        "watch", TERMS | terms, user=requester, decisions={"propose": decision} if decision else None
    )


def test_drafted_at_nine_and_checked_again_when_approved_at_three(rates, requester, approver, api_for, smtp):
    rates()
    roster.save_watch(requester, None, Terms(**TERMS), "0 9 * * *", "UTC")
    advance(timedelta(minutes=30))
    action, api = Action.objects.get(), api_for(approver)
    assert action.title == "Hong Kong: conversion rate fell 12%"

    advance(timedelta(hours=6))
    rates(hong_kong=4.25)
    api.post(f"/actions/{action.public_id}/approve", {"version": 1})
    advance(1)
    held = api.get(f"/actions/{action.public_id}").json()
    assert (held["status"], held["version"], smtp.to(OPS)) == ("pending_approval", 2, [])

    api.post(f"/actions/{action.public_id}/send-back", {"version": 2, "reason": "The facts have changed."})
    advance(1)
    api.post(f"/actions/{Action.objects.latest('pk').public_id}/approve", {"version": 1})
    advance(1)

    [message] = smtp.to(OPS)
    assert "Hong Kong: conversion rate fell 15%, from 5 (2027-02-22) to 4.25 (2027-03-01)" in message.text
    assert Run.objects.get(workflow="watch").path == [*CHECKED, "propose"] * 2


def test_the_samples_monthly_query_finds_hong_kongs_fall(check, requester, no_workers, set_clock):
    set_clock("2027-03-08T08:30Z")
    sample.load(requester)
    advance(1)
    [sql] = [each["fields"]["sql"] for each in sample.suggestions(False) if "Conversion" in each["label"]]

    [email] = check(sql=sql, finished_only=True).pending

    assert re.fullmatch(r"Hong Kong 香港: conversion pct fell 1[12](\.\d)?%", email.subject)


def test_a_redraft_that_finds_the_figure_recovered_proposes_nothing(rates, check):
    rates()
    trial = check()
    rates(hong_kong=5)

    trial.decide(testing.send_back("Look again"))

    assert (trial.status, trial.pending, trial.effects) == ("completed", [], [])
    assert "not met" in trial.result


@pytest.mark.parametrize("decision", [None, testing.approve(), testing.reject("We know")])
def test_a_condition_that_stays_true_proposes_once(rates, check, decision):
    rates()
    check(decision)

    again = check(title="Renamed")

    assert (again.path, Action.objects.count()) == (CHECKED, 1)
    assert "still met" in again.result


def test_it_proposes_again_once_that_proposal_has_expired(rates, check):
    rates()
    first = check(testing.expire(), stale_after_days=60)

    assert (first.status, first.path[-1], first.effects) == ("completed", "expired", [])
    assert len(check(stale_after_days=60).pending) == 1


def test_it_proposes_again_after_clearing_but_not_after_a_gap_in_the_data(rates, check):
    proposed = []
    for hong_kong in (4.4, "", 4.3, 5, 4.2):
        rates(hong_kong)
        proposed += [email.subject[-3:] for email in check(testing.approve()).effects]

    assert proposed == ["12%", "16%"]


@pytest.mark.parametrize(
    ("terms", "subjects"),
    [({}, ["12%", "25%"]), ({"condition": "below", "threshold": 4.5}, ["4.5"])],
    ids=["a change", "a threshold"],
)
def test_another_fall_in_a_later_period_is_news_and_staying_low_is_not(rates, check, add_source, terms, subjects):
    rates()
    trials = [check(**terms)]
    add_source("rates.csv", "week,region,conversion_rate\n2027-03-01,Hong Kong,4.4\n2027-03-08,Hong Kong,3.3\n")

    trials += [check(**terms), check(**terms)]

    assert [email.subject[-3:] for trial in trials for email in trial.pending] == subjects
    assert Alert.objects.count() == 1


def test_the_reviewer_is_told_of_an_import_doubt_that_bears_on_the_figure(check, add_source):
    add_source("sales.csv", "shop,amount\nA,$100\nB,€70\nC,$50\n")

    trial = check(sql="SELECT sum(amount) FROM sales", condition="above", threshold=200)

    assert (len(trial.pending), "mixes units" in trial.warnings[0]) == (1, True)


def test_one_regions_alert_does_not_hide_anothers(rates, check):
    rates()
    check()
    rates(taipei=4)

    [email] = check().pending

    assert (email.subject, "Hong Kong" in email.body) == ("Taipei: conversion rate fell 20%", False)


def test_a_threshold_proposes_a_task(rates, check, outsider):
    rates()

    trial = check(testing.approve(), condition="below", threshold=6, propose="task", assignee="outsider", note="Look.")

    [task] = trial.effects
    assert (task.title, task.assignee) == ("Hong Kong: conversion rate is 4.4, below 6, and 1 more", "outsider")
    assert task.notes.startswith("Look.\n\n- Hong Kong")


def test_a_period_that_is_not_over_is_pointed_out_to_reviewer_and_reader(rates, check, set_clock):
    rates()
    set_clock("2027-03-03T09:00Z")

    trial = check()

    assert "2027-03-01 is not over" in trial.warnings[0]
    assert trial.warnings[0] in trial.pending[0].body


def test_a_missing_figure_is_reported_once_a_day_and_the_rest_is_judged(rates, check, requester):
    rates(taipei="")

    trials = [check(), check()]

    assert len(trials[0].pending) == 1
    assert "could not be judged: Taipei" in trials[1].warnings[0]
    assert requester.notices.filter(subject__contains="only in part").count() == 1


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (lambda rates, outsider: rates("", ""), "is empty"),
        (lambda rates, outsider: Source.objects.update(everyone=False, owner=outsider), "that you may use"),
        (lambda rates, outsider: sources.delete(None, Source.objects.get()), "no table called"),
    ],
)
def test_bad_data_fails_the_check_and_its_owner_is_told_once(rates, requester, outsider, smtp, spoil, told):
    rates()
    roster.save_watch(requester, None, Terms(**TERMS), "@hourly", "UTC")
    spoil(rates, outsider)

    advance(3600)
    advance(3600)

    [message] = smtp.messages
    assert (message.recipients, told in message.text, "Conversion" in message["Subject"]) == (
        [requester.email],
        True,
        True,
    )
    assert [told in each.detail for each in health.in_trouble(requester)] == [True]
    assert not Action.objects.exists()


@pytest.mark.parametrize(
    ("sql", "told"),
    [("FROM rates WHERE false", "gave no rows"), ("FROM missing", "no table called"), ("FROM rates", "too slow")],
)
def test_a_check_with_no_schedule_also_tells_its_owner_once(rates, check, requester, monkeypatch, sql, told):
    rates()
    if told == "too slow":
        monkeypatch.setattr(flow, "query", Mock(side_effect=TimeoutError(told)))

    assert [check(sql=sql).status, check(sql=sql).status] == ["failed", "failed"]

    [notice] = requester.notices.all()
    assert (notice.subject, told in notice.body) == ("Your watch “Conversion” could not be checked", True)


def test_a_time_out_that_passes_is_not_reported(rates, check, requester, monkeypatch):
    rates()
    monkeypatch.setattr(flow, "query", Mock(wraps=flow.query, side_effect=[TimeoutError(), TimeoutError(), DEFAULT]))

    assert (len(check().pending), requester.notices.count()) == (1, 0)


def test_stale_data_proposes_nothing_though_the_condition_holds(rates, check, set_clock):
    rates()
    set_clock("2027-03-18T09:00Z")

    trial = check()

    assert (trial.status, trial.actions) == ("failed", [])
    assert "stale" in trial.error


def test_the_old_copy_of_a_dead_link_is_not_judged(rates, check, add_source, linked_site):
    linked_site.pages["/open.csv"] = "team,tickets\nA,1\nB,2\n"
    add_source("open.csv", link=f"{linked_site.url}/open.csv")
    linked_site.pages.clear()
    advance(timedelta(hours=2))

    trial = check(sql='SELECT sum(tickets) FROM "open"', condition="above")

    assert (trial.status, "could not be fetched again" in trial.error) == ("failed", True)


def test_a_query_that_reads_no_table_is_not_evidence(check):
    assert "reads no table" in check(sql="SELECT 99", condition="above").error


def test_the_brief_carries_pinned_figures_that_claude_never_sees(rates, requester, claude, add_source):
    rates()
    gone = add_source("gone.csv", "a,b\n1,2\n")
    roster.save_pin(requester, None, "Lost", "FROM gone")
    roster.save_pin(
        requester, None, "Rates", "SELECT region || '|*' AS r, conversion_rate FROM rates ORDER BY 2 LIMIT 2"
    )
    roster.save_pin(requester, None, "Rows", "SELECT count(*) FROM rates")
    sources.delete(None, gone)
    advance(timedelta(days=2))

    brief = testing.run("daily_brief", user=requester).result

    assert "| Hong Kong\\|\\* | 4.4 |" in brief
    assert "### Rows\n\n**4**\n\n*Last updated on 2027-03-08.*" in brief
    assert "“Lost” could not be read" in brief.partition("Missing from this brief")[2]
    assert "Hong Kong" not in str(claude.requests)


def test_the_team_brief_reads_each_pin_with_its_readers_rights(rates, requester, outsider, admin, smtp):
    rates()
    for person in (requester, outsider):
        roster.save_pin(person, None, "Rates", TERMS["sql"])
    Source.objects.update(everyone=False, owner=requester)

    testing.run("team_brief", user=admin)

    briefs = {person: person.notices.get().body for person in (requester, outsider, admin)}
    assert ["Hong Kong" in brief for brief in briefs.values()] == [True, False, False]
    assert "that you may use" in briefs[outsider]
