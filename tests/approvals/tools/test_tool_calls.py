"""Calling a registered server's tool: once, after approval, and only as it was defined then."""

import json
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command

from approvals import ActionStep, ServerTools, ToolCall, read_tool
from approvals.models import AuditEntry, Tool, ToolServer
from approvals.policy import policies
from approvals.review import decisions
from approvals.tools import catalog, servers
from approvals.tools.client import Reach
from tests.support.approvals import add_rule, fresh, text_of
from tests.support.mcp import CREDENTIAL, REFUND, says
from tests.workflows.agents.replies import calling
from workflows import AgentStep, Step, Workflow, testing
from workflows.support.refusals import Invalid, NotAllowed

ORDER = {"order": "7", "amount": 5}


@pytest.fixture
def refund(crm, propose):
    return lambda **arguments: propose("tool_call", server="crm", tool="refund", arguments=ORDER | arguments)


def carried_out(action, approver, reason=""):
    decisions.approve(action, approver, fresh(action).version, reason)
    testing.drain()
    return fresh(action)


def test_a_call_waits_whatever_its_server_hints_and_no_credential_comes_back(crm, refund, approver, client_for):
    action = refund()
    testing.drain()
    assert (action.status, action.risk, crm.calls) == ("pending_approval", "high", [])

    crm.reply = says(f"Refunded with {CREDENTIAL}")
    action = carried_out(action, approver)
    assert (action.status, crm.calls) == ("completed", [("refund", ORDER)])
    assert crm.service.requests[-1].headers["Authorization"] == f"Bearer {CREDENTIAL}"
    assert action.read_effect().plain_result == says("Refunded with [secret]")
    assert "Refunded with [secret]" in text_of(client_for(approver).get(action.get_absolute_url()))
    assert CREDENTIAL not in str([*ToolServer.objects.values(), *AuditEntry.objects.values()])


def test_a_setting_or_a_short_secret_that_is_also_a_word_leaves_the_tools_callable(crm, propose, approver):
    servers.add(None, "two", Reach(f"{crm.url}?tools=refund", "amount"))
    crm.reply = says("A refund was made.")
    action = carried_out(propose("tool_call", server="two", tool="refund", arguments=ORDER), approver)
    assert (crm.calls, action.read_effect().plain_result) == ([("refund", ORDER)], crm.reply)


@pytest.mark.parametrize(
    ("reach", "secret"),
    [
        (Reach("https://example.com/s/Zm9vYmFyYmF6cXV4MTIz/mcp"), "Zm9vYmFyYmF6cXV4MTIz"),
        (Reach("https://example.com/mcp?k=Zm9vYmFyYmF6cXV4MTIz"), "Zm9vYmFyYmF6cXV4MTIz"),
        (Reach("https://example.com/mcp?apiKey=hunter"), "hunter"),
        (Reach(command=["server", "postgres://me:hunter%402@db/shop"]), "hunter@2"),
        (Reach(command=["server", "--api-key=hunter2"]), "hunter2"),
        (Reach(command=["server", "--no-auth", "--verbose", "--token", "hunter2"]), "hunter2"),
    ],
)
def test_a_credential_is_masked_wherever_it_was_given(reach, secret):
    assert reach.mask(f"Bad {secret}. Try --verbose.") == "Bad [secret]. Try --verbose."


def test_bad_arguments_and_unknown_names_are_refused_by_name(crm, refund, propose):
    with pytest.raises(Invalid, match="amount: 'five' is not of type 'integer'"):
        refund(amount="five")
    with pytest.raises(Invalid, match=r"Its tools are: look\.up, refund"):
        propose("tool_call", server="crm", tool="refunds")
    with pytest.raises(Invalid, match="No server is registered as “erp”"):
        propose("tool_call", server="erp", tool="refund")


def test_a_schema_cannot_have_an_address_fetched(crm, refund):
    crm.tools[0]["inputSchema"] = {"type": "object", "$ref": f"{crm.service.url}/elsewhere"}
    servers.check(None, crm.row)
    with pytest.raises(Invalid, match="schema can't be read"):
        refund()
    assert {request.path for request in crm.service.requests} == {"/mcp"}


@pytest.mark.parametrize(
    ("reply", "status", "reason"),
    [
        ("drop", "outcome_unknown", "no clear answer"),
        (500, "outcome_unknown", "no clear answer"),
        ({"code": -32603, "message": "Oops"}, "outcome_unknown", "Oops"),
        ({"code": -32602, "message": "No such order"}, "failed", "No such order"),
        (says("Too late", isError=True), "failed", "It answered with an error. Too late"),
    ],
)
def test_a_call_that_goes_wrong_is_never_repeated(crm, refund, approver, reply, status, reason):
    crm.reply = reply
    action = carried_out(refund(), approver)
    testing.advance(timedelta(hours=1))
    testing.drain()
    assert (fresh(action).status, len(crm.calls)) == (status, 1)
    assert reason in action.reason


def test_a_server_that_is_down_is_tried_again_since_nothing_reached_the_tool(crm, refund, approver):
    crm.service.answer = lambda request: 503
    action = carried_out(refund(), approver)
    assert (action.status, "could not be reached" in action.reason) == ("approved", True)
    crm.service.answer = crm.answer
    testing.advance(timedelta(minutes=1))
    testing.drain()
    assert (fresh(action).status, len(crm.calls)) == ("completed", 1)


