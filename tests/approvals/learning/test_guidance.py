"""Guidance reaches a step's prompts only with an admin's signature, and carries nobody's data."""

import json
from io import StringIO

import pytest
from django.core.management import call_command

from approvals import ActionStep
from approvals.learning import flows, guidance
from approvals.models import Action
from approvals.policy import policies
from approvals.review import decisions, intake
from tests.support.approvals import add_rule, fresh, text_of
from tests.support.learning import SHOUT, SIGN_OFF, draft, write
from tests.workflows.agents.replies import calling
from workflows import AgentStep, Step, Workflow, query, testing
from workflows.engine import runs
from workflows.sources import library
from workflows.support.refusals import Conflict, Invalid, NotAllowed

PAGE = "/insight/guidance/?workflow=desk"


def propose(user, text, workflow="desk", step="write"):
    return intake.propose(user, "guidance", {"workflow": workflow, "step": step, "text": text})


def adopt(admin, *arguments, **options):
    decisions.approve(propose(admin, *arguments, **options), admin, 1)
    testing.drain()


def test_only_an_admin_approves_it_and_then_the_timeline_names_its_version(office, admin, approver, client_for):
    policies.set_policy(admin, "guidance", autonomy="automatic")
    add_rule(admin, "guidance", "Any")
    action = propose(office.requester, SIGN_OFF)
    with pytest.raises(NotAllowed, match="Only an admin"):
        decisions.approve(action, approver, 1)
    assert not Action.objects.visible_to(approver).exists()
    assert not Action.objects.waiting_for(approver).exists()
    assert "regards" not in office.ask().current.payload["body"]

    decisions.approve(action, admin, 1)
    testing.drain()
    guided = office.ask()
    assert guided.current.payload["body"].endswith("Kind regards")
    assert "version 1 of the guidance" in text_of(client_for(admin).get(guided.run.get_absolute_url()))
    assert "These have: Write the reply." in text_of(
        client_for(admin).get(propose(admin, SHOUT, step="send").get_absolute_url())
    )
    with pytest.raises(Invalid, match="Its steps are: write, send"):
        propose(admin, SIGN_OFF, step="wrote")


def test_an_admin_approves_their_own_only_where_there_is_no_other(office, admin, django_user_model):
    django_user_model.objects.create_user("second", role="admin")
    with pytest.raises(NotAllowed, match="someone else must approve"):
        adopt(admin, SIGN_OFF)


def test_going_back_twice_goes_further_back_and_a_stale_press_does_nothing(office, admin, approver):
    adopt(admin, SIGN_OFF), adopt(admin, SHOUT)
    with pytest.raises(NotAllowed):
        guidance.go_back(approver, "desk", "write", 2)
    assert guidance.go_back(admin, "desk", "write", 2).text == SIGN_OFF
    with pytest.raises(Conflict):
        guidance.go_back(admin, "desk", "write", 2)
    assert guidance.earlier(guidance.go_back(admin, "desk", "write", 3)) is None
    assert office.ask().current.payload["body"].endswith("today.")


def test_a_conversation_under_way_keeps_its_prompt_and_a_step_may_share_anothers(office, claude, admin):
    def mail():
        """Write."""
        return draft_of_nothing

    draft_of_nothing = guidance.Guidance(workflow="desk", step="write", text="Any action will do.")
    steps = [AgentStep("work", "Go.", [ActionStep("mail", mail)]), Step("again", write, guided_as="work")]
    claude.say(calling(mail={}), "Done.")
    waiting = office.ask(Workflow("agent", steps))
    adopt(admin, SHOUT, "agent", "work")
    decisions.approve(waiting, admin, 1)
    testing.drain()
    claude.say("Done.")
    testing.run(Workflow("agent", steps), {"name": "Mei"}, user=office.requester)
    assert [SHOUT in str(each.get("system")) for each in claude.requests] == [False, False, True, True, True]


@pytest.mark.parametrize(
    ("text", "repeated"),
    [
        ("Copy Alice.Wong@customer.example.", "“Alice.Wong@customer.example”"),
        ("Alice likes it short, as with order 48,001.", "“Alice”, “48,001”"),
        ("回覆陳小姐時要道歉。", "“陳小姐”"),
        ("Open with Hello, and end with “Kind regards”. Use 2 lines. 結尾要道謝。", None),
    ],
)
def test_guidance_that_repeats_a_case_is_flagged_to_whoever_may_see_that_case(
    office, admin, outsider, api_for, text, repeated
):
    office.decided(name="Alice Wong", note="From alice.wong@customer.example. 我是陳小姐")
    office.decided(), office.decided()
    address = f"/actions/{propose(outsider, text).public_id}"
    warnings = api_for(admin).get(address).json()["warnings"]
    assert [each.partition(" from past")[0] for each in warnings] == [f"This repeats {repeated}"] * bool(repeated)
    assert api_for(outsider).get(address).json()["warnings"] == []


def suggest(admin, workflow="desk"):
    run = runs.start(flows.suggest_guidance, admin, {"workflow": workflow, "step": "write"})
    testing.drain()
    return fresh(run)


