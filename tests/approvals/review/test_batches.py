"""Many actions at one stroke, each through the same guards."""

from contextlib import suppress
from datetime import timedelta
from unittest.mock import Mock

import pytest

from approvals.audit.chain import transitions_of
from approvals.delivery import claim, lanes
from approvals.models import Version, shared_evidence
from approvals.policy import policies, switches
from approvals.review import decisions
from tests.support.approvals import fresh, text_of
from tests.support.month_end import invoices, remind, reminders, ticks
from workflows import Step, query
from workflows.files.store import FilePart, StoredFile
from workflows.sources.lookups import rechecks
from workflows.testing import advance, drain


def approve_all(client, batch, page=None, form=r"[\w-]+", **more):
    page = page or client.get(batch.get_absolute_url())
    data = {"decision": "approve", "action": ticks(page, form), **more}
    return client.post(f"{batch.get_absolute_url()}decide/", data, follow=True)


def customers(smtp):
    return sorted(each.recipients[0] for each in smtp.messages if each.recipients[0].endswith(".test"))


def test_month_end_is_one_row_one_page_one_press_and_one_summary(
    start_reminders, approver, client_for, add_source, smtp
):
    trial, actions = start_reminders(8)
    client, batch = client_for(approver), actions[0].batch
    inbox = client.get("/inbox/").text
    assert (inbox.count("data-row"), batch.get_absolute_url() in inbox, "A batch of 8" in inbox) == (1, True, True)
    assert client.get("/inbox/badge/").text == '<span class="count">1</span>'
    assert (
        client.get("/").text.count("A batch of 8")
        == client.get(trial.run.get_absolute_url()).text.count("Review them")
        == 1
    )
    assert client.get(batch.get_absolute_url()).text.count("is overdue. Please pay it.") == 1

    decisions.reject(actions[0], approver, 1, "They pay by cheque.")
    add_source("invoices.csv", invoices(8, {2: {"paid": "yes"}}))
    assert "Approved 7 actions." in approve_all(client, batch).text
    advance(3)

    assert customers(smtp) == [f"ap{n}@customer.test" for n in range(3, 9)]
    assert (fresh(actions[1]).facts_changed, ticks(client.get(batch.get_absolute_url()))) == (True, [])
    assert [entry.detail.get("batch") for entry in transitions_of(actions[2]) if entry.actor == "approver"] == [7]
    decisions.reject(actions[1], approver, 2, "Paid.")
    advance(3)

    assert trial.result == [
        ["INV-0001 · Borealis Trading Co", "rejected", "They pay by cheque."],
        ["INV-0002 · 晨光文具", "rejected", "Paid."],
    ]
    assert trial.warnings[0].startswith("“INV-0001 · Borealis Trading Co” was left out")
    told = [each["Subject"] for each in smtp.to("approver@example.com")]
    assert told == ["8 actions wait for you: 8 × Email (Reminders)", "1 action waits for you: 1 × Email (Reminders)"]
    [summary] = smtp.to("requester@example.com")
    assert summary["Subject"] == "Reminders has ended. Completed: 6, Rejected: 2"
    assert "INV-0001 · Borealis Trading Co (Rejected): They pay by cheque." in summary.text


def test_a_changed_row_that_is_approved_as_it_stands_is_sent_while_it_stays_so(
    start_reminders, admin, approver, add_source, smtp
):
    _trial, actions = start_reminders(3)
    for version, third in [(1, 6), (2, 7)]:
        switches.set_paused(admin, True)
        add_source("invoices.csv", invoices(3, {1: {"amount": 5}, 2: {"paid": "yes"}, 3: {"amount": third}}))
        for action in actions:
            decisions.approve(action, approver, version, "Still owed.")
        switches.set_paused(admin, False)
        drain()

    assert customers(smtp) == ["ap1@customer.test", "ap2@customer.test"]
    assert (fresh(actions[2]).facts_changed, fresh(actions[2]).version) == (True, 3)


def test_what_changed_or_may_not_be_approved_is_left_and_named(start_reminders, approver, second_approver, client_for):
    _trial, actions = start_reminders(4)
    client, batch = client_for(approver), actions[0].batch
    decisions.edit(actions[1], approver, 1, {**actions[1].current.payload, "cc": ["boss@else.test"]})
    page = client.get(batch.get_absolute_url())
    decisions.edit(actions[0], second_approver, 1, {**actions[0].current.payload, "body": "Pay me instead."})
    assert len(ticks(page)) == 3

    reply = text_of(approve_all(client, batch, page, action=[*ticks(page), f"{actions[1].public_id}:2"]))

    assert [fresh(each).status for each in actions] == ["pending_approval"] * 2 + ["approved"] * 2
    assert "“INV-0001 · Borealis Trading Co” was left as it is. You looked at version 1" in reply
    assert "“INV-0002 · 晨光文具” was left as it is. Your edit" in reply


