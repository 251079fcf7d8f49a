"""The inbox and an action's pages, without a browser."""

import re
from enum import StrEnum

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals import ActionStep, Email, Kind
from approvals.review import decisions, intake
from approvals.web.payload_form import PayloadForm
from tests.support.approvals import ASKED, LETTER, OPS, SENT, actions_of, decide, fresh, refusals, statuses, text_of
from workflows import Evidence, Parallel, Step, Workflow
from workflows.testing import drain, run

HTMX = {"HX-Request": "true"}


def test_the_inbox_lists_what_waits_for_each_person(client_for, propose, requester, approver, outsider):
    propose()
    row = text_of(client_for(approver).get("/inbox/"))
    assert all(part in row for part in ("Today", f"Email · requester → {OPS}", "Outside", "Medium risk", "7 days left"))
    assert text_of(client_for(approver).get("/inbox/badge/")) == '<span class="count">1</span>'
    assert text_of(client_for(requester).get("/inbox/badge/")) == ""
    assert OPS in text_of(client_for(requester).get("/inbox/?tab=mine"))
    assert OPS not in text_of(client_for(outsider).get("/inbox/?tab=all"))


@pytest.mark.parametrize(
    ("query", "found"),
    [("kind=task", 1), ("risk=medium", 2), ("q=budget", 1), ("q=partner", 2), ("workflow=(api)", 3), ("q=%00", 0)],
)
def test_filters(client_for, propose, approver, query, found):
    propose(), propose(subject="Budget"), propose("task", title="Call")
    assert text_of(client_for(approver).get(f"/inbox/?{query}")).count("data-row") == found


def test_the_inbox_takes_as_many_queries_for_many_rows_as_for_one(client_for, propose, approver):
    client, counts = client_for(approver), []
    for more in (1, 8):
        for _ in range(more):
            propose()
        with CaptureQueriesContext(connection) as queries:
            client.get("/inbox/"), client.get("/inbox/?tab=all")
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_poll_with_no_news_gets_an_empty_reply(client_for, propose, approver):
    client = client_for(approver)
    poll = re.search(r'id="rows".*?hx-get="(.*?)"', text_of(client.get("/inbox/")))[1]
    assert client.get(poll, headers=HTMX).status_code == 204
    propose()
    assert OPS in text_of(client.get(poll, headers=HTMX))


def test_the_card_shows_evidence_and_warnings_above_a_button_that_names_the_consequence(
    client_for, requester, approver, smtp
):
    def research(state):
        state.add_evidence(source="sales", query="SELECT drop", result={"columns": ["drop"], "rows": [[12]]})
        state.warn("The weather is missing.")

    email = ActionStep("email", lambda s: Email(**LETTER, cc=["approver@example.com", "b@partner.test"]))
    [action] = actions_of(run(Workflow("mail", [Step("research", research), email]), user=requester))
    page = text_of(client_for(approver).get(action.get_absolute_url()))

    places = [
        page.index(part) for part in (LETTER["body"], "weather is missing", " old<", "Approve and send to 3 people")
    ]
    assert places == sorted(places)
    assert re.findall(r'class="address outside">(\S+)', page) == [OPS, "b@partner.test"]


@pytest.mark.parametrize(
    "result",
    [
        {"hits": 4711},
        {"hits": [4711]},
        {"hits": [{"id": 4711}]},
        {"hits": {"total": 4711}},
        {"columns": 4711, "rows": []},
        {"columns": ["boxes"], "rows": [4711]},
        {"columns": ["boxes"], "rows": [{"boxes": 4711}]},
        {"columns": ["boxes"], "data": [[4711]]},
    ],
    ids=str,
)
def test_evidence_that_only_resembles_a_table_is_shown_whole(api_for, client_for, requester, approver, result):
    proposal = {"kind": "email", "payload": LETTER, "evidence": [{"result": result}]}
    action = api_for(requester).post("/actions", proposal).json()
    assert "4711" in text_of(client_for(approver).get(f"/inbox/{action['id']}/")).partition("Evidence")[2]


def test_evidence_without_an_offset_was_read_in_its_users_zone(api_for, client_for, requester, approver):
    def propose(at):
        return api_for(requester).post("/actions", {"kind": "email", "payload": LETTER, "evidence": [{"at": at}]})

    requester.time_zone = "Asia/Taipei"
    requester.save()
    page = client_for(approver).get(f"/inbox/{propose('2020-01-02T09:00:00').json()['id']}/")
    assert "2 Jan 2020, 01:00" in text_of(page)
    assert propose("0001-01-01T00:00:00+08:00").status_code == 422


