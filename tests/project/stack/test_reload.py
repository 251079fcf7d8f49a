"""Editing a workflow while Countersign is up."""

import html
from contextlib import suppress

import httpx2
import pytest

from tests.support.cast import PASSWORD
from tests.support.servers import wait_for

FLOW = """
from workflows import QuestionStep, Step, Workflow

def greet(state):
    from my_words import WORD
    state.result = WORD

flow = Workflow("greeting", [QuestionStep("who", "Who?"), Step("greet", greet, timeout=60)])
"""


def workflows_page(stack):
    client = httpx2.Client(base_url=stack.url, verify=False, timeout=60)
    stack.clients.append(client)
    client.get("/login/")
    form = {"username": "requester", "password": PASSWORD, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
    client.post("/login/", data=form)
    return lambda: html.unescape(client.get("/workflows/").text)


def finish(stack, run):
    stack.wait_for_run(run, "waiting")
    question = next(each for each in stack.get("/questions", "requester")["items"] if each["run"] == run)
    stack.post(f"/questions/{question['id']}/answer", {"answer": "Me"})
    return stack.wait_for_run(run, "completed", "failed")["result"]


@pytest.mark.once
def test_a_broken_edit_is_shown_and_harms_nothing_and_a_good_one_is_picked_up(stack):
    words = stack.folder / "my_words.py"
    words.write_text("WORD = 'hello'")
    stack.write_workflows(FLOW).spawn("up", "--reload", "--port", stack.port)
    page = workflows_page(stack.wait_until_serving())
    before, across = stack.start_run("greeting"), stack.start_run("greeting")

    stack.write_workflows(FLOW + "oops(")
    wait_for(lambda: "SyntaxError" in page(), "the error")
    # Its last step runs in a process that starts while the file is broken.
    assert finish(stack, before) == "hello"

    stack.write_workflows(FLOW)
    words.write_text("WORD = 'howdy'")

    def is_current():
        with suppress(httpx2.TransportError):  # A request may arrive just as the old server leaves.
            return "could not be loaded" not in (text := page()) and "is newer" not in text

    wait_for(is_current, "the new code")
    assert finish(stack, across) == "howdy"
