"""A stand-in decides for someone who is away, and nobody counts twice or approves their own that way."""

from datetime import timedelta
from itertools import product

import pytest
from django.db import transaction

from approvals.audit.chain import transitions_of
from approvals.models import Action
from approvals.policy.authority import Authority
from approvals.policy.policies import set_policy
from approvals.review import decisions, inbox_index, stranded
from project.accounts import away, people
from tests.support.approvals import fresh, group_of, text_of
from workflows import testing
from workflows.notices.models import Notice
from workflows.support import clock
from workflows.support.refusals import Conflict, Invalid, NotAllowed


def leave(user, stand_in):
    away.set_away(user, user, clock.now().date(), stand_in)


@pytest.fixture
def finance(admin, approver, no_workers):
    return set_policy(admin, "email", group=group_of("Finance", approver), good_for=timedelta(days=5)).group


def test_a_stand_in_decides_for_them_until_the_day_is_over(finance, propose, approver, second_approver, client_for):
    first, later, client = propose(), propose(), client_for(second_approver)
    assert client.get(first.get_absolute_url()).status_code == 403
    client_for(approver).post("/settings/away/", {"last_day": clock.now().date(), "stand_in": "second_approver"})
    type(approver).objects.filter(pk=approver.pk).update(language="zh-hant")
    assert f'value="{clock.now():%F}"' in text_of(client_for(approver).get("/settings/away/"))
    assert "You decide for approver" in text_of(client.get(first.get_absolute_url()))
    decisions.approve(first, second_approver, 1)
    assert "second_approver for approver" in text_of(client.get(f"{first.get_absolute_url()}receipt/"))

    testing.advance(timedelta(days=1))
    testing.drain()
    assert fresh(first).status == "completed"
    with pytest.raises(NotAllowed):
        decisions.approve(later, second_approver, 1)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_person_and_their_stand_in_are_one_approval(finance, propose, admin, approver, second_approver, order):
    set_policy(admin, "email", quorum=2)
    leave(approver, second_approver)
    action, (first, second) = propose(), ([approver, second_approver][each] for each in order)
    decisions.approve(action, first, 1)
    with pytest.raises(Conflict, match="already counts for approver"):
        decisions.approve(action, second, 1)
    assert not Action.objects.waiting_for(second).exists()


def test_standing_in_for_two_is_one_approval_and_is_not_passed_on(
    finance, propose, admin, approver, second_approver, outsider
):
    finance.user_set.add(admin)
    set_policy(admin, "email", quorum=2)
    leave(approver, second_approver), leave(admin, second_approver)
    action = decisions.approve(propose(), second_approver, 1)
    with pytest.raises(Conflict, match="You have already approved"):
        decisions.approve(action, second_approver, 1)
    with pytest.raises(Invalid, match="Only a reviewer"):
        leave(second_approver, outsider)
    outsider.role = "reviewer"
    outsider.save()
    leave(second_approver, outsider)
    with pytest.raises(NotAllowed):
        decisions.approve(action, outsider, 1)


def test_the_inbox_agrees_and_neither_approves_their_own_that_way(
    finance, propose, admin, requester, approver, second_approver
):
    leave(approver, second_approver)
    for own, by in product([True, False], [requester, approver, second_approver]):
        with transaction.atomic():
            set_policy(admin, "email", requester_may_approve=own)
            may = not Authority(propose(by=by)).why_not_approve(second_approver)
            assert may == Action.objects.waiting_for(second_approver).exists() == (by == requester), (own, by)
            transaction.set_rollback(True)


def test_what_nobody_present_can_approve_is_shown_to_the_admins(
    finance, propose, admin, approver, second_approver, client_for
):
    def is_shown():
        stranded.look()
        return "Nobody who is here" in text_of(client_for(admin).get("/inbox/"))

    propose()
    assert not is_shown()
    leave(approver, None)
    assert is_shown()
    assert [notice.user for notice in Notice.objects.filter(subject__startswith="Nobody who")] == [admin]
    leave(approver, second_approver)
    assert not is_shown()
    leave(second_approver, None)
    assert is_shown()


def test_the_history_names_the_one_that_was_signed_for(finance, propose, admin, approver, second_approver):
    finance.user_set.add(admin)
    leave(approver, second_approver), leave(admin, second_approver)
    action = decisions.approve(propose(), second_approver, 1)
    assert transitions_of(action)[-1].detail["stood_for"] == action.decisions.get().stood_for.username


def test_an_admin_withdraws_in_their_own_right(finance, propose, admin, approver):
    leave(approver, admin)
    assert "stood_for" not in transitions_of(decisions.withdraw(propose(), admin))[-1].detail


def test_a_stand_ins_new_recipient_is_saved_for_a_colleague(finance, propose, approver, second_approver):
    leave(approver, second_approver)
    action = propose()
    action = decisions.approve(action, second_approver, 1, payload={**action.current.payload, "to": ["a@else.example"]})
    assert (action.version, action.status) == (2, "pending_approval")
    assert transitions_of(action)[-1].detail["stood_for"] == "approver"
    with pytest.raises(NotAllowed):
        decisions.approve(action, second_approver, 2)


def test_it_returns_to_the_inbox_when_the_stand_ins_approval_stops_counting(
    finance, propose, admin, approver, second_approver
):
    set_policy(admin, "email", quorum=2)
    leave(approver, second_approver)
    action = decisions.approve(propose(), second_approver, 1)
    people.change(admin, second_approver, is_active=False)
    inbox_index.refile_the_oldest()
    assert list(Action.objects.waiting_for(approver)) == [action]


def test_more_reviewers_take_no_more_queries(finance, propose, approver, django_assert_max_num_queries):
    users = type(approver).objects
    users.bulk_create(users.model(username=f"r{each}", role="reviewer") for each in range(30))
    action = propose()
    with django_assert_max_num_queries(15):
        Authority(action).lacks_people()
