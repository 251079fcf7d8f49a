import pytest
from django.template.loader import render_to_string
from django.urls import reverse

from project.web.followups.plain_text import plain_text
from workflows import Step, Workflow, testing
from workflows.todos.models import Todo

EMAIL = {"to": "ann@example.com， bo@example.com", "subject": "今日簡報", "body": "One\r\nTwo", "once": "abc"}


@pytest.fixture
def brief(requester):
    return testing.run("daily_brief", user=requester).run


def at(page, run):
    return reverse(page, args=[run.public_id])


def approve(api, run):
    testing.drain()
    [action] = api.get(f"/runs/{run.public_id}").json()["actions"]
    assert api.post(f"/actions/{action}/approve", {"version": 1}).status_code == 200
    testing.drain()


def test_email_this_is_a_linked_run_that_sends_once_approved(brief, requester, approver, client_for, api_for, smtp):
    client = client_for(requester)
    assert 'value="Daily brief for' in client.get(at("email_result", brief)).text

    for _double_click in range(2):
        client.post(at("email_result", brief), EMAIL)
    testing.drain()
    linked = brief.linked.get()
    assert (linked.status, linked.warnings, smtp.to("ann@example.com")) == ("waiting", brief.warnings, [])

    approve(api_for(approver), linked)
    [message] = smtp.to("ann@example.com")
    assert (message.recipients, message.text) == (["ann@example.com", "bo@example.com"], "One\nTwo")


def test_a_proposed_task_reaches_its_assignee(brief, requester, outsider, approver, client_for, api_for):
    task = {"title": "Chase the invoice", "assignee": "outsider", "due": "2027-03-04", "priority": "high"}
    client_for(requester).post(at("propose_task", brief), task)

    approve(api_for(approver), brief.linked.get())

    todo = Todo.objects.get()
    assert (todo.owner, todo.title, str(todo.due), todo.priority) == (outsider, task["title"], task["due"], "high")


def test_a_bad_address_is_refused_with_the_words_still_there(brief, requester, client_for):
    reply = client_for(requester).post(at("email_result", brief), {**EMAIL, "to": "ann at example"})

    assert (reply.status_code, brief.linked.count()) == (422, 0)
    assert "not an email address" in reply.text
    assert "今日簡報" in reply.text


def test_only_ones_own_text_result_can_be_passed_on(brief, requester, admin, client_for):
    def offered(run, user):
        drawn = "Email this" in render_to_string("followups/buttons.html", {"run": run, "user": user})
        return drawn, client_for(user).get(at("email_result", run)).status_code

    number = testing.run(Workflow("count", [Step("count", lambda s: setattr(s, "result", 300))]), user=requester).run

    assert offered(brief, requester) == (True, 200)
    assert offered(brief, admin) == (False, 404)
    assert offered(number, requester) == (False, 409)


def test_markdown_becomes_plain_text():
    markdown = "## Day\n\n**Bold** and `code`\n\n1. One\n   - inner\n2. Two\n\n---\n\n| a | b |\n|---|---|\n| 1 | 2 |"

    assert plain_text(markdown).split("\n\n") == ["Day", "Bold and code", "1. One\n  - inner\n2. Two", "a | b\n1 | 2"]
