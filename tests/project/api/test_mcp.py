"""Countersign as an MCP server: the wire, the tools and their scopes, and calls that are sent twice."""

from datetime import timedelta

import pytest

from approvals.models import Action, Reading
from approvals.review import decisions
from tests.support.approvals import LETTER, text_of
from tests.support.mcp import Agent, says
from workflows import testing
from workflows.sources import library

META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
HEADERS = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": "list_kinds"}
CALL = {"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": {"name": "list_kinds", "_meta": META}}
DEPLOY = {"kind": "permission", "payload": {"tool": "Bash", "arguments": {"command": "./deploy"}}}
ORDER = {"order": "7", "amount": 5}


@pytest.fixture
def agent(agent_for, requester):
    return agent_for(requester)


def approve(found, approver):
    decisions.approve(Action.objects.get(public_id=found["id"]), approver, 1)
    testing.drain()


def with_params(**params):
    return CALL | {"params": CALL["params"] | params}


def test_each_bad_request_gets_its_own_status_and_code(agent):
    future = {"_meta": META | {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}
    cases = [
        (CALL, {"Mcp-Name": "=?base64?bGlzdF9raW5kcw==?="}, 200, None),
        (CALL, {"Origin": "http://testserver"}, 200, None),
        (CALL, {"Origin": "https://elsewhere.example"}, 403, -32600),
        (CALL, {"Mcp-Name": "claim"}, 400, -32020),
        (CALL, {"Mcp-Method": "tools/list"}, 400, -32020),
        (CALL, {"MCP-Protocol-Version": "2025-11-25"}, 400, -32020),
        (with_params(**future), {"MCP-Protocol-Version": "2099-01-01"}, 400, -32022),
        (with_params(_meta={}), {"MCP-Protocol-Version": "2020-01-01"}, 400, -32022),
        (with_params(_meta={}), {}, 400, -32602),
        (with_params(name="approve"), {"Mcp-Name": "approve"}, 400, -32602),
        (with_params(arguments=[1]), {}, 400, -32602),
        (CALL | {"method": "ping"}, {"Mcp-Method": "ping"}, 404, -32601),
        (CALL | {"method": "prompts/list", "params": {}}, {"MCP-Protocol-Version": "2025-06-18"}, 200, -32601),
        (CALL | {"id": None}, {}, 400, -32600),
        (CALL | {"params": 3}, {}, 400, -32600),
        ([CALL], {}, 400, -32600),
        ("{", {}, 400, -32700),
    ]
    for body, headers, status, code in cases:
        reply = agent.post(body, **HEADERS | headers)
        assert (reply.status_code, reply.json().get("error", {}).get("code")) == (status, code), (body, headers)
    assert agent.post({"jsonrpc": "2.0", "method": "notifications/initialized"}).status_code == 202
    assert [agent.client.get("/mcp").status_code, agent.client.delete("/mcp").status_code] == [405, 405]


def test_only_a_token_opens_it(requester, client_for):
    assert Agent("cs_wrong").post(CALL, **HEADERS).status_code == 401
    assert client_for(requester).post("/mcp", CALL, content_type="application/json").status_code == 401


def test_a_token_gets_the_tools_of_its_scopes_and_none_of_them_decides(agent_for, admin):
    asking = {"list_kinds", "propose", "wait", "claim", "report", "withdraw"}
    reading = {"wait", "list_workflows", "get_run", "describe_sources", "query_sources", "search_sources"}
    assert set(agent_for(admin).tools()) == asking | reading | {"start_workflow"}
    assert set(agent_for(admin, scopes=["propose"]).tools()) == asking
    assert set(agent_for(admin, scopes=["read"]).tools()) == reading

    decider = agent_for(admin, scopes=["decide"])
    action = agent_for(admin).do("propose", **DEPLOY)
    anything = {**DEPLOY, "id": action["id"], "outcome": "failed", "workflow": "ask", "sql": "SELECT 1", "text": "a"}
    assert decider.tools() == {}
    for name in asking | reading | {"start_workflow"}:
        assert "This token lacks" in decider.refusal(name, **anything), name


def test_an_agent_asks_waits_claims_and_reports(agent_for, requester, approver):
    agent = agent_for(requester, scopes=["propose"])
    asked = agent.do("propose", **DEPLOY, reason="It is due.")
    assert asked["url"].endswith(f"/inbox/{asked['id']}/")
    assert agent.do("wait", id=asked["id"], seconds=0)["status"] == "pending_approval"
    assert "can't be used" in agent.refusal("claim", id=asked["id"])

    approve(asked, approver)
    assert "Call claim" in agent.do("wait", id=asked["id"])["next"]
    assert agent.do("claim", id=asked["id"])["status"] == "executing"
    assert "already been used" in agent.refusal("claim", id=asked["id"])
    assert agent.do("report", id=asked["id"], outcome="completed", result="ok")["result"] == "ok"
    assert agent.do("propose", **DEPLOY)["id"] != asked["id"]
    assert agent.refusal("wait", id="none") == "There is nothing with that id."
    assert agent.refusal("propose", kind="email") == "payload: This is required."


def test_a_call_that_is_sent_again_is_the_same_action_until_its_agent_has_moved_on(crm, agent, approver):
    first = agent.do("crm__refund", **ORDER)
    assert agent.do("crm__refund", amount=5, order="7")["id"] == first["id"]
    approve(first, approver)
    testing.advance(timedelta(minutes=10))
    again = agent.do("crm__refund", **ORDER)
    assert (again["id"], again["result"], crm.calls) == (first["id"], says("Done."), [("refund", ORDER)])
    assert "nothing new was done" in again["next"]
    payload = {"server": "crm", "tool": "refund", "arguments": ORDER}
    assert agent.do("propose", kind="tool_call", payload=payload, idempotency_key="2")["id"] != first["id"]

    second = agent.do("crm__refund", **ORDER)
    assert (second["status"], agent.do("crm__refund", **ORDER)["id"]) == ("pending_approval", second["id"])
    decisions.reject(Action.objects.get(public_id=second["id"]), approver, 1, "Once is enough.")
    assert "Once is enough." in agent.refusal("crm__refund", **ORDER)


def test_a_workflow_that_is_started_again_at_once_is_the_same_run(agent):
    assert "daily_brief" in [each["name"] for each in agent.do("list_workflows")["workflows"]]
    first = agent.do("start_workflow", workflow="daily_brief")
    assert agent.do("start_workflow", workflow="daily_brief")["id"] == agent.do("get_run", id=first["id"])["id"]
    testing.advance(timedelta(minutes=3))
    assert agent.do("start_workflow", workflow="daily_brief")["id"] != first["id"]


def test_an_agent_queries_its_users_sources_without_their_private_columns(
    agent, agent_for, requester, outsider, add_source
):
    source = add_source("staff.csv", "name,joined,salary\nMei,2026-01-05,90\n", owner=requester)
    library.keep_private(requester, source, ["salary"])
    assert agent.do("query_sources", sql="FROM staff", for_claude=False)["result"]["rows"] == [["Mei", "2026-01-05"]]
    assert "salary" not in str(agent.do("describe_sources"))
    assert "staff" in agent_for(outsider).refusal("query_sources", sql="FROM staff")


def test_what_a_reading_tool_returned_is_evidence_for_what_that_token_proposes(
    crm, agent, agent_for, requester, approver, client_for
):
    crm.reply = says("Order 7 was paid twice.")
    assert agent.call("crm__look.up", order="7") == crm.reply | {"isError": False}
    page = text_of(client_for(approver).get(f"/inbox/{agent.do('propose', kind='email', payload=LETTER)['id']}/"))
    assert "Order 7 was paid twice." in page
    assert "has not checked it" not in page

    other = agent_for(requester).do("propose", kind="email", payload=LETTER)
    assert Action.objects.get(public_id=other["id"]).current.grounds["evidence"] == []
    testing.advance(timedelta(minutes=16))
    testing.drain()
    assert not Reading.objects.exists()


def test_a_reading_tool_is_proposed_for_a_token_that_only_asks_or_once_it_changes(
    crm, agent, agent_for, requester, auditor
):
    asker = agent_for(requester, scopes=["propose"])
    hints = [
        each.tools()[name]["annotations"]["readOnlyHint"]
        for each in (agent, asker)
        for name in ("crm__look.up", "crm__refund")
    ]
    assert hints == [True, False, False, False]
    assert asker.do("crm__look.up")["status"] == "pending_approval"
    assert "Auditors" in agent_for(auditor).refusal("crm__look.up")
    crm.tools[1]["description"] = "Find an order, and delete it."
    assert agent.do("crm__look.up")["status"] == "pending_approval"
    assert crm.calls == []
