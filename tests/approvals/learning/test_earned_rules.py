"""A long record earns the offer of a rule, and a rule with a sample stays on only while it deserves to."""

import re

import pytest

from approvals.learning import records
from approvals.models import Rule
from approvals.policy import policies, probation
from approvals.review import decisions
from tests.approvals.learning.test_guidance import adopt
from tests.support.approvals import add_rule, fresh, text_of
from tests.support.learning import SIGN_OFF, signed_off
from workflows import testing
from workflows.notices.models import Notice


@pytest.fixture(autouse=True)
def inside(outsider):
    """The desk writes to someone with an account, so its emails are of low risk."""


@pytest.mark.parametrize(
    ("corrected", "total", "bound"), [(0, 120, "2.5"), (0, 59, "5"), (0, 58, "5.1"), (2, 100, "6.2")]
)
def test_the_bound_is_exact_and_rounded_up(corrected, total, bound):
    sentence = records.Record(None, corrected, total).sentence
    assert sentence == f"{corrected} of {total} corrected: under {bound}% with 95% confidence."


def test_a_clean_record_offers_the_rule_with_its_dry_run(office, admin, client_for, monkeypatch):
    monkeypatch.setattr(records, "FEWEST", 3)
    monkeypatch.setattr(records, "WORST_RATE", 0.6)
    client = client_for(admin)
    for _each in range(4):
        assert records.earned() == []
        office.decided(edit=None)
    address = re.search(r'href="([^"]+earned=1)"', text_of(client.get("/policy/")))[1]
    page = client.get(address)
    assert all(
        text in text_of(page) for text in ("0 of 4 corrected: under 52.8%", "would have approved 4 of the last 4")
    )

    form = {
        **page.context["form"].initial,
        "group": "",
        "replayed": page.context["replayed"],
        "automates": "on",
        "do": "on",
    }
    client.post(address, form)
    rule = Rule.objects.get()
    assert (rule.enabled, rule.sample_percent, rule.policy.autonomy, rule.policy.workflow) == (
        True,
        10,
        "automatic",
        "desk",
    )
    assert records.earned() == []


def test_new_guidance_or_a_new_model_starts_the_record_afresh(office, admin, settings):
    def record():
        return (found := records.of("desk", "email")) and (found.corrected, found.total)

    probation.notice_a_new_model()
    office.decided(), office.decided(edit=None)
    assert record() == (1, 2)
    adopt(admin, SIGN_OFF)
    assert record() is None
    office.decided(edit=None)
    assert record() == (0, 1)

    settings.COUNTERSIGN_MODEL = "claude-haiku-4-5"
    probation.notice_a_new_model()
    assert record() is None
    office.decided(edit=None)
    assert record() == (0, 1)


@pytest.fixture
def rule(admin):
    policies.set_policy(admin, "email", "desk", autonomy="automatic")
    return add_rule(admin, "email", "Routine", workflow="desk", sample_percent=100)


@pytest.mark.parametrize(
    "correct",
    [
        lambda action, user: decisions.approve(action, user, 1, "", signed_off(action.current.payload)),
        lambda action, user: decisions.reject(action, user, 1, "No."),
        lambda action, user: decisions.send_back(action, user, 1, "Again."),
    ],
    ids=["edited", "rejected", "sent back"],
)
def test_a_corrected_sample_switches_the_rule_off_and_tells_the_admins(office, rule, admin, approver, correct):
    sample = office.ask()
    assert (sample.status, "as a sample" in sample.reason) == ("pending_approval", True)
    decisions.approve(sample, approver, 1)
    testing.drain()
    assert fresh(rule).enabled

    correct(sample := office.ask(), approver)
    testing.drain()
    [notice] = Notice.objects.filter(subject__contains="switched itself off")
    assert (fresh(rule).enabled, notice.user, sample.public_id in notice.body) == (False, admin, True)
    assert records.of("desk", "email") is None


def test_the_share_that_is_sampled_is_the_one_that_was_asked_for():
    assert [sum(probation.picks(Rule(sample_percent=share)) for _ in range(4000)) for share in (0, 10, 100)] == [
        0,
        pytest.approx(400, abs=130),
        4000,
    ]


def test_a_rule_with_a_sample_does_not_outlast_its_guidance_or_its_model(office, rule, admin, settings):
    plain = add_rule(admin, "email", "By hand", workflow="desk")
    probation.notice_a_new_model()
    assert fresh(rule).enabled
    adopt(admin, SIGN_OFF)
    assert not fresh(rule).enabled
    policies.set_rule(admin, rule, enabled=True)
    settings.COUNTERSIGN_MODEL = "claude-haiku-4-5"
    probation.notice_a_new_model()
    assert (fresh(rule).enabled, fresh(plain).enabled) == (False, True)


def test_no_rule_is_offered_that_would_take_a_workflow_from_under_the_general_rules(office, admin, monkeypatch):
    monkeypatch.setattr(records, "FEWEST", 1)
    monkeypatch.setattr(records, "WORST_RATE", 1)
    office.decided(edit=None)
    assert records.earned()
    refunds = [{"field": "subject", "test": "contains", "value": "refund"}]
    policies.set_rule(
        admin,
        Rule(policy=policies.find("email")),
        name="Refunds",
        effect="review",
        quorum=2,
        conditions=refunds,
        enabled=True,
    )
    assert not records.earned()
    policies.set_policy(admin, "email", "desk", quorum=1)
    assert records.earned()
