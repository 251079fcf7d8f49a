"""A second factor guards every way in, and a policy can ask for it afresh."""

from datetime import timedelta
from io import StringIO
from urllib.parse import quote

import pyotp
import pytest
from django.core.management import call_command
from django.test import Client

from approvals.kinds import registry
from approvals.models import Action, Decision, Policy, Rule, Switches
from approvals.policy import policies
from approvals.review import decisions, inbox_index
from project.accounts import passwords
from project.accounts.models import Factor
from project.accounts.sign_in import rules
from tests.project.accounts.sign_in.test_single_sign_on import who, with_password
from tests.project.everything.test_access import stored
from tests.support.approvals import decide, fresh, text_of
from tests.support.browser import forget_session, sign_in
from tests.support.cast import PASSWORD
from workflows import testing
from workflows.support import clock

pytestmark = pytest.mark.usefixtures("no_workers")


class App:
    """An authenticator, added in a session of its own."""

    def __init__(self, user):
        self.client = with_password(user)
        self.secret = self.client.get("/settings/security/authenticator/").context["secret"]
        self.recovery = (
            self.client.post("/settings/security/authenticator/", {"code": self.code()}).context["codes"].split()
        )

    def code(self):
        testing.advance(30)
        return pyotp.TOTP(self.secret).at(clock.now())


def give(client, code, then="/inbox/"):
    return client.post(f"/login/second/?next={then}", {"code": code})


def test_a_password_is_not_enough_and_no_code_works_twice(approver):
    elsewhere, app = with_password(approver), App(approver)
    assert (who(elsewhere), who(app.client), who(client := with_password(approver))) == (None, "approver", None)
    assert not any(secret in str(stored()) for secret in (app.secret, app.recovery[0].replace("-", "")))

    code = app.code()
    assert give(client, f"{code[:3]} {code[3:]}").url == "/inbox/"
    assert give(with_password(approver), code).status_code == 422
    assert give(with_password(approver), app.recovery[0].upper(), "//elsewhere.example").url == "/"
    assert give(with_password(approver), app.recovery[0]).status_code == 422
    assert give(Client(), app.code()).url == "/login/"


def test_a_reset_link_neither_skips_it_nor_gives_more_guesses(approver):
    app, halfway = App(approver), with_password(approver)
    assert [give(halfway, "000000").status_code for _each in range(6)] == [422] * 5 + [429]
    client = Client()
    client.post(passwords.new_link(None, fresh(approver)), {"password": "four plain words"})
    assert (who(client), give(client, app.code()).status_code) == (None, 429)
    assert give(halfway, app.code()).url == "/login/"


def test_changing_factors_takes_one_that_was_just_given_and_an_admin_can_reset_them(approver, admin, client_for):
    app = App(approver)
    testing.advance(timedelta(minutes=6))
    removal = {"remove": Factor.objects.get(kind="authenticator").public_id}
    for address, form in [("/settings/security/", removal), ("/settings/security/authenticator/", {})]:
        assert app.client.post(address, form).url.startswith("/login/second/")
    give(app.client, app.code())
    app.client.post("/settings/security/", removal)
    assert not Factor.objects.exists()

    for reset in (
        lambda: client_for(admin).post(f"{approver.get_absolute_url()}factors/"),
        lambda: call_command("users", "reset-factors", "approver", stdout=StringIO()),
    ):
        app = App(approver)
        reset()
        assert (who(app.client), who(with_password(approver))) == (None, "approver")


def test_where_it_is_required_a_reviewer_can_do_nothing_until_they_have_one(approver, requester, admin, propose):
    client, action = with_password(approver), propose()
    rules.change(admin, factor_required=True)
    assert [reply.url for reply in (client.get("/inbox/"), decide(client, action, "approve"))] == [
        "/settings/security/"
    ] * 2
    assert with_password(requester).get("/inbox/").status_code == 200
    assert client.get("/inbox/badge/", headers={"HX-Request": "true"}).status_code == 200

    app = App(approver)
    decide(app.client, action, "approve")
    assert fresh(action).status == "approved"
    removal = {"remove": Factor.objects.get(kind="authenticator").public_id}
    assert (app.client.post("/settings/security/", removal).status_code, Factor.objects.count()) == (409, 11)


def test_a_high_risk_approval_takes_it_afresh_and_the_receipt_says_so(approver, admin, propose, api_for):
    def risky():
        return propose("permission", tool="Bash", arguments={})

    app, earlier = App(approver), risky()
    api_for(approver).post(f"/actions/{earlier.public_id}/approve", {"version": 1})
    for kind in ("permission", "email"):
        policies.set_policy(admin, kind, factor_afresh=True)
    assert api_for(earlier.requester).post(f"/actions/{earlier.public_id}/claim").status_code == 409

    action = risky()
    testing.advance(timedelta(minutes=6))
    assert (
        "a token can't"
        in api_for(approver).post(f"/actions/{action.public_id}/approve", {"version": 1}).json()["detail"]
    )
    assert "Confirm that it is you" in text_of(app.client.get(action.get_absolute_url()))
    assert [decide(app.client, each, "approve").status_code for each in (action, propose())] == [403, 302]

    give(app.client, app.code())
    decide(app.client, action, "approve")
    receipt = text_of(app.client.get(f"{action.get_absolute_url()}receipt/"))
    assert "Signed in with: password + authenticator code + confirmed just before" in receipt
    assert "Signed in with: API token" in text_of(app.client.get(f"{earlier.get_absolute_url()}receipt/"))
    Decision.objects.filter(action=earlier).update(signed_in="passkey+afresh")
    assert not earlier.decisions.get().is_genuine