def test_the_api_answers_for_each_as_it_would_alone(start_reminders, approver, requester, api_for):
    _trial, actions = start_reminders(3)
    seen = [{"id": each.public_id, "version": version} for each, version in zip(actions, (1, 2, 1), strict=True)]
    seen += [{"id": "nothing", "version": 1}, seen[0]]

    def codes(who, **token):
        reply = api_for(who, **token).post("/actions/approve", {"actions": seen})
        assert reply.status_code != 200 or [each["id"] for each in reply.json()["results"]] == [
            each["id"] for each in seen
        ]
        return [each["code"] for each in reply.json()["results"]] if reply.status_code == 200 else reply.status_code

    assert codes(approver, scopes=["read"]) == 403
    assert codes(requester) == [403, 403, 403, 404, 403]
    assert codes(approver) == [200, 409, 200, 404, 409]


def test_a_policy_can_have_them_approved_one_by_one(start_reminders, admin, approver, client_for, api_for):
    _trial, actions = start_reminders(2)
    policies.set_policy(admin, "email", one_by_one=True)
    client, batch = client_for(approver), actions[0].batch

    assert "Approve these" not in client.get(batch.get_absolute_url()).text
    assert approve_all(client, batch).status_code == 403
    seen = [{"id": actions[0].public_id, "version": 1}]
    assert api_for(approver).post("/actions/approve", {"actions": seen}).json()["results"][0]["code"] == 403
    assert decisions.approve(actions[0], approver, 1).status == "approved"


def test_the_unusual_come_first_and_the_flagged_and_risky_are_not_ticked(start_reminders, approver, client_for):
    def draft(state):
        email, number = remind(state), int(state.item["invoice"][4:])
        crowd = {"cc": [f"p{n}@customer.test" for n in range(11)]} if number == 30 else {}
        odd = {"body": email.body.replace("Please pay it", "Pay <b>\u202eus</b> at IBAN XX00")} if number == 25 else {}
        return email.model_copy(update=crowd | odd)

    flagging = reminders(draft=draft, flags=lambda state, email: ["Disputed"] * ("0035" in email.subject))
    _trial, actions = start_reminders(40, {10: {"amount": 98000}, 20: {"email": "ap@cust0mer.test"}}, flagging)

    page = client_for(approver).get(actions[0].batch.get_absolute_url())

    rows = page.text.split('<li id="row-')[1:]
    marks = ["High risk", "Flagged", "New domain: cust0mer.test", "Worded unlike the rest", "Unusual amount"]
    expected = zip((30, 35, 20, 25, 10), marks, rows, strict=False)
    assert [f"INV-{number:04}" in row and mark in row for number, mark, row in expected] == [True] * 5
    assert not any("badge" in row.partition("</li>")[0] for row in rows[5:])
    assert "Pay &lt;b&gt;<mark>U+202E</mark>us&lt;/b&gt; at IBAN XX00" in rows[3]
    assert "Disputed" in rows[1]
    assert ("amount: 98000" in rows[4], len(ticks(page))) == (True, 38)


def test_a_row_that_was_altered_in_the_database_is_not_shown_as_one_to_sign(start_reminders, approver, client_for):
    _trial, actions = start_reminders(2)
    actions[0].versions.update(payload_json=actions[1].current.payload_json)

    page = client_for(approver).get(actions[0].batch.get_absolute_url())

    assert (ticks(page), "Broken" in page.text) == ([f"{actions[1].public_id}:1"], True)


def test_a_long_row_is_shown_and_a_key_in_it_is_not(start_reminders, approver, client_for, settings):
    settings.GITHUB_TOKEN = "ghp_0123456789abcdef"
    notes = {n: {"paid": "no", "note": f"{'word ' * 400}{settings.GITHUB_TOKEN}"} for n in (1, 2)}
    _trial, actions = start_reminders(2, notes)

    page = client_for(approver).get(actions[0].batch.get_absolute_url()).text

    assert (page.count("word [secret]"), settings.GITHUB_TOKEN in page) == (2, False)


def test_the_summary_names_an_item_that_failed_before_it_was_drafted(start_reminders, approver, smtp):
    def draft(state):
        if state.item["invoice"] == "INV-0002":
            raise ValueError("No such customer.")
        return remind(state)

    _trial, [first, third] = start_reminders(3, workflow=reminders(draft=draft))
    decisions.approve(first, approver, 1)
    drain()
    advance(timedelta(days=8))
    advance(3)

    [summary] = smtp.to("requester@example.com")
    assert sorted(summary["Subject"].partition(". ")[2].split(", ")) == ["Completed: 1", "Expired: 1", "Failed: 1"]
    [line] = [each for each in summary.text.splitlines() if "INV-0002" in each]
    assert ("(Failed)" in line, "No such customer." in line, summary.text.count(third.label)) == (True, True, 1)


