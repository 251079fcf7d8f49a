"""Who must approve what, and what a change of policy does to actions that are already under way."""

from datetime import timedelta

import pytest

from approvals import ActionStep, Email
from approvals.models import Action, AuditEntry, Rule
from approvals.policy import conditions, switches
from approvals.policy.dry_run import replay
from approvals.policy.policies import find, put_first, remove_policy, remove_rule, set_policy, set_rule
from approvals.proposals.drafts import Draft
from approvals.review import decisions
from project.accounts import people
from tests.support.approvals import ASKED, LETTER, OPS, SENT, actions_of, add_rule, fresh, group_of, refusals, statuses
from workflows import Workflow
from workflows.support import clock
from workflows.support.refusals import Conflict, Invalid, NotAllowed
from workflows.testing import advance, drain, run

AUTOMATIC = ["draft", "validated", *SENT]
MAIL = Workflow("mail", [ActionStep("email", lambda state: Email(**LETTER))])


@pytest.fixture
def by_amount(admin, bank, second_approver):
    """Automatic up to 500, finance above 5,000."""
    finance = group_of("Finance", second_approver)
    set_policy(admin, "payment", autonomy="automatic")
    add_rule(admin, "payment", "Large", ("amount", "above", "5,000"), effect="review", group=finance)
    return add_rule(admin, "payment", "Small", ("amount", "at_most", "500"), daily_cap=2)


def test_amounts_go_to_a_rule_any_reviewer_or_finance(by_amount, pay, bank, approver, second_approver, api_for, admin):
    small, middling, large = pay(500), pay("500.01"), pay(5001)
    with pytest.raises(NotAllowed):
        decisions.approve(large, approver, 1)
    drain()

    assert (statuses(small), statuses(middling), statuses(large)) == (AUTOMATIC, ASKED, ASKED)
    assert refusals(large) == ["Only the group “Finance” can decide on this action."]
    assert list(Action.objects.waiting_for(approver)) == [middling]
    assert list(Action.objects.waiting_for(second_approver)) == [middling, large]
    assert (len(bank.calls), small.decisions.get().rule_name) == (1, "Small")
    assert api_for(admin).get(f"/actions/{small.public_id}").json()["history"][2]["actor"] == "rule:payment/*: Small"


def test_the_daily_cap_hands_over_to_people_for_24_hours(by_amount, pay):
    made = [pay(1), pay(2), pay(3)]
    assert [action.status for action in made] == ["approved", "approved", "pending_approval"]
    assert "has reached its daily cap" in made[2].reason
    advance(timedelta(hours=24, seconds=1))
    assert pay(4).status == "approved"


def test_no_rule_approves_high_risk_or_acts_while_off_or_under_another_autonomy(admin, pay):
    rule = add_rule(admin, "payment", "Anything")
    assert pay(1).status == "pending_approval"
    set_policy(admin, "payment", autonomy="automatic")
    assert (pay(1).status, pay(100_001).status) == ("approved", "pending_approval")
    set_rule(admin, rule, enabled=False)
    assert pay(1).status == "pending_approval"


def test_a_rule_switched_off_before_sending_no_longer_counts(by_amount, admin, pay, bank):
    action = pay(1)
    remove_rule(admin, by_amount)
    drain()
    assert (statuses(action), bank.calls) == (["draft", "validated", "approved", "pending_approval"], [])


def test_an_edit_is_judged_by_its_new_amount_and_never_by_a_rule(by_amount, pay, bank, approver):
    action = pay(600)
    with pytest.raises(NotAllowed, match="Finance"):
        decisions.approve(action, approver, 1, payload={"amount": "6000"})
    assert fresh(action).version == 1
    decisions.edit(action, approver, 1, {"amount": "5"})
    drain()
    assert (statuses(action), bank.calls) == ([*ASKED, "pending_approval"], [])


