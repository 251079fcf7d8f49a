"""The inbox is a database query and `Authority` is the judge. Whatever the policy, they must name the same people."""

from itertools import product

from django.db import transaction

from approvals.models import Action
from approvals.policy.authority import Authority
from approvals.policy.policies import set_policy
from approvals.policy.switches import set_just_me
from approvals.review import decisions
from tests.support.approvals import LETTER, fresh, group_of


def test_the_inbox_lists_an_action_for_exactly_those_who_may_approve_it(
    propose, admin, requester, approver, second_approver, auditor
):
    people, finance = [admin, requester, approver, second_approver, auditor], group_of("Finance", requester, approver)
    answers = set()
    for just_me, own, group, by, widened in product(
        [True, False], [True, False, None], [None, finance], [requester, second_approver], [True, False]
    ):
        with transaction.atomic():
            set_just_me(admin, just_me)
            set_policy(admin, "email", requester_may_approve=own, group=group)
            action = propose(by=by)
            if widened:
                decisions.edit(action, approver, 1, {**LETTER, "cc": ["more@partner.test"]})
            listed = {user for user in people if Action.objects.waiting_for(user).exists()}
            assert listed == set(Authority(fresh(action)).possible_approvers()), (just_me, own, group, by, widened)
            answers.add(frozenset(listed))
            transaction.set_rollback(True)
    assert len(answers) > 5
