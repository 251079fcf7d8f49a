"""Tasks, GitHub issues and webhooks, and what a kind of one's own must have."""

import time
from datetime import date

import pytest
import standardwebhooks

from approvals import ActionStep, Kind, Task
from approvals.kinds import github as github_calls
from approvals.policy import endpoints, switches
from approvals.review import decisions
from tests.support.approvals import ASKED, SENT, actions_of, fresh, statuses, text_of
from workflows import DefinitionError, PermanentError, Step, Workflow
from workflows.notices.models import Notice
from workflows.support.refusals import Invalid
from workflows.testing import advance, drain, run
from workflows.todos import todo_list
from workflows.todos.models import Todo

TRIED = [*ASKED, "approved", "executing"]
UNCLEAR = [500, 502, 503, 504, "drop"]


@pytest.fixture
def carry_out(propose, approver):
    def carry_out(kind, **payload):
        action = decisions.approve(propose(kind, **payload), approver, 1)
        drain()
        return fresh(action)

    return carry_out


@pytest.fixture
def then_fail(requester, approver):
    """Carries out the task in a run whose next step fails."""

    def broken(state):
        raise PermanentError("The ledger is closed.")

    def then_fail(task):
        trial = run(Workflow("task", [ActionStep("task", lambda s: task), Step("book", broken)]), user=requester)
        action = decisions.approve(actions_of(trial)[0], approver, 1)
        return trial.proceed(), action

    return then_fail


def test_a_task_is_created_changed_and_deleted(carry_out, requester, outsider):
    made = carry_out("task", title="Call\nthe bank", due="2027-01-05", priority="high", assignee="outsider")
    todo = Todo.objects.get(public_id=made.read_effect().plain_result["id"])
    assert (todo.owner, todo.title, todo.due, todo.priority) == (outsider, "Call the bank", date(2027, 1, 5), "high")

    assert carry_out("task", op="update", target=todo.public_id, status="done").risk == "low"
    assert (fresh(todo).is_done, fresh(todo).title) == (True, "Call the bank")
    deleted = carry_out("task", op="delete", target=todo.public_id)
    assert (statuses(deleted), deleted.risk, Todo.objects.kept().count()) == (ASKED + SENT, "high", 0)


def test_a_task_that_changed_since_it_was_shown_is_left_alone(propose, approver, requester):
    todo = todo_list.add(requester, "Old")
    action = propose("task", op="delete", target=todo.public_id)
    todo_list.change(todo, title="Now important")
    decisions.approve(action, approver, 1)
    drain()
    assert (statuses(action), Todo.objects.kept().count()) == ([*TRIED, "failed"], 1)
    assert "changed or deleted after this was proposed" in fresh(action).reason


@pytest.mark.parametrize("change", [{"op": "update", "title": "New", "status": "done"}, {"op": "delete"}])
def test_a_change_to_a_task_is_reversed_when_its_run_fails(then_fail, requester, change):
    todo = todo_list.add(requester, "Old")
    _trial, action = then_fail(Task(target=todo.public_id, **change))
    assert statuses(action) == [*ASKED, *SENT, "compensating", "compensated"]
    assert [(one.title, one.is_done) for one in Todo.objects.kept()] == [("Old", False)]


@pytest.fixture
def github(http_service, settings):
    """Keeps the issues that it is sent. `losing` drops the reply to a creation that it has carried out."""
    settings.GITHUB_API_URL, settings.GITHUB_TOKEN, settings.GITHUB_REPOSITORY = http_service.url, "t0ken", "acme/ops"
    http_service.issues, http_service.losing = [], False

    def answer(request):
        issues = http_service.issues
        if request.method == "POST":
            issues.insert(0, {**request.json, "number": 7, "html_url": "https://github.test/7"})
            return "drop" if http_service.losing else (201, issues[0], {})
        if request.method == "PATCH":
            return 200
        page = int(request.path.rpartition("page=")[2])
        # Newer ones push it to the second page, and a pull request quotes it.
        newer = [{"body": None}, {**issues[0], "number": 8, "pull_request": {}}] if issues else []
        return 200, [*newer, *issues][(page - 1) * github_calls.PAGE : page * github_calls.PAGE], {}

    http_service.answer = answer
    return http_service


def calls_to(service):
    return [request.method for request in service.requests]