@pytest.mark.parametrize(
    ("test", "value", "found", "answer"),
    [
        ("at_most", "5,000", "5000.00", True),
        ("below", "5000", 5000, False),
        ("above", "1", "lots", None),
        ("above", "1", None, None),
        ("at_least", "2", ["a", "b"], True),
        ("is", "EUR", "eur", True),
        ("one_of", "a，b", "b", True),
        ("contains", "退款", "申請退款", True),
        ("in_domains", "x.test", ["a@x.test", "b@X.test"], True),
        ("in_domains", "x.test", ["a@sub.x.test"], False),
        ("in_domains", "x.test", [], True),
        ("beyond_domains", "x.test", [], False),
        # A second recipient neither hides the first from a strict rule nor slips it past an automatic one.
        ("is", "ceo@x.test", ["ceo@x.test", "b@x.test"], None),
        ("not_one_of", "ceo@x.test", ["ceo@x.test", "b@x.test"], None),
        ("beyond_domains", "x.test", ["a@x.test", "b@y.test"], None),
    ],
)
def test_doubt_takes_the_stricter_way(test, value, found, answer):
    rows, draft = [{"field": "a.b", "test": test, "value": value}], Draft("any", {"a": {"b": found}})
    assert conditions.all_hold(rows, draft, if_unsure=True) is (answer is not False)
    assert conditions.all_hold(rows, draft, if_unsure=False) is (answer is True)


def test_draft_only_is_never_sent_and_applies_to_its_own_workflow(admin, requester, propose, smtp):
    set_policy(admin, "email", "mail", autonomy="draft_only")
    trial = run(MAIL, user=requester)
    assert (statuses(actions_of(trial)[0]), trial.status) == (["draft", "validated", "draft_only"], "completed")
    assert "was kept as a draft" in trial.warnings[0]
    assert (propose().status, smtp.to(OPS)) == ("pending_approval", [])


def test_a_workflows_own_policy_starts_with_the_strict_rules(by_amount, admin, pay, approver):
    own = set_policy(admin, "payment", "(api)", quorum=2)
    assert [rule.name for rule in own.rules.all()] == ["Large"]
    assert pay(1).status == "pending_approval"
    with pytest.raises(NotAllowed, match="Finance"):
        decisions.approve(pay(9000), approver, 1)


def test_a_quorum_needs_different_people_and_an_edit_starts_it_again(admin, pay, bank, approver, second_approver):
    set_policy(admin, "payment", quorum=2)
    action = decisions.approve(pay(), approver, 1)
    with pytest.raises(Conflict, match="You have already approved this"):
        decisions.approve(action, approver, 1)
    assert (action.version, list(Action.objects.waiting_for(approver))) == (1, [])

    decisions.approve(action, second_approver, 1, payload={"amount": "90"})
    drain()
    assert (bank.calls, list(Action.objects.waiting_for(approver))) == ([], [action])
    decisions.approve(action, approver, 2)
    drain()

    assert statuses(action) == [*ASKED, *["pending_approval"] * 3, *SENT]
    assert bank.calls == [(action.public_id, 90)]


@pytest.mark.parametrize(
    ("policy", "just_me", "who", "allowed"),
    [
        (None, False, "admin", False),
        (None, True, "admin", True),
        (None, True, "requester", False),
        (True, False, "requester", True),
        (False, True, "admin", False),
    ],
)
def test_whether_the_requester_may_approve(request, admin, pay, policy, just_me, who, allowed):
    user = request.getfixturevalue(who)
    set_policy(admin, "payment", requester_may_approve=policy)
    switches.set_just_me(admin, just_me)
    action = pay(by=user)
    assert Action.objects.waiting_for(user).exists() is allowed
    if allowed:
        assert decisions.approve(action, user, 1).decisions.get().self_approved
    else:
        with pytest.raises(NotAllowed):
            decisions.approve(action, user, 1)


def test_an_edit_passes_the_same_checks_and_policy(admin, propose, approver, api_for, smtp):
    set_policy(admin, "email", allowed_domains=["partner.test"])
    action = propose()
    edits = [{**LETTER, "cc": ["spy@evil.test"]}, {"title": "A task"}, {**LETTER, "kind": "task"}, {**LETTER, "to": []}]
    for payload in edits:
        reply = api_for(approver).post(f"/actions/{action.public_id}/approve", {"version": 1, "payload": payload})
        assert reply.status_code == 422
    drain()

    said = [
        "does not allow sending to spy@evil.test",
        "title: There is no such",
        "kind: There is no such",
        "at least one",
    ]
    assert all(part in refusal for part, refusal in zip(said, refusals(action), strict=True))
    assert (statuses(action), action.versions.count(), smtp.to(OPS), smtp.to("spy@evil.test")) == (ASKED, 1, [], [])


def test_a_locked_field_cannot_be_edited(pay, approver):
    with pytest.raises(Invalid, match="“account” is locked"):
        decisions.edit(pay(), approver, 1, {"account": "B-2", "amount": "100"})


