"""A change of policy, or of an account, reaches the actions that are already open."""

from datetime import timedelta

import pytest

from approvals.models import Action, Rule
from approvals.policy import switches
from approvals.policy.dry_run import replay
from approvals.policy.policies import find, set_policy
from approvals.review import decisions
from project.accounts import people
from tests.support.approvals import ASKED, OPS, SENT, add_rule, fresh, group_of, statuses, text_of
from workflows.notices.models import Notice
from workflows.testing import advance, drain

HOUR = timedelta(hours=1)


def refiled():
    advance(6)


def test_a_replay_judges_by_the_risk_that_each_would_have_today(propose, approver, admin):
    for _ in range(3):
        decisions.approve(propose(), approver, 1)
    decisions.reject(propose(), approver, 1, "Wrong")
    decisions.approve(propose(to=["far@away.test"]), approver, 1)
    rule = Rule(policy=find("email"), effect="automatic")
    assert replay(rule).matched == []

    switches.set_own_domains(admin, ["partner.test"])

    outcome = replay(rule)
    assert (len(outcome.matched), len(outcome.disputed), len(outcome.cases)) == (4, 1, 5)


def test_the_inboxs_marks_follow_our_domains_and_our_people(propose, admin, outsider):
    def marks():
        refiled()
        return fresh(action).risk, fresh(action).goes_outside

    action = propose()
    people.change(admin, outsider, email=OPS)
    assert marks() == ("low", False)
    switches.set_own_domains(admin, ["example.com"])
    assert marks() == ("medium", True)


def test_a_rules_approval_stops_counting_once_the_address_is_outside(propose, admin, smtp):
    switches.set_own_domains(admin, ["partner.test"])
    set_policy(admin, "email", autonomy="automatic")
    add_rule(admin, "email", "Ours")
    action = propose()
    switches.set_own_domains(admin, ["example.com"])
    drain()
    assert (statuses(action)[-2:], smtp.to(OPS)) == (["approved", "pending_approval"], [])


def test_new_times_count_from_when_people_were_asked(pay, admin, approver, second_approver):
    set_policy(admin, "payment", group=group_of("Finance", approver))
    action = pay()
    advance(2 * HOUR)

    set_policy(
        admin, "payment", waits_for=4 * HOUR, fallback_group=group_of("Cover", second_approver), fallback_after=HOUR
    )
    refiled(), advance(1)

    assert list(Action.objects.waiting_for(second_approver)) == [action]
    assert Notice.objects.filter(user=second_approver).count() == 1
    advance(2 * HOUR)
    assert fresh(action).status == "expired"


def test_longer_times_reach_waiting_and_approved_actions(pay, admin, approver):
    switches.set_paused(admin, True)
    waiting, approved = pay(), decisions.approve(pay(), approver, 1)
    set_policy(admin, "payment", waits_for=timedelta(days=30), good_for=timedelta(days=30))
    refiled(), advance(timedelta(days=20))
    assert (fresh(waiting).status, fresh(approved).status) == ("pending_approval", "approved")


@pytest.mark.parametrize(("age", "ends"), [(HOUR, SENT), (25 * HOUR, [])])
def test_lowering_the_approvals_sends_what_has_enough_unless_they_have_lapsed(pay, bank, admin, approver, age, ends):
    set_policy(admin, "payment", quorum=2)
    action = decisions.approve(pay(), approver, 1)
    advance(age)

    set_policy(admin, "payment", quorum=1)
    refiled()

    assert statuses(action) == [*ASKED, "pending_approval", *ends]
    assert Action.objects.waiting_for(approver).exists() is not bool(ends)


def test_a_rule_never_asks_for_fewer_approvals_than_its_policy(propose, admin, approver, second_approver, client_for):
    add_rule(admin, "email", "Outside", ("recipients", "beyond_domains", "example.com"), effect="review", quorum=2)
    set_policy(admin, "email", quorum=3)
    action = propose()
    for user in (approver, second_approver):
        assert decisions.approve(action, user, 1).status == "pending_approval"
    assert text_of(client_for(admin).get("/policy/")).count("3 approvals from") == 2


def test_a_hidden_number_cannot_stop_the_rule_form(admin, client_for):
    form = {"name": "Big", "effect": "review", "daily_cap": "", "quorum": 2, "do": "off"}
    client_for(admin).post("/policy/rules/new/?kind=email", form | {"field": "subject", "test": "is", "value": "x"})
    assert Rule.objects.get().quorum == 2