def test_a_passkey_is_made_and_then_signs_in(live_server, approver, page):
    browser = page.context.new_cdp_session(page)
    browser.send("WebAuthn.enable")
    options = {"protocol": "ctap2", "transport": "internal", "hasUserVerification": True, "isUserVerified": True}
    browser.send("WebAuthn.addVirtualAuthenticator", {"options": options})
    sign_in(page, live_server, approver).goto(f"{live_server.url}/settings/security/")
    page.get_by_role("link", name="Add a passkey").click()
    page.get_by_role("button", name="Create a passkey").click()
    assert len(page.input_value("#codes").split()) == 10

    def use_it():
        forget_session(page)
        page.goto(f"{live_server.url}/inbox/")
        page.fill("[name=username]", "approver")
        page.fill("[name=password]", PASSWORD)
        page.press("[name=password]", "Enter")
        page.get_by_role("button", name="Use a passkey").click()

    use_it()
    page.wait_for_url(f"{live_server.url}/inbox/")
    Factor.objects.update(counter=1000)  # as if a copy of it had been used since
    use_it()
    page.get_by_text("That passkey was not accepted").wait_for()


def test_an_approval_that_lacks_it_is_asked_for_again(approver, admin, propose):
    policies.set_policy(admin, "permission", quorum=2)
    action = decisions.approve(propose("permission", tool="Bash", arguments={}), approver, 1)
    policies.set_policy(admin, "permission", factor_afresh=True)
    inbox_index.refile_the_oldest()
    assert list(Action.objects.waiting_for(approver)) == [action]


def test_the_batch_and_edit_pages_lead_to_it(approver, admin, start_reminders, monkeypatch):
    monkeypatch.setattr(registry.get("email"), "risk", lambda self: "high")
    policies.set_policy(admin, "email", factor_afresh=True)
    app, (_trial, [action, _other]) = App(approver), start_reminders(2)
    batch, edit = action.batch.get_absolute_url(), f"{action.get_absolute_url()}edit/"

    def offered():
        return f"/login/second/?next={batch}" in app.client.get(batch).text, "and approve" in app.client.get(edit).text

    assert offered() == (False, True)
    testing.advance(timedelta(minutes=6))
    assert offered() == (True, False)


def test_removing_one_ends_the_sessions_that_it_opened(approver, admin):
    app = App(approver)
    give(lost_phone := with_password(approver), app.code())
    app.client.post("/settings/security/", {"remove": Factor.objects.get(kind="authenticator").public_id})
    assert (who(lost_phone), who(app.client)) == (None, "approver")
    rules.change(admin, factor_required=True)
    assert app.client.get("/inbox/").url == "/settings/security/"


def test_a_reload_of_the_recovery_codes_does_not_begin_another(approver):
    app = App(approver)
    for kind in ("authenticator", "passkey"):
        assert app.client.post(f"/settings/security/{kind}/", {"code": app.code()}).url == "/settings/security/"


def test_an_admins_old_session_changes_no_policy_and_no_person_until_it_is_confirmed(admin, approver):
    def accepted():
        posts = [("/policy/edit/?kind=email", {"remove": "on"}), ("/policy/switch/", {"just_me": "on"})]
        posts += [(f"/users/{approver.public_id}/factors/", {}), ("/users/sign-in/", {"factor_required": "on"})]
        return [app.client.post(*post).status_code < 400 for post in posts]

    app, _theirs = App(admin), App(approver)
    policies.set_policy(admin, "email", factor_afresh=True)
    testing.advance(timedelta(minutes=6))
    before = stored()

    assert accepted() == [False] * 4
    for address in ("/policy/rules/new/?kind=email", "/policy/tools/", "/policy/endpoints/", "/users/invite/"):
        assert f"/login/second/?next={quote(address)}" in app.client.get(address).text
        assert "Give your second factor" in text_of(app.client.post(address, {"paused": "on"}))
    assert stored() == before
    stops = [app.client.post("/policy/switch/", {"paused": state}).status_code for state in ("on", "off")]
    assert (stops, Switches.read().paused) == ([302, 403], True)

    give(app.client, app.code())
    assert 'id="confirm"' not in app.client.get("/policy/").text
    assert accepted() == [True] * 4
    assert (Policy.objects.count(), approver.factors.count()) == (0, 0)

    testing.advance(timedelta(minutes=6))
    assert accepted() == [True, True, False, False], "With no policy that asks for it, only People is guarded."


def test_no_rule_approves_what_the_policy_wants_a_factor_for(admin, propose):
    policy = policies.set_policy(admin, "email", factor_afresh=True, autonomy="automatic")
    policies.set_rule(admin, Rule(policy=policy), name="All", effect="automatic", conditions=[], enabled=True)
    crowd = propose(to=[f"buyer{number}@partner.test" for number in range(30)])
    assert [(each.risk, each.status) for each in (crowd, propose(to=[admin.email]))] == [
        ("high", "pending_approval"),
        ("low", "approved"),
    ]