def test_a_suggestion_is_rehearsed_on_cases_that_claude_did_not_read(office, claude, admin, approver, client_for):
    assert "too few corrections" in suggest(admin).error
    names = [office.decided().run.input["name"] for _each in range(6)]
    claude.requests.clear()
    action = suggest(admin).actions.get()
    read, *rehearsed = claude.prompts

    assert action.current.payload["text"] == SIGN_OFF
    assert [name in read for name in names] == [not any(name in each for each in rehearsed) for name in names]
    assert [sum(name in each for name in names) for each in [read, *rehearsed]] == [3, 1, 1, 1]
    result = json.loads(action.current.grounds["evidence"][0])["result"]
    assert (result["closer"], len(result["guidelines"][0]["cases"]), action.current.grounds["warnings"]) == (3, 3, [])
    page = text_of(client_for(admin).get(action.get_absolute_url()))
    assert [text for text in ("What its run was given", "Wrong recipient") if text in page] == []
    assert client_for(approver).get(action.run.get_absolute_url()).status_code == 403
    assert client_for(approver).post(PAGE, {"do": "suggest"}).status_code == 403


def test_private_runs_and_columns_are_never_read(office, claude, admin, add_source, requester):
    library.keep_private(requester, add_source("pay.csv", "name,salary\nMei,90\n", owner=requester), ["salary"])

    def look(state):
        query(state, "SELECT salary AS n FROM pay", for_claude=False) if state.input.get("pay") else None

    steps = [Step("look", look), Step("write", write), ActionStep("send", draft)]
    office.decided(Workflow("paying", steps, private=True), name="Secret")
    office.decided(Workflow("paying", steps), name="Secret", pay=True)
    for _each in range(4):
        office.decided(Workflow("paying", steps))
    claude.requests.clear()
    assert suggest(admin, "paying").result["cases"] == 2
    assert "Secret" not in str(claude.requests)


def test_it_is_written_by_hand_with_no_key(office, approver, admin, client_for, settings):
    settings.ANTHROPIC_API_KEY = ""
    assert "Suggest guidance" not in text_of(client_for(admin).get(PAGE))
    address = client_for(approver).post(PAGE, {"do": "propose", "text": f"{SIGN_OFF}\r\nBe brief."}).url
    assert f"<ins>{SIGN_OFF}</ins><ins>Be brief.</ins>" in text_of(client_for(admin).get(address))


def test_corrections_are_exported_under_the_rights_of_their_actions(office, admin, outsider, api_for, client_for):
    edited, sent_back, rejected = office.ask(), office.ask(), office.ask()
    first = edited.current.payload
    decisions.edit(edited, office.approver, 1, first | {"subject": "Soon"}, "Vague.")
    decisions.approve(edited, admin, 2)
    decisions.send_back(sent_back, office.approver, 1, "Again.")
    decisions.reject(rejected, office.approver, 1, "不用了。")
    office.decided(edit=None), office.ask()

    call_command("corrections", "export", "desk", stdout=(said := StringIO()))
    lines = list(map(json.loads, said.getvalue().splitlines()))
    assert [(each["outcome"], each["reason"], bool(each["final"])) for each in lines] == [
        ("edited", "Vague.", True),
        ("sent_back", "Again.", False),
        ("rejected", "不用了。", False),
        ("approved", "", True),
    ]
    expected = {"run": edited.run.public_id, "step": "send", "input": edited.run.input, "draft": first}
    assert expected.items() <= lines[0].items()
    address = "/insight/corrections/export/?workflow=desk&step=send"
    assert [client_for(who).get(address).getvalue().decode() for who in (admin, outsider)] == [said.getvalue(), ""]

    api = api_for(office.requester)
    assert api.get(f"/runs/{edited.run.public_id}").json()["input"] == edited.run.input
    versions = api.get(f"/actions/{edited.public_id}").json()["versions"]
    assert versions == [{"version": 1, "payload": first}, {"version": 2, "payload": lines[0]["final"]}]

    page = client_for(admin).get("/insight/corrections/", {"workflow": "desk", "step": "send"})
    [(week, share)], (key, words, _count) = page.context["weeks"], page.context["reasons"][0]
    assert [part["percent"] for part in share.parts] == ["25%"] * 4
    for wanted in ({"reason": key}, {"week": week.isoformat(), "outcome": "rejected"}):
        narrowed = client_for(admin).get("/insight/corrections/", {"workflow": "desk", "step": "send", **wanted})
        assert [(case.action, case.reason) for case in narrowed.context["page"]] == [(rejected, words)]


def test_a_suggestion_gets_no_credit_for_earlier_guidance_or_another_model(office, claude, admin):
    for _each in range(4):
        office.decided()
    adopt(admin, SHOUT)
    assert "too few corrections" in suggest(admin).error

    guidance.go_back(admin, "desk", "write", 1)
    testing.run(flows.suggest_guidance, {"workflow": "desk", "step": "write", "model": "claude-haiku-4-5"}, user=admin)
    assert SIGN_OFF in claude.prompts[-1]
    assert "claude-haiku-4-5" not in [each["model"] for each in claude.requests]


def test_the_shipped_redrafts_share_the_guidance_of_their_drafts():
    assert not {"redraft", "recompose"} & {*guidance.steps_of("ask"), *guidance.steps_of("reply")}