def test_an_issue_is_opened_once(github, carry_out):
    action = carry_out("task", tracker="github", title="Fix it", notes="Soon", due="2027-01-05", assignee="octo")
    [request] = github.requests
    assert (request.path, request.headers["Authorization"]) == ("/repos/acme/ops/issues", "Bearer t0ken")
    body = f"Soon\n\nDue: 2027-01-05\n\n<!-- countersign:{action.public_id} -->"
    assert request.json == {"title": "Fix it", "body": body, "assignees": ["octo"]}
    assert (statuses(action), action.read_effect().plain_result["number"]) == (ASKED + SENT, 7)


def test_an_issue_whose_reply_was_lost_is_found_by_its_marker(github, carry_out, monkeypatch):
    monkeypatch.setattr(github_calls, "PAGE", 2)
    github.losing = True
    action = carry_out("task", tracker="github", title="Fix it")
    assert (statuses(action), calls_to(github)) == ([*TRIED, "outcome_unknown", "completed"], ["POST", "GET", "GET"])
    assert action.read_effect().plain_result["number"] == 7


def test_an_issue_follows_its_repository_to_a_new_name_and_nowhere_else(github, carry_out):
    github.script.append((307, {}, {"location": f"{github.url}/repositories/9/issues"}))
    assert carry_out("task", tracker="github", title="Fix it").status == "completed"
    assert [one.path for one in github.requests] == ["/repos/acme/ops/issues", "/repositories/9/issues"]
    assert {one.headers["X-GitHub-Api-Version"] for one in github.requests} == {"2022-11-28"}

    github.script.append((307, {}, {"location": f"http://localhost:{github.server_port}/issues"}))
    assert (carry_out("task", tracker="github", title="Fix it").status, len(github.requests)) == ("failed", 3)


@pytest.mark.parametrize("status", [502, 503])
def test_an_issue_that_is_not_found_is_not_opened_again(github, carry_out, status):
    github.script.append(status)
    action = carry_out("task", tracker="github", title="Fix it")
    for _ in range(6):
        advance(400)
    assert (statuses(action), calls_to(github)) == ([*TRIED, "outcome_unknown"], ["POST", *["GET"] * 4])


@pytest.mark.parametrize("header", ["retry-after", "x-ratelimit-reset"])
def test_throttling_is_waited_out(github, carry_out, header):
    until = {"retry-after": 120} if header == "retry-after" else {header: time.time() + 120, "x-ratelimit-remaining": 0}
    github.script.append((403, {}, until))
    action = carry_out("task", tracker="github", title="Fix it")
    advance(60)
    assert calls_to(github) == ["POST"]
    advance(61)
    assert (statuses(action), calls_to(github)) == (TRIED + SENT, ["POST", "POST"])


def test_a_plain_403_is_a_refusal(github, carry_out):
    github.script.append((403, {"message": "Resource not accessible"}, {}))
    action = carry_out("task", tracker="github", title="Fix it")
    assert statuses(action) == [*TRIED, "failed"]
    assert "Resource not accessible" in action.reason


def test_an_issue_is_closed_when_its_run_fails_and_a_person_can_try_again(github, then_fail, requester):
    opened = {"number": 7, "html_url": "https://github.test/7"}
    github.script.extend([(201, opened, {}), 404])
    trial, action = then_fail(Task(tracker="github", title="Fix it"))
    assert (statuses(action)[-2:], trial.run.is_over) == (["compensating", "compensation_failed"], False)

    trial.answer(trial.run.waits.get(status="open").data["choices"][0], user=requester)

    assert (statuses(action)[-2:], trial.status) == (["compensating", "compensated"], "failed")
    closing = github.requests[-1]
    assert (closing.path, closing.json["state_reason"]) == ("/repos/acme/ops/issues/7", "not_planned")


@pytest.fixture
def erp(admin, http_service):
    return endpoints.add(admin, "erp", f"{http_service.url}/hook")


def test_a_webhook_is_signed_and_keeps_its_id_when_tried_again(erp, http_service, carry_out):
    http_service.script.append(429)
    action = carry_out("webhook", endpoint="erp", body={"名稱": "茶", "total": 1.5})
    advance(1)
    verified = [standardwebhooks.Webhook(erp.secret).verify(one.body, one.headers) for one in http_service.requests]
    assert (statuses(action), verified) == (TRIED + SENT, [{"名稱": "茶", "total": 1.5}] * 2)
    ids = {request.headers[name] for request in http_service.requests for name in ("webhook-id", "X-Correlation-ID")}
    assert ids == {action.public_id}


