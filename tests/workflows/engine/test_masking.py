"""Secrets are masked where values are shown, never in what steps compute with, and never so as to confirm a guess."""

import io
import json

import pytest
from django.core.management import call_command

from approvals import ActionStep, Email, testing
from tests.support.claude import saying
from tests.workflows.agents.replies import calling, results
from workflows import AgentStep, QuestionStep, Route, Step, Workflow, query
from workflows.definitions import registry
from workflows.testing import run
from workflows.todos.models import Todo
from workflows.todos.todo_list import checked

PASSWORD, NUMBER = "acme-production", 123456789012


@pytest.fixture(autouse=True)
def secrets(settings, db):
    settings.REDIS_URL = f"redis://:{PASSWORD}@cache.test"
    settings.CWA_BASE_URL = f"https://me:{NUMBER}@weather.test"


@pytest.fixture
def everywhere(requester, client_for, api_for):
    def shown(trial):
        client, url = client_for(requester), trial.run.get_absolute_url()
        pages = [client.get(url, {"step": step + 1}).text for step in range(trial.run.attempts.count())]
        return "".join([*pages, api_for(requester).get(f"/runs/{trial.run.public_id}").text])

    return shown


def leak(state):
    state.set("values", {"path": f"s3://{PASSWORD}/x", "account": NUMBER})
    state.add_evidence(tool="mine", query=PASSWORD, result=PASSWORD)
    state.add_usage(1, 1, prompt=PASSWORD, reply=PASSWORD)
    state.warn(f"Reading {PASSWORD}")


def crash(state):
    raise ConnectionError(f"{'x' * 1970}{PASSWORD}")


def pass_on(state):
    state.result = state.get("values")


leaky = Workflow(
    "leaky",
    [
        Step("leak", leak, then=Route(lambda state: state.get("values") and "crash", to=["crash"])),
        Step("crash", crash, required=False),
        Step("pass_on", pass_on),
    ],
)


def test_steps_get_a_value_whole_and_people_see_it_masked(requester, everywhere, api_for):
    trial = run(leaky, user=requester)
    assert trial.result == {"path": f"s3://{PASSWORD}/x", "account": NUMBER}

    shown = everywhere(trial)
    assert "acme-" not in shown
    assert str(NUMBER) not in shown
    result = api_for(requester).get(f"/runs/{trial.run.public_id}").json()["result"]
    assert result == {"path": "s3://[secret]/x", "account": "[secret]"}


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("as_json", [False, True])
def test_the_command_masks_what_it_prints(as_json):
    registry.add(leaky, replace=True)
    call_command("run_workflow", "leaky", json=as_json, stdout=(out := io.StringIO()), stderr=(err := io.StringIO()))

    assert "s3://[secret]/x" in out.getvalue()
    assert "acme-" not in out.getvalue() + err.getvalue()


def test_a_question_is_masked(requester, everywhere, client_for):
    trial = run(Workflow("w", [QuestionStep("q", f"Empty {PASSWORD}?")]), user=requester)

    for shown in (everywhere(trial), client_for(requester).get("/").text):
        assert "Empty [secret]?" in shown
        assert PASSWORD not in shown


def repeat(guess):
    def step(state):
        state.result = said = str(guess(state)).lower()
        state.warn(f"https://me:{said}@host")
        raise ValueError(said)

    return Step("repeat", step)


@pytest.mark.parametrize("guess", [PASSWORD, PASSWORD.upper(), str(NUMBER)])
@pytest.mark.parametrize("way", ["input", "answer", "edit", "source"])
def test_a_right_guess_is_shown_like_any_other(requester, everywhere, add_source, guess, way):
    if way == "input":
        trial = run(Workflow("w", [repeat(lambda state: state.input["guess"])]), {"guess": guess}, user=requester)
    elif way == "answer":
        workflow = Workflow("w", [QuestionStep("q", "?"), repeat(lambda state: state.get("q"))])
        trial = run(workflow, user=requester, answers={"q": guess})
    elif way == "edit":
        mail = ActionStep("mail", lambda state: Email(to=["ops@partner.test"], subject="Hello", body="Hello"))
        workflow = Workflow("w", [mail, repeat(lambda state: state.action("mail").payload.body)])
        trial = testing.run(workflow, user=requester, decisions={"mail": testing.approve(body=guess)})
    else:
        add_source("guesses.csv", f"id,guess\n1,x{guess}\n")
        read = Step("read", lambda state: state.set("rows", query(state, "FROM guesses").result["rows"]))
        trial = run(Workflow("w", [read, repeat(lambda state: state.get("rows"))]), user=requester)

    assert guess.lower() in trial.error
    assert "[secret]" not in everywhere(trial)


def test_the_shipped_workflows_confirm_no_guess(requester, everywhere, api_for):
    checked(Todo(owner=requester, title=f"x://me:{PASSWORD}@host")).save()
    trial = run("daily_brief", user=requester)

    assert PASSWORD in trial.result
    assert "[secret]" not in everywhere(trial)
    assert api_for(requester).post("/runs", {"workflow": "daily_brief", "reference": PASSWORD}).status_code == 200


def test_claude_is_sent_data_whole_but_no_key_and_no_password_in_a_url(claude, settings):
    def look():
        """Look."""
        return [f"s3://{PASSWORD}/x", settings.REDIS_URL, settings.COUNTERSIGN_SIGNING_KEY]

    claude.script.extend([calling(look={}), saying("Done: nothing.")])
    run(Workflow("w", [AgentStep("work", "Go.", [look])]))

    sent = json.loads(results(claude, 1)[0]["content"])
    assert sent == [f"s3://{PASSWORD}/x", "redis://:[secret]@cache.test", "[secret]"]
