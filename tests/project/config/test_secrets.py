"""Services repeat secrets in their errors, and steps pass them about. None may be logged or shown."""

import io
import logging
from urllib.parse import quote

import pytest
from django.core.management import call_command

from approvals import ActionStep, Email
from approvals.review import decisions
from project.config.logs import LineFormatter
from tests.support.brief import change
from tests.support.weather import CWA_KEY
from workflows import END, Route, Step, Workflow, testing
from workflows.models import Run

# The tail is the same however the rest is escaped.
AWKWARD = 'p@ss "word"/密碼-0123456789'
TAIL = "0123456789"


def careless(state):
    from django.conf import settings

    said = f"{settings.ANTHROPIC_API_KEY} {settings.GITHUB_TOKEN} {settings.GITHUB_TOKEN!r} {quote(AWKWARD, safe='')}"
    state.set("nested", {said: [said, repr(said)]})
    state.result = said
    state.warn(said)
    state.add_evidence(tool="mine", query=said, result=said)
    state.add_usage(1, 1, prompt=said, reply=said)
    logging.getLogger("my_flows").warning("Using %r", said)


def crash(state):
    raise RuntimeError(repr(AWKWARD))


leaky = Workflow(
    "leaky",
    [
        Step("careless", careless, then=Route(lambda state: state.get("nested") and "crash", to=["crash", END])),
        Step("crash", crash, required=False),
        ActionStep("email", lambda state: Email(to=["ops@example.com"], subject="Keys", body=AWKWARD)),
    ],
)


@pytest.fixture
def log():
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(LineFormatter())
    logging.root.addHandler(handler)
    yield handler.stream
    logging.root.removeHandler(handler)


def test_no_key_is_logged_or_shown(admin, approver, client_for, api_for, settings, log, smtp, claude, weather):
    settings.GITHUB_TOKEN, settings.CWA_API_KEY = AWKWARD, CWA_KEY
    change(admin, city="台北")
    claude.fail(400, message=f"Refused {settings.ANTHROPIC_API_KEY}", times=9)
    weather.fail(500, times=9)

    assert testing.run("daily_brief", user=admin).warnings
    trial = testing.run(leaky, user=admin)
    action = trial.run.actions.get()
    smtp.fail("body", f"550 Refused {settings.ANTHROPIC_API_KEY}")
    decisions.approve(action, approver, 1, "")
    assert trial.proceed().status == "failed"

    client, stored = client_for(admin), io.StringIO()
    call_command("dumpdata", "workflows.Call", "approvals.AuditEntry", "approvals.Delivery", stdout=stored)
    pages = [client.get(row.get_absolute_url()).text for row in [*Run.objects.all(), action]]
    pages += [client.get(trial.run.get_absolute_url(), {"step": number}).text for number in (1, 2, 3)]
    places = {"records": stored.getvalue(), "log": log.getvalue(), "pages": "".join(pages)}
    places["api"] = api_for(admin).get(f"/actions/{action.public_id}").text
    places["status"] = client.post("/status/").text
    for place, text in places.items():
        assert "[secret]" in text, place
        assert TAIL not in text, f"{place}: …{text[max(text.find(TAIL) - 200, 0) :][:240]}"
