import json
import re
from html import unescape

import pytest
from django.urls import reverse
from django.utils import timezone, translation

from tests.support.approvals import LETTER
from workflows.models import Run

JSON = "application/json"


@pytest.mark.parametrize(
    ("method", "route", "body", "status", "words"),
    [
        ("GET", "/nowhere", "", 404, "nothing at this address"),
        ("GET", "/runs/unknown", "", 404, "nothing at this address"),
        ("DELETE", "/runs", "", 405, "only these methods"),
        ("GET", "/runs?limit=0", "", 422, "limit: This must be at least 1."),
        ("GET", f"/runs?offset={10**30}", "", 422, "offset: This must be at most"),
        ("GET", "/runs?status=lost", "", 422, "status: This must be one of"),
        ("POST", "/runs", "{}", 422, "workflow: This is required."),
        ("POST", "/runs", '{"workflow": 1}', 422, "workflow: This must be text."),
        ("POST", "/runs", '{"workflow": ', 422, "not valid JSON"),
        ("POST", "/runs", "[]", 422, "must be a JSON object"),
        ("POST", "/runs", '{"workflow": "daily_brief", "input": {"n": NaN}}', 422, "not valid JSON"),
        ("POST", "/runs", r'{"workflow": "\ud800"}', 422, "not valid JSON"),
        pytest.param("POST", "/runs", "[" * 100_000, 422, "more than 100 levels", id="nested"),
        pytest.param("POST", "/actions", '{"evidence":' + "[" * 900 + "]" * 900 + "}", 422, "100 levels", id="deep"),
        pytest.param("POST", "/runs", " " * 3_000_000, 413, "too large", id="huge"),
    ],
)
def test_every_failure_is_json_with_a_sentence(requester, api_for, method, route, body, status, words):
    response = api_for(requester).client.generic(method, f"/api/v1{route}", body, JSON)

    assert (response.status_code, response["Content-Type"].split(";")[0]) == (status, JSON)
    assert words in response.json()["detail"]


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic YTpi", "Bearer caf\xe9"])
def test_neither_a_bad_token_nor_a_login_cookie_opens_the_api(admin, client_for, header):
    response = client_for(admin).get("/api/v1/runs", headers={"Authorization": header})

    assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")
    assert "token" in response.json()["detail"]


def test_a_crash_is_json_too_and_gives_nothing_away(requester, api_for, monkeypatch):
    monkeypatch.setattr(Run.objects, "filter", lambda *arguments: 1 / 0)
    api = api_for(requester)
    api.client.raise_request_exception = False

    response = api.get("/runs")

    assert response.status_code == 500
    assert "could not finish" in response.json()["detail"]


def test_a_refusal_is_in_the_language_of_the_tokens_user_and_only_for_that_request(requester, api_for):
    requester.language, requester.time_zone = "zh-hant", "Asia/Taipei"
    requester.save()

    response = api_for(requester).post("/runs", {"input": {}})

    with translation.override("zh-hant"):
        assert response.json()["errors"] == [{"field": "workflow", "message": translation.gettext("This is required.")}]
    assert response["Content-Language"] == "zh-hant"
    assert (translation.get_language(), timezone.get_current_timezone_name()) == ("en", "UTC")


def test_an_agents_token_proposes_and_never_approves_even_when_its_user_could(approver, api_for, propose):
    agent, theirs = api_for(approver, scopes=["read", "propose"]), propose()

    assert agent.post("/actions", {"kind": "task", "payload": {"title": "Call"}}).json()["status"] == "pending_approval"
    assert agent.post(f"/actions/{theirs.public_id}/approve", {"version": 1}).status_code == 403
    assert api_for(approver).post(f"/actions/{theirs.public_id}/approve", {"version": 1}).status_code == 200


def test_the_reference_lists_every_route_and_loads_nothing_from_elsewhere(db, client):
    schema, page = client.get("/api/v1/openapi.json").json(), client.get("/api/v1/docs").text

    assert {"/api/v1/runs", "/api/v1/actions/{action_id}/approve"} <= set(schema["paths"])
    assert all(f"<code>{path.removeprefix('/api/v1')}</code>" in page for path in schema["paths"])
    assert 'src="http' not in page
    assert 'href="http' not in page


def test_the_reference_can_be_followed_to_a_proposal(client, requester, api_for, no_workers):
    page = unescape(client.get("/api/v1/docs").text)
    example = json.loads(re.search(r"-d '(.*?)'", page)[1])
    assert api_for(requester, scopes=["propose"]).post("/actions", example).json()["status"] == "pending_approval"
    assert all(f"<code>{name}</code>" in page for name in ("task", "assignee", "webhook", "endpoint", "decide"))
    described = client.get("/api/v1/openapi.json").json()
    assert described["paths"]["/api/v1/actions"]["post"]["x-scope"] == "propose"
    assert "subject" in described["components"]["schemas"]["kind.email"]["required"]


def test_evidence_that_is_just_shallow_enough_is_kept_and_shown(api_for, client_for, requester, approver):
    result = json.loads("[" * 97 + "]" * 97)
    body = {"kind": "email", "payload": LETTER, "evidence": [{"tool": "crm", "result": result}]}
    made = api_for(requester).post("/actions", body)
    assert made.status_code == 200
    assert client_for(approver).get(reverse("action", args=[made.json()["id"]])).status_code == 200
