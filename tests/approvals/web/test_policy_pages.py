"""The pages on which admins set the policy, and auditors read it."""

import re
from datetime import timedelta

import pytest

from approvals.models import AuditEntry, Endpoint, Policy, Rule, Switches
from approvals.review import decisions
from tests.support.approvals import add_rule, group_of, text_of

EDIT, NEW_RULE = "/policy/edit/?kind=payment", "/policy/rules/new/?kind=payment"
POLICY = {"autonomy": "automatic", "quorum": 1, "waits_for": 2, "waits_for_unit": 86400}
POLICY |= {"good_for": "1.5", "good_for_unit": 3600}
RULE = {"name": "Small", "effect": "automatic", "daily_cap": 20, "quorum": 1}
RULE |= {"field": ["amount", ""], "test": ["at_most", "is"], "value": ["500", ""]}


@pytest.fixture
def as_admin(client_for, admin, bank):
    return client_for(admin)


def test_a_policy_is_saved_as_typed_and_summed_up(as_admin):
    typed = {"group": group_of("Finance").pk, "quorum": 2, "allowed_domains": "Example.com；@例子.tw"}
    page = text_of(as_admin.post(EDIT, {**POLICY, **typed, "requester_may_approve": "False"}, follow=True))
    assert Policy.objects.get().good_for == timedelta(minutes=90)
    assert "2 approvals from Finance · never the requester · only to example.com, xn--fsqu00a.tw · waits 2 days" in page
    assert re.search(r'value="False" selected', text_of(as_admin.get(EDIT)))


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ({"quorum": 0}, "greater than or equal to 1"),
        ({"waits_for": 0}, "between one second and a year"),
        ({"waits_for": "1e30"}, "no more than 12 digits"),
        ({"good_for": "NaN"}, "Enter a number"),
        ({"allowed_domains": "a@b@c"}, "is not a domain"),
        ({"fallback_after": 1, "fallback_after_unit": 3600}, "needs both a group and a time"),
    ],
)
def test_a_bad_policy_is_refused_and_what_was_typed_is_kept(as_admin, typed, says):
    reply = as_admin.post(EDIT, {**POLICY, **typed, "reason": "Year end"})
    assert (reply.status_code, Policy.objects.count()) == (422, 0)
    assert says in text_of(reply)
    assert "Year end" in text_of(reply)


def test_a_rule_is_switched_on_only_from_its_own_replay(as_admin, pay, approver):
    decisions.approve(pay(100), approver, 1), decisions.approve(pay(900), approver, 1)
    rejected = decisions.reject(pay(200), approver, 1, "No")

    page = text_of(as_admin.post(NEW_RULE, {**RULE, "do": "on"}))
    assert "It would have approved 2 of the last 3; people rejected or edited 1 of those." in page
    assert rejected.get_absolute_url() in page
    replayed = {"do": "on", "replayed": re.search(r'name="replayed" value="(\w+)"', page)[1]}
    as_admin.post(NEW_RULE, {**RULE, **replayed, "value": ["5000", ""]})
    assert not Rule.objects.exists()

    page = text_of(as_admin.post(NEW_RULE, {**RULE, **replayed}, follow=True))
    assert Rule.objects.get().enabled
    assert "amount is at most 500" in page
    assert "Idle until the policy is automatic" in page
    as_admin.post(f"/policy/rules/{Rule.objects.get().public_id}/change/", {"do": "off"})
    assert not Rule.objects.get().enabled


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ({"field": "amuont"}, "has no field “amuont”. Its fields are: recipients, account, amount."),
        ({"value": "5,5"}, "“5,5” is not a number"),
        ({"value": ""}, "needs a field, a test and a value"),
        ({"test": "rhymes_with"}, "needs a field, a test and a value"),
        ({"value": "5\x00"}, "needs a field, a test and a value"),
        ({"field": "", "value": "", "effect": "review"}, "Add a condition"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(as_admin, typed, says):
    reply = as_admin.post(NEW_RULE, {**RULE, **typed, "do": "off"})
    assert (reply.status_code, Rule.objects.count(), Policy.objects.count()) == (422, 0, 0)
    assert says in text_of(reply)


def test_a_new_rule_asks_for_as_many_approvals_as_its_policy(as_admin):
    as_admin.post(EDIT, {**POLICY, "quorum": 2})
    assert as_admin.get(NEW_RULE).context["form"]["quorum"].value() == 2


def test_the_switches(as_admin):
    for typed in ({"paused": "on", "reason": "Incident"}, {"just_me": "on"}, {"own_domains": "a.test b.test"}):
        as_admin.post("/policy/switch/", typed)
    switches = Switches.read()
    assert (switches.paused, switches.just_me, switches.own_domains) == (True, True, ["a.test", "b.test"])
    assert AuditEntry.objects.get(subject="paused").reason == "Incident"
    assert "Resume sending" in text_of(as_admin.get("/policy/"))


def test_an_endpoints_address_is_never_shown_or_audited(as_admin, client_for, auditor):
    typed = {"name": "ERP", "url": "https://user:pw@erp.test/hooks/s3cret", "use": "actions", "risk": "low"}
    page = text_of(as_admin.post("/policy/endpoints/", typed, follow=True))
    secret = Endpoint.objects.get().secret
    assert secret in page
    assert secret not in text_of(client_for(auditor).get("/policy/endpoints/"))
    assert not re.search("s3cret|user:pw", page + AuditEntry.objects.get().detail_json)
    assert as_admin.post("/policy/endpoints/", typed).status_code == 409
    for url in ("erp.test", "ftp://erp.test", "https://erp.test:x", "https://erp.test/a b"):
        assert as_admin.post("/policy/endpoints/", {**typed, "name": "Other", "url": url}).status_code == 422


def test_a_test_notice_says_how_it_went(as_admin, http_service):
    as_admin.post("/policy/endpoints/", {"name": "Ops", "url": http_service.url, "use": "slack", "risk": "low"})
    url = f"/policy/endpoints/{Endpoint.objects.get().public_id}/"
    http_service.script.append(404)
    assert "failed. The service answered 404." in text_of(as_admin.post(url, {"do": "test"}, follow=True))
    assert "took the test notice" in text_of(as_admin.post(url, {"do": "test"}, follow=True))
    as_admin.post(url, {"do": "remove"})
    assert (len(http_service.requests), Endpoint.objects.count()) == (2, 0)


def test_auditors_read_and_only_admins_change(client_for, admin, auditor, approver, bank):
    rule = f"/policy/rules/{add_rule(admin, 'payment', 'Small').public_id}/"
    endpoint = Endpoint.objects.create(name="ERP", url="https://erp.test")
    pages = ["/policy/", EDIT, NEW_RULE, rule, "/policy/endpoints/"]
    posts = [*pages[1:], "/policy/switch/", f"{rule}change/", f"/policy/endpoints/{endpoint.public_id}/"]
    assert {client_for(auditor).get(url).status_code for url in pages} == {200}
    assert {client_for(approver).get(url).status_code for url in [*pages, "/audit/", "/audit/export.csv"]} == {403}
    for user in (auditor, approver):
        assert {client_for(user).post(url, {"do": "remove"}).status_code for url in posts} == {403}
    assert AuditEntry.objects.filter(event="attempt.refused").count() == 2 * len(posts)
    assert client_for(admin).get("/policy/edit/?kind=nothing").status_code == 404