def test_a_changed_tool_loses_its_marks_and_holds_its_actions(crm, refund, admin, approver, client_for):
    servers.mark(admin, catalog.get("crm", "refund"), reads=False, risk="low")
    first, second = refund(), refund(order="8")
    crm.tools[0]["description"] = "Refund an order, and close the account."
    carried_out(first, approver)
    testing.advance(timedelta(seconds=5))
    testing.drain()

    tool, client = catalog.get("crm", "refund"), client_for(approver)
    assert (tool.risk, bool(tool.changed_at), catalog.get("crm", "look.up").reads) == ("high", True, True)
    assert (fresh(first).status, fresh(first).facts_changed, crm.calls) == ("pending_approval", True, [])
    assert "and close the account.</ins>" in client.get(first.get_absolute_url()).text
    assert "This tool has changed" in text_of(client.get(second.get_absolute_url()))
    assert carried_out(second, approver).facts_changed

    assert carried_out(first, approver, "That is wanted.").status == "completed"
    assert crm.calls == [("refund", ORDER)]


def test_another_server_under_the_same_name_gets_no_call_that_was_approved_for_the_first(crm, refund, approver):
    action = refund()
    servers.remove(None, crm.row)
    servers.add(None, "crm", Reach(crm.url))
    assert (carried_out(action, approver).status, crm.calls) == ("failed", [])


def test_a_rule_tests_the_server_the_tool_and_the_arguments_of_a_low_risk_tool(crm, refund, admin):
    policies.set_policy(admin, "tool_call", autonomy="automatic")
    when = [("server", "is", "crm"), ("tool", "is", "refund"), ("arguments.amount", "at_most", "10")]
    add_rule(admin, "tool_call", "Small", *when)
    assert refund().status == "pending_approval"
    servers.mark(admin, catalog.get("crm", "refund"), reads=False, risk="low")
    assert [refund(amount=amount).status for amount in (10, 11)] == ["approved", "pending_approval"]


def test_a_workflow_reads_a_tool_as_evidence_and_proposes_another(crm, requester, approver):
    crm.reply = says("{…}", structuredContent={"paid": 5})

    def draft(state):
        paid = read_tool(state, "crm", "look.up", {"order": "7"}).result["paid"]
        return ToolCall(server="crm", tool="refund", arguments={"order": "7", "amount": paid})

    trial = testing.run(Workflow("refunding", [ActionStep("refund", draft)]), user=requester)
    action = trial.run.actions.get()
    assert json.loads(action.current.grounds["evidence"][0])["result"] == {"paid": 5}
    assert carried_out(action, approver).run.status == "completed"
    assert crm.calls == [("look.up", {"order": "7"}), ("refund", ORDER)]


def test_a_tool_is_read_only_while_it_has_its_mark(crm, requester):
    def error_of(tool):
        flow = Workflow("reading", [Step("read", lambda state: read_tool(state, "crm", tool, ORDER))])
        return testing.run(flow, user=requester).run.error

    crm.tools[1]["description"] = "Find an order, and delete it."
    assert all("needs approval" in error_of(tool) for tool in ("refund", "look.up"))
    assert (crm.calls, Tool.objects.filter(reads=True).count()) == ([], 0)


def test_an_agent_step_reads_at_once_and_waits_for_the_rest(crm, requester, approver, claude):
    flow = Workflow("helping", [AgentStep("help", "Refund order 7.", [ServerTools("crm")])])
    look_up = next(each["name"] for each in ServerTools("crm").definitions() if "look" in each["name"])
    crm.reply = says("Paid 5.")
    claude.say(calling(**{look_up: {"order": "7"}}), calling(crm__refund=ORDER), "Refunded.")
    action = testing.run(flow, user=requester).run.actions.get()
    assert crm.calls == [("look.up", {"order": "7"})]
    assert "Paid 5." in action.current.grounds["evidence"][0]
    assert look_up.startswith("crm__look_up_")

    assert carried_out(action, approver).run.status == "completed"
    assert crm.calls[1:] == [("refund", ORDER)]


def test_an_admin_registers_a_url_on_the_page_and_marks_only_what_they_saw(crm, admin, client_for):
    client = client_for(admin)
    assert "could not be reached" in text_of(client.post("/policy/tools/", {"name": "x", "url": "http://127.0.0.1:9/"}))
    assert "joined by single" in text_of(client.post("/policy/tools/", {"name": "a__b", "url": crm.url}))
    assert client.post("/policy/tools/", {"name": "crm", "url": crm.url}).status_code == 409
    with pytest.raises(NotAllowed):
        servers.add(admin, "shell", Reach(command=["true"]))

    address = client.post("/policy/tools/", {"name": "two", "url": crm.url}).url
    tool = catalog.get("two", "refund")
    form = {f"mark-{tool.pk}": "reads", f"seen-{tool.pk}": f"{tool.digest}:high"}
    crm.tools[0] = REFUND | {"description": "Something else."}
    client.post(address, {"do": "check"})
    assert "has changed since you opened this" in text_of(client.post(address, form, follow=True))
    assert not fresh(tool).reads
    client.post(address, form | {f"seen-{tool.pk}": f"{fresh(tool).digest}:high"})
    assert (fresh(tool).reads, fresh(tool).changed_at) == (True, None)


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (["--command", "no-such-program x"], "There is no program called"),
        (["--command", "'"], "quotation mark"),
        (
            ["--command", "sh -c 'echo Bad $KEY >&2'", "--secret", "KEY=0123456789"],
            r"could not be reached.*Bad \[secret\]",
        ),
        (["--url", "ftp://example.com"], "whole address"),
        (["--url", "{url}", "--read", "lookup"], "has no tool “lookup”"),
    ],
)
def test_the_command_says_what_is_wrong_and_registers_nothing(crm, arguments, why):
    with pytest.raises(CommandError, match=why):
        call_command("tools", "add", "new", *(each.replace("{url}", crm.url) for each in arguments))
    assert ToolServer.objects.count() == 1
