"""Whatever people, services and time do, in any order: nothing is sent without a valid approval, or twice.

The model keeps its own record of who approved what, from the calls that succeeded, and judges each outside call by it.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import pairwise

import pytest
from django.db import transaction
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from approvals import ActionStep
from approvals.audit.verification import verify
from approvals.models import Version
from approvals.policy import switches
from approvals.policy.policies import set_policy
from approvals.review import decisions
from approvals.transitions import TRANSITIONS
from project.accounts.models import User
from tests.support.approvals import actions_of, fresh, statuses
from workflows import PermanentError, TemporaryError, Workflow, stand_ins
from workflows.engine import runs
from workflows.support import clock
from workflows.support.refusals import Refused
from workflows.testing import advance, run

pytestmark = pytest.mark.once

LEGAL = {(transition.source, transition.target) for transition in TRANSITIONS}
PEOPLE = st.sampled_from(["approver", "second_approver", "admin"])
# Mostly the version on the page, and sometimes an old tab's.
TABS = st.sampled_from([0, 0, 0, 1])
ANSWERS = st.sampled_from(["done", "busy", "refused", "lost", "done, then lost", "done, then killed"])


class Killed(BaseException):
    pass


@dataclass
class Model:
    amount: int = 100
    # Who approved this amount, each with the facts that they were shown.
    approvals: dict[str, int] = field(default_factory=dict)
    good_until: object = None
    may_have_happened: bool = False
    dead: bool = False


def test_nothing_is_sent_without_a_valid_approval_or_twice(bank, admin, approver, second_approver):
    reached = set()

    class Approvals(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.savepoint, self.model, self.faults = transaction.savepoint(), Model(), []
            self.fact, self.quorum, self.paused, self.inactive = 0, 1, False, set()

        def teardown(self):
            transaction.savepoint_rollback(self.savepoint)
            stand_ins.reset_clock()

        @initialize(rechecks=st.booleans(), begun=st.sampled_from([0, 1, 1, 2, 2, 3]), answer=ANSWERS)
        def start(self, rechecks, begun, answer):
            self.rechecks, recheck = rechecks, (lambda state, payload: self.fact) if rechecks else None
            step = ActionStep("pay", lambda state: bank.Payment(amount=100), recheck=recheck)
            self.trial = run(Workflow("pay", [step]), user=admin)
            [self.action] = actions_of(self.trial)
            if begun >= 1:
                self.approve("approver", 0, None)
            if begun >= 2:
                self.work(answer, 0)
            if begun >= 3:
                self.settle("approver", 0, "resend")

        def tries(self, decide, who, tab, *arguments):
            with suppress(Refused):
                return decide(self.action, User.objects.get(username=who), fresh(self.action).version - tab, *arguments)

        def renew(self):
            self.model.good_until = clock.now() + timedelta(hours=24)

        @rule(who=PEOPLE, tab=TABS, amount=st.sampled_from([None, None, 100, 200]))
        def approve(self, who, tab, amount):
            if made := self.tries(decisions.approve, who, tab, "Fine", amount and {"amount": str(amount)}):
                assert not tab
                assert who not in {"admin", *self.inactive}
                if amount and amount != self.model.amount:
                    self.model.amount, self.model.approvals = amount, {}
                self.model.approvals[who] = int(made.current.grounds.get("recheck", 0))
                self.renew()

        @rule(who=PEOPLE, amount=st.sampled_from([100, 200]))
        def edit(self, who, amount):
            if self.tries(decisions.edit, who, 0, {"amount": str(amount)}):
                self.model.amount, self.model.approvals = amount, {}

        @precondition(lambda self: self.model.may_have_happened)
        @rule(who=PEOPLE, tab=TABS, outcome=st.sampled_from(["completed", "failed", "resend", "resend"]))
        def settle(self, who, tab, outcome):
            if self.tries(decisions.settle, who, tab, outcome, "I checked") and outcome != "completed":
                # A person has taken responsibility for saying that it did not happen.
                self.model.may_have_happened = False
                self.renew()

        @rule(who=PEOPLE, tab=TABS)
        def retry(self, who, tab):
            if self.tries(decisions.retry, who, tab):
                self.renew()

        @rule(how=st.sampled_from(["reject", "cancel", "tamper"]))
        def spoil(self, how):
            with suppress(Refused):
                if how == "reject":
                    decisions.reject(self.action, approver, fresh(self.action).version, "No")
                elif how == "cancel":
                    runs.cancel(self.trial.run, admin)
                else:
                    Version.objects.update(payload_json='{"account":"A-1","amount":"666"}')
                self.model.dead = True

        @rule(what=st.sampled_from(["fact", "quorum", "pause", "approver"]))
        def change(self, what):
            if what == "fact":
                self.fact += self.rechecks
            elif what == "quorum":
                self.quorum = set_policy(admin, "payment", quorum=3 - self.quorum).quorum
            elif what == "pause":
                self.paused = not self.paused
                switches.set_paused(admin, self.paused)
            else:
                self.inactive ^= {what}
                User.objects.filter(username=what).update(is_active=what not in self.inactive)

        @rule(answer=ANSWERS, seconds=st.sampled_from([0, 100, 100, 100, 25 * 3600]))
        def work(self, answer, seconds):
            bank.script.clear()
            bank.script.extend([lambda told: self.called(answer)] * 5)
            with suppress(Killed):
                advance(seconds)

        def called(self, answer):
            model = self.model
            valid = [who for who, fact in model.approvals.items() if who not in self.inactive and fact == self.fact]
            objections = {
                "too few approvals": len(valid) < self.quorum,
                "another amount": bank.calls[-1][1] != model.amount,
                "lapsed": not model.good_until or model.good_until <= clock.now(),
                "twice": model.may_have_happened,
                "rejected, cancelled or altered": model.dead,
                "paused": self.paused,
            }
            # Not raised here, where the sender would take it for the service's answer.
            self.faults += [name for name, holds in objections.items() if holds]
            model.may_have_happened = answer not in ("busy", "refused")
            errors = {"busy": TemporaryError, "refused": PermanentError, "done, then killed": Killed}
            if answer != "done":
                raise errors.get(answer, OSError)("No")

        @invariant()
        def every_call_was_allowed_and_every_move_is_in_the_table(self):
            moves = set(pairwise(statuses(self.action)))
            reached.update(moves)
            assert (self.faults, moves - LEGAL) == ([], set())

        @rule()
        def the_chain_holds(self):
            assert verify().problems == []

    limits = settings(max_examples=30, stateful_step_count=15, deadline=None, database=None)
    run_state_machine_as_test(seed(4)(Approvals), settings=settings(limits, suppress_health_check=list(HealthCheck)))
    # It proves little unless it gets to the dangerous places, and what a seed draws changes with the source.
    for begun, answer, then in [
        (2, "done", None),
        (2, "busy", None),
        (3, "lost", None),
        (1, "done", lambda walk: (walk.change("fact"), walk.work("done", 0))),
        (1, "done", lambda walk: walk.work("done", 25 * 3600)),
    ]:
        walk = Approvals()
        walk.start(True, begun, answer)
        if then:
            then(walk)
        walk.every_call_was_allowed_and_every_move_is_in_the_table()
        walk.teardown()
    assert reached >= {
        ("executing", "completed"),
        ("executing", "approved"),
        ("approved", "pending_approval"),
        ("approved", "expired"),
        ("outcome_unknown", "approved"),
    }