@pytest.mark.parametrize(
    ("reply", "status"),
    [(400, "failed"), ((307, {}, {"location": "/x"}), "failed"), *((one, "outcome_unknown") for one in UNCLEAR)],
)
def test_a_webhook_is_not_repeated_unless_it_provably_did_nothing(erp, http_service, carry_out, reply, status):
    http_service.script.append(reply)
    action = carry_out("webhook", endpoint="erp", body={})
    advance(3600)
    assert (statuses(action), len(http_service.requests)) == ([*TRIED, status], 1)


@pytest.fixture
def deduplicating(admin, http_service):
    endpoints.add(admin, "erp", f"{http_service.url}/hook", deduplicates=True)
    return http_service


def test_an_endpoint_that_ignores_duplicates_is_called_until_it_answers(deduplicating, carry_out):
    deduplicating.script.extend([503, "drop", 429])
    action = carry_out("webhook", endpoint="erp", body={})
    for _ in range(4):
        advance(10)
    assert statuses(action) == [*TRIED, *["outcome_unknown", "executing"] * 3, "completed"]
    assert [one.headers["webhook-id"] for one in deduplicating.requests] == [action.public_id] * 4
    assert not Notice.objects.filter(subject__startswith="Outcome unknown").exists()


@pytest.mark.parametrize("later", [503, 400])
def test_repeats_that_never_get_a_yes_end_unknown_and_never_as_unsent(deduplicating, carry_out, approver, later):
    deduplicating.script.append(503)
    deduplicating.answer = lambda request: later
    action = carry_out("webhook", endpoint="erp", body={})
    for _ in range(14):
        advance(600)
    action = fresh(action)
    assert (action.status, len(deduplicating.requests)) == ("outcome_unknown", 12)
    assert "may or may not" in action.reason
    assert Notice.objects.filter(user=approver, subject__startswith="Outcome unknown").count() == 1


def test_a_repeat_passes_the_gate_like_any_other_try(deduplicating, carry_out, admin):
    deduplicating.script.append(503)
    action = carry_out("webhook", endpoint="erp", body={})
    switches.set_paused(admin, True)
    advance(10), advance(600)
    assert (statuses(action), len(deduplicating.requests)) == ([*TRIED, "outcome_unknown"], 1)
    assert [one.outcome for one in action.read_deliveries()] == ["unknown"]


def test_a_task_is_never_given_to_an_auditor_and_reads_as_words(propose, carry_out, auditor, approver, client_for):
    with pytest.raises(Invalid, match="Nobody who can be given a task"):
        propose("task", title="File it", assignee="auditor")
    client = client_for(approver)
    editor = text_of(client.get(f"{propose('task', title='File it').get_absolute_url()}edit/"))
    assert '<option value="approver">' in editor
    assert not [raw for raw in ('value="auditor"', ">Op<", ">Tracker<", "payload-status") if raw in editor]
    done = text_of(client.get(carry_out("task", title="File it").get_absolute_url()))
    assert ("Added to requester's todos." in done, '"id"' in done) == (True, False)


def test_a_webhook_goes_only_where_an_admin_registered_it_when_it_was_shown(
    erp, admin, approver, propose, http_service
):
    endpoints.add(admin, "chat", http_service.url, "slack")
    for name in (http_service.url, "chat"):
        with pytest.raises(Invalid, match="No endpoint is registered"):
            propose("webhook", endpoint=name, body={})

    action = decisions.approve(propose("webhook", endpoint="erp", body={}), approver, 1)
    endpoints.remove(admin, erp)
    endpoints.add(admin, "erp", f"{http_service.url}/elsewhere")
    drain()
    assert (statuses(action), [one.path for one in http_service.requests]) == ([*TRIED, "failed"], [])


@pytest.mark.parametrize(
    ("options", "body", "says"),
    [
        ({}, {"execute": lambda self, sending: None}, "Give the kind a name"),
        ({"name": "odd"}, {}, "needs an execute method"),
        ({"name": "email"}, {"execute": lambda self, sending: None}, "already has a kind named 'email'"),
        ({"name": "odd", "locked": ["ghost"]}, {"execute": lambda self, sending: None}, "locks 'ghost'"),
        ({"name": "odd"}, {"__annotations__": {"risk": str}}, "cannot have a field named 'risk'"),
    ],
)
def test_a_badly_written_kind_says_what_is_wrong(options, body, says):
    with pytest.raises(DefinitionError, match=says):
        type(Kind)("Odd", (Kind,), {"__module__": __name__, "__qualname__": "Odd", **body}, **options)