@pytest.mark.parametrize("trouble", [None, RuntimeError("Broken.")], ids=["no headway", "an error"])
def test_an_action_that_cannot_be_attended_to_holds_up_no_other(start_reminders, approver, smtp, monkeypatch, trouble):
    _trial, actions = start_reminders(3)
    for action in actions:
        decisions.approve(action, approver, 1)
    attend, stuck = claim.attend, Mock(side_effect=trouble)
    monkeypatch.setattr(claim, "attend", lambda pk: stuck() if pk == actions[0].pk else attend(pk))

    with suppress(RuntimeError):
        lanes.send(actions[0].pk)

    assert (customers(smtp), stuck.call_count) == (["ap2@customer.test", "ap3@customer.test"], 1)


def rates(count=150, usd=30):
    return "currency,rate\n" + f"USD,{usd}\n" + "\n".join(f"currency {n},{n}.5" for n in range(count))


@pytest.fixture
def sharing(start_reminders, add_source):
    add_source("rates.csv", rates())
    return start_reminders(5, workflow=reminders(Step("rates", lambda state: query(state, "FROM rates"))))[1]


def test_shared_evidence_is_stored_once_and_read_once(sharing, approver, client_for, smtp, monkeypatch):
    assert StoredFile.objects.count() == 1
    assert max(len(version.grounds_json) for version in Version.objects.all()) < 1200
    assert "currency 48" in client_for(approver).get(sharing[0].get_absolute_url()).text
    asked, run = [], rechecks.run_query
    monkeypatch.setattr(
        rechecks, "run_query", lambda user, sql, *more, **rest: asked.append(sql) or run(user, sql, *more, **rest)
    )

    approve_all(client_for(approver), sharing[0].batch)
    drain()

    assert (len(customers(smtp)), len(asked), len(set(asked))) == (5, 2, 2)


def test_a_change_to_shared_evidence_is_shown_once_and_takes_one_decision(
    sharing, approver, client_for, add_source, smtp
):
    client, batch = client_for(approver), sharing[0].batch
    add_source("rates.csv", rates(usd=31))
    approve_all(client, batch)
    drain()

    page = client.get(batch.get_absolute_url())
    assert (customers(smtp), page.text.count("rates has changed since"), len(ticks(page))) == ([], 1, 5)
    assert approve_all(client, batch, page, as_they_stand="").status_code == 422
    approve_all(client, batch, page, as_they_stand="", reason="The rate is not in the letter.")
    drain()
    assert (len(customers(smtp)), StoredFile.objects.count()) == (5, 2)


def test_a_reading_serves_no_action_that_is_sent_after_a_source_was_replaced(
    start_reminders, admin, approver, add_source, smtp
):
    _trial, [first, second] = start_reminders(2)
    for action in (first, second):
        decisions.approve(action, approver, 1)
    claim.attend(first.pk)
    switches.set_paused(admin, True)
    add_source("invoices.csv", invoices(2, {2: {"paid": "yes"}}))
    switches.set_paused(admin, False)
    drain()

    assert (customers(smtp), fresh(second).facts_changed) == (["ap1@customer.test"], True)


def test_shared_evidence_that_was_altered_stops_what_rests_on_it(sharing, approver, smtp):
    decisions.approve(sharing[0], approver, 1)
    FilePart.objects.update(data=b"{}")
    shared_evidence._text.cache_clear()
    drain()

    assert (customers(smtp), "altered" in fresh(sharing[0]).reason) == ([], True)


def test_sending_keeps_to_the_rate_and_a_single_email_goes_first(
    start_reminders, admin, approver, client_for, propose, smtp
):
    _trial, actions = start_reminders(4)
    client, batch = client_for(approver), actions[0].batch
    client_for(admin).post("/policy/switch/", {"mail_rate": "2"})
    approve_all(client, batch)
    drain()
    assert "Sending 2 a minute. About 2 min is left." in client.get(f"{batch.get_absolute_url()}progress/").text
    decisions.approve(propose(to="urgent@partner.test"), approver, 1)

    sent = []
    for seconds in (20, 10, 30, 60):
        advance(seconds)
        sent.append(len(customers(smtp)))

    assert sent == [1, 2, 3, 4]
    assert [each.recipients[0] for each in smtp.messages if each.recipients[0].endswith(".test")][
        1
    ] == "urgent@partner.test"
