"""Rows are made, taken back to the schema of 0.1.0, and brought forward by the next command, as in an upgrade."""

import json

import pytest

AS_THEY_WERE = """
from datetime import timedelta
from django.core.management import call_command
from approvals.models import Action, Switches
from approvals.review import decisions, intake
from project.accounts import people
from workflows import stand_ins
from workflows.support import clock

admin, requester = people.named("admin"), people.named("requester")
people.change_own(people.named("outsider"), email="typed@elsewhere.test")
people.change_own(people.named("approver"), email="corrected@elsewhere.test")
people.change(admin, people.named("approver"), email="given@example.com")
people.change_own(admin, email="boss@example.com")
stand_ins.move_clock(timedelta(hours=-2))
letter = {"to": ["typed@elsewhere.test"], "subject": "Hello", "body": "Hello"}
action = intake.propose(requester, "email", letter, None)
assert (action.risk, action.goes_outside) == ("low", False)
stand_ins.move_clock(timedelta(hours=1))
decisions.edit(action, people.named("approver"), 1, {**letter, "body": "Good morning"})
Switches.objects.update(refile_at=None)
for app in ("accounts", "approvals"):
    call_command("migrate", app, "0001", verbosity=0)
"""
AS_THEY_ARE = """
import json
from approvals.models import Action
from project.accounts.models import User
from workflows import testing

testing.drain()
action, users = Action.objects.get(), User.objects.filter(username__in=["outsider", "approver", "admin", "requester"])
print(json.dumps({
    "addresses": {user.username: [user.email, user.unconfirmed_email] for user in users},
    "marks": [action.risk, action.goes_outside],
    "minutes before people were asked": round((action.asked_at - action.created_at).total_seconds() / 60),
}))
"""


@pytest.mark.once
def test_addresses_that_people_typed_are_set_aside_and_waiting_actions_are_judged_without_them(stack):
    stack.shell(AS_THEY_WERE)

    assert json.loads(stack.shell(AS_THEY_ARE)) == {
        "addresses": {
            "outsider": ["", "typed@elsewhere.test"],
            "approver": ["given@example.com", ""],
            "admin": ["boss@example.com", ""],
            "requester": ["requester@example.com", ""],
        },
        "marks": ["medium", True],
        "minutes before people were asked": 0,
    }


@pytest.mark.once
def test_requesters_are_not_told_again_of_what_ended_before_the_upgrade(stack):
    reject = """
        from django.core.management import call_command
        from approvals.review import decisions, intake
        from project.accounts import people
        from workflows import testing
        from workflows.notices.models import Notice

        requester, letter = people.named("requester"), {"to": ["a@example.com"], "subject": "Hi", "body": "Hi"}
        decisions.reject(intake.propose(requester, "email", letter), people.named("approver"), 1, %r)
    """
    stack.shell(reject % "Old" + '    call_command("migrate", "approvals", "0009", verbosity=0)')

    told = stack.shell(
        reject % "New" + "    testing.drain(); print([n.body[:3] for n in Notice.objects.filter(user=requester)])"
    )

    assert told.strip() == "['New']"