def test_deciding_moves_on_to_the_next_item(client_for, propose, approver):
    first, second, client = propose(), propose(), client_for(approver)
    assert decide(client, second, "approve").url == first.get_absolute_url()
    assert decide(client, first, "reject", "No", headers=HTMX).headers["HX-Redirect"] == "/inbox/"
    assert (fresh(first).status, fresh(second).status) == ("rejected", "approved")


def test_a_refused_form_keeps_its_reason(client_for, propose, approver, second_approver):
    action = propose()
    decisions.approve(action, second_approver, 1)
    reply = decide(client_for(approver), action, "reject", "The totals are off")
    assert reply.status_code == 409
    assert "already approved" in text_of(reply)
    assert "The totals are off" in text_of(reply)


def test_bulk_reject_takes_only_the_versions_that_were_shown(client_for, propose, approver, second_approver):
    first, edited, untouched = propose(), propose(), propose()
    decisions.edit(edited, second_approver, 1, {**LETTER, "body": "Better"})
    ticked, client = [f"{first.public_id}:1", f"{edited.public_id}:1"], client_for(approver)

    assert client.post("/inbox/reject/", {"action": ticked, "reason": ""}).status_code == 422
    page = text_of(client.post("/inbox/reject/", {"action": ticked, "reason": "Duplicate"}, follow=True))

    assert [fresh(one).status for one in (first, edited, untouched)] == ["rejected", *["pending_approval"] * 2]
    assert "Rejected 1 action." in page
    assert "was left as it is. You looked at version 1" in page

    [address] = re.findall(r'id="bulk".*? action="(.*?)"', text_of(client.get("/inbox/?kind=email&page=2")))
    assert client.post(address, {"action": ticked, "reason": "Duplicate"}).url == "/inbox/?kind=email"


def test_an_edited_recipient_gets_the_one_mail(client_for, propose, approver, second_approver, smtp):
    action, client = propose(body="One\nTwo"), client_for(approver)
    assert OPS in text_of(client.get(f"{action.get_absolute_url()}edit/"))
    form = {"payload-to": "new@partner.test；", "payload-body": "One\r\nTwo", "version": 1, "decision": "approve"}
    client.post(f"{action.get_absolute_url()}edit/", form)
    decisions.approve(action, second_approver, 2)
    drain()

    assert (smtp.to(OPS), len(smtp.to("new@partner.test"))) == ([], 1)
    assert statuses(action) == [*ASKED, "pending_approval", *SENT]
    kept = [(version.payload["to"], version.payload["body"]) for version in action.versions.order_by("number")]
    assert kept == [([OPS], "One\nTwo"), (["new@partner.test"], "One\nTwo")]
    assert f"<del>{OPS}</del><ins>new@partner.test</ins>" in text_of(client.get(action.get_absolute_url()))


def test_the_editor_offers_the_choices_of_an_enum(monkeypatch):
    monkeypatch.setattr("approvals.kinds.base.register", lambda kind: None)
    Way = StrEnum("Way", ["card", "bank"])

    class Refund(Kind, name="refund"):
        way: Way | None = None

        def execute(self, sending): ...

    form = PayloadForm(Refund(), {"payload-way": "bank"})
    assert (re.findall(r'option value="(\w*)"', str(form)), form.edited()) == (["", "card", "bank"], {"way": "bank"})


def test_the_requester_is_refused_on_every_route(client_for, api_for, admin, smtp):
    trial = run(Workflow("mail", [ActionStep("email", lambda s: Email(**LETTER))]), user=admin)
    [action] = actions_of(trial)
    client, api, route = client_for(admin), api_for(admin), f"/actions/{action.public_id}"
    edited = {"version": 1, "payload": {**LETTER, "body": "Mine"}}

    replies = [
        decide(client, action, "approve"),
        client.post(f"{action.get_absolute_url()}edit/", {"payload-body": "Mine", "version": 1, "decision": "approve"}),
        api.post(f"{route}/approve", {"version": 1}),
        api.post(f"{route}/approve", edited),
        api.post(f"{route}/edit", edited),
    ]
    drain()

    assert [reply.status_code for reply in replies] == [403] * 5
    assert refusals(action) == ["You asked for this action, so someone else must approve it."] * 5
    assert (statuses(action), smtp.to(OPS)) == (ASKED, [])
    assert 'value="approve"' not in text_of(client.get(action.get_absolute_url()))


