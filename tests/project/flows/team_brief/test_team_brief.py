import re
import threading

import pytest

from project.flows.team_brief import flow
from tests.support.brief import change
from tests.support.servers import wait_for
from workflows import testing
from workflows.support.refusals import NotAllowed
from workflows.todos import todo_list as todos


@pytest.fixture
def team(admin, requester, outsider, weather, set_clock):
    set_clock("2027-03-04T23:00Z")
    change(requester, language="zh-hant", time_zone="Asia/Taipei", city="台北")
    change(outsider, city="Secretville")
    for person in (admin, requester, outsider):
        todos.add(person, f"Secret of {person}")
    return admin, requester, outsider


def test_each_person_gets_their_own_brief_in_their_own_language_and_day(team, approver, smtp):
    change(approver, is_active=False)

    trial = testing.run("team_brief", user=team[0])

    assert ("3 of 3" in trial.result, len(smtp.messages)) == (True, 3)
    for person in team:
        [message] = smtp.to(person.email)
        assert re.findall(r"Secret of (\w+)", message.text) == [person.username]
    assert "Thursday 4 March" in smtp.to(team[0].email)[0]["Subject"]
    assert "3月5日" in smtp.to(team[1].email)[0]["Subject"]


def test_one_persons_failure_spoils_nobody_elses(team, smtp, monkeypatch):
    notify = flow.notify
    monkeypatch.setattr(flow, "notify", lambda user, *a, **k: 1 / 0 if user == team[1] else notify(user, *a, **k))

    trial = testing.run("team_brief", user=team[0])

    assert trial.status == "completed"
    assert "2 of 3" in trial.result
    assert "could be written for: requester." in trial.result
    assert sorted(message["To"] for message in smtp.messages) == ["admin@example.com", "outsider@example.com"]


def test_a_delivery_that_is_tried_again_is_one_email(team, smtp, monkeypatch):
    notify, failed = flow.notify, set()

    def then_fail(user, *args, **options):
        notify(user, *args, **options)
        if user not in failed:
            failed.add(user)
            raise ConnectionError

    monkeypatch.setattr(flow, "notify", then_fail)

    assert "3 of 3" in testing.run("team_brief", user=team[0]).result
    assert len(smtp.messages) == 3


@pytest.mark.once
def test_after_its_worker_is_killed_the_batch_goes_on_and_each_person_gets_one_brief(stack, smtp, claude):
    begun, killed = threading.Event(), threading.Event()

    def reply(request):
        if "second_approver" in str(request):
            begun.set()
            killed.wait(60)
        return "Good morning."

    claude.default = reply
    stack.start(EMAIL_URL=smtp.url, COUNTERSIGN_LEASE_SECONDS="4", **claude.env)
    run = stack.start_run("team_brief", who="admin")
    wait_for(lambda: begun.is_set() and len(smtp.messages) == 5, "all but the last brief")
    stack.kill("runs")
    killed.set()
    stack.start("runs")

    assert "6 of 6" in stack.wait_for_run(run)["result"]
    wait_for(lambda: len(smtp.messages) >= 6, "six briefs")
    assert len({message["To"] for message in smtp.messages}) == len(smtp.messages) == 6
    assert len(claude.requests) == 7


def test_no_page_or_route_shows_anyone_elses_brief(team, auditor, claude, client_for, api_for):
    claude.default = lambda request: request["messages"][0]["content"]
    run = testing.run("team_brief", user=team[0]).run

    for viewer in (team[0], auditor):
        client, page = client_for(viewer), run.get_absolute_url()
        pages = ["/", "/runs/", "/outbox/", page, *(f"{page}?attempt={each.pk}" for each in run.attempts.all())]
        replies = [*map(client.get, pages), api_for(viewer).get(f"/runs/{run.public_id}")]
        assert {reply.status_code for reply in replies} == {200}
        assert not re.search("Secret of (requester|outsider)|Secretville|臺北", "".join(r.text for r in replies))
    assert "Secret of requester" in client_for(team[1]).get("/outbox/").text


def test_only_an_admin_may_start_it(approver):
    with pytest.raises(NotAllowed):
        testing.run("team_brief", user=approver)