def test_a_forbidden_draft_fails_its_run(admin, requester):
    set_policy(admin, "email", allowed_domains=["example.com"])
    trial = run(MAIL, user=requester)
    assert statuses(actions_of(trial)[0]) == ["draft", "failed"]
    assert f"does not allow sending to {OPS}" in trial.error


CHANGES = {
    "deactivated": lambda admin, approver: people.change(admin, approver, is_active=False),
    "demoted": lambda admin, approver: people.change(admin, approver, role="member"),
    "another group": lambda admin, approver: set_policy(admin, "email", group=group_of("Legal")),
    "a higher quorum": lambda admin, approver: set_policy(admin, "email", quorum=2),
    "another domain": lambda admin, approver: set_policy(admin, "email", allowed_domains=["example.com"]),
    "draft only": lambda admin, approver: set_policy(admin, "email", autonomy="draft_only"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_between_approval_and_sending_returns_it_to_the_inbox(admin, propose, approver, smtp, change):
    action = decisions.approve(propose(), approver, 1)
    CHANGES[change](admin, approver)
    drain()
    assert (statuses(action), smtp.to(OPS)) == ([*ASKED, "approved", "pending_approval"], [])
    assert "policy" in fresh(action).reason


def test_a_pause_holds_everything_until_it_is_lifted(admin, pay, bank, approver):
    switches.set_paused(admin, True, "Incident")
    action = decisions.approve(pay(), approver, 1)
    advance(600)
    assert (fresh(action).status, bank.calls) == ("approved", [])
    switches.set_paused(admin, False)
    drain()
    assert (statuses(action), len(bank.calls)) == (ASKED + SENT, 1)


def test_waiting_actions_move_to_the_inboxes_of_a_new_policy(admin, pay, approver, second_approver):
    small, large = pay(1), pay(9000)
    finance = group_of("Finance", second_approver)
    rule = add_rule(admin, "payment", "Large", ("amount", "above", "5000"), effect="review", group=finance)
    advance(5)
    assert list(Action.objects.waiting_for(approver)) == [small]
    remove_policy(admin, rule.policy)
    advance(5)
    assert list(Action.objects.waiting_for(approver)) == [small, large]


def test_the_first_matching_rule_names_the_reviewers(admin, pay, approver):
    add_rule(admin, "payment", "Large", ("amount", "above", "10"), effect="review", quorum=1)
    huge = add_rule(admin, "payment", "Huge", ("amount", "above", "50"), effect="review", quorum=2)
    put_first(admin, huge)
    assert [decisions.approve(pay(n), approver, 1).status for n in (20, 90)] == ["approved", "pending_approval"]


def test_a_replay_counts_what_people_made_of_the_matches(admin, pay, approver):
    decisions.approve(pay(100), approver, 1)
    rejected = decisions.reject(pay(200), approver, 1, "No")
    edited = decisions.approve(pay(300), approver, 1, payload={"amount": "900"})
    decisions.approve(pay(900), approver, 1, payload={"amount": "400"})
    pay(50)

    rows = [{"field": "amount", "test": "at_most", "value": "500"}]
    found = replay(Rule(policy=find("payment"), effect="automatic", conditions=rows, daily_cap=2))

    assert (len(found.cases), len(found.matched), found.over_cap) == (4, 3, 1)
    assert [case.action for case in found.disputed] == [edited, rejected]


def test_each_change_is_audited_with_its_before_and_after(admin, approver, bank):
    policy = set_policy(admin, "payment", quorum=2)
    set_policy(admin, "payment", quorum=2)
    set_policy(admin, "payment", quorum=3, good_for=timedelta(hours=1), reason="Year end")
    remove_rule(admin, set_rule(admin, add_rule(admin, "payment", "Small"), daily_cap=5))
    remove_policy(admin, policy)
    with pytest.raises(NotAllowed):
        set_policy(approver, "payment", autonomy="automatic")

    entries = list(AuditEntry.objects.order_by("number"))
    events = ["policy.added", "policy.changed", "rule.added", "rule.changed", "rule.removed", "policy.removed"]
    assert [(one.actor, one.event) for one in entries] == [
        *(("admin", event) for event in events),
        ("approver", "attempt.refused"),
    ]
    assert (entries[1].subject, entries[1].reason) == ("payment/*", "Year end")
    assert entries[1].detail == {"before": {"quorum": 2, "good_for": 86400}, "after": {"quorum": 3, "good_for": 3600}}
    assert entries[1].at <= clock.now()