def test_the_page_says_who_did_not_get_it(client_for, propose, requester, approver, smtp):
    smtp.refuse("b@partner.test")
    action = decisions.approve(propose(to=[OPS, "b@partner.test"], cc=["c@partner.test"]), approver, 1)
    drain()
    page = text_of(client_for(requester).get(action.get_absolute_url()))
    assert (statuses(action), [message.recipients for message in smtp.to(OPS)]) == (
        ASKED + SENT,
        [[OPS, "c@partner.test"]],
    )
    assert "Sent, but not to b@partner.test." in page
    assert re.findall(r'>(\S+)</span><span class="badge bad">Did not get it', page) == ["b@partner.test"]
    assert "550 No such user" in page


def test_an_unknown_outcome_is_settled_on_its_page(client_for, propose, approver, smtp):
    action, client = propose(), client_for(approver)
    drain()
    smtp.fail("kept", "drop")
    decisions.approve(action, approver, 1)
    drain()
    assert smtp.to(OPS)[0]["Message-ID"] in text_of(client.get(action.get_absolute_url()))
    assert "Outcome unknown" in text_of(client.get("/inbox/"))

    decide(client, action, "completed", "Ops has it", version=2)
    assert (fresh(action).status, len(smtp.to(OPS))) == ("completed", 1)


def test_news_never_swaps_the_card_or_the_form_under_a_reviewer(client_for, propose, approver, second_approver):
    action, client = propose(), client_for(approver)
    poll = re.search(r'id="state".*?hx-get="(.*?)"', text_of(client.get(action.get_absolute_url())))[1]
    assert client.get(poll, headers=HTMX).status_code == 204

    decisions.edit(action, second_approver, 1, {**LETTER, "body": "Something else"})
    news = text_of(client.get(poll, headers=HTMX))
    assert "has changed since you opened it" in news
    assert 'name="version"' not in news
    assert "Something else" not in news


def test_text_stays_text_on_every_page(client_for, requester, approver):
    bait = "<img src=x>"
    evidence = [Evidence(source=bait, query=bait, result={"columns": [bait], "rows": [[bait]]})]
    payload = {**LETTER, "subject": bait, "body": f"{bait} pay \u202e001"}
    action = intake.propose(requester, "email", payload, evidence=evidence)
    decisions.edit(action, approver, 1, {**payload, "body": f"{payload['body']} {bait}"}, bait)
    url = action.get_absolute_url()
    for page in ("/inbox/", url, f"{url}edit/", f"{url}receipt/"):
        html = client_for(approver).get(page).content.decode()
        assert bait not in html
        assert "&lt;img src=x&gt;" in html
    assert "pay <mark>U+202E</mark>001" in text_of(client_for(approver).get(url))


def test_a_receipt_is_for_those_who_may_see_the_action(client_for, propose, approver, auditor, outsider):
    action = decisions.approve(propose("task", title="Call"), approver, 1, "Fine by me")
    drain()
    url = f"{action.get_absolute_url()}receipt/"
    page = text_of(client_for(auditor).get(url))
    assert all(part in page for part in (action.current.payload_hash, action.decisions.get().signature, "Fine by me"))
    assert "Broken" not in page
    assert client_for(outsider).get(url).status_code == 403


def test_a_reviewer_pages_through_their_own_runs_and_those_that_they_judge(client_for, requester, approver):
    letter = Email(to=["ops@example.com"], subject="Hi", body="Hi")
    mails = Workflow("mails", [Parallel(ActionStep("one", lambda s: letter), ActionStep("two", lambda s: letter))])
    quiet, visible, client = Workflow("quiet", [Step("a", lambda s: None)]), [], client_for(approver)
    for _ in range(17):
        visible += [run(mails, user=requester).run, run(quiet, user=approver).run]
        run(quiet, user=requester)

    first = client.get("/runs/").context
    second = client.get("/runs/", {"before": first["older"]}).context

    assert [*first["runs"], *second["runs"]] == visible[::-1]
    assert client.get("/runs/", {"after": second["newer"]}).context["runs"] == first["runs"]
    assert client.get("/runs/", {"workflow": "quiet"}).context["runs"] == visible[::-2]
