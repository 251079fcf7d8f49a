"""A person is their issuer and subject, linked through an invitation or while signed in."""

from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.test import Client
from joserfc.jwk import ECKey

from approvals.models import AuditEntry
from project.accounts import passwords, people
from project.accounts.models import Identity, SignInRules, User
from project.accounts.sign_in import factors, identities, rules
from tests.support.approvals import fresh, group_of, text_of
from tests.support.cast import PASSWORD
from workflows import testing
from workflows.notices.models import Notice
from workflows.support.refusals import Conflict

VERIFIED = {"email": "Mei@example.com", "email_verified": True}


def who(client):
    user = client.get("/settings/").wsgi_request.user
    return user.username if user.is_authenticated else None


def signed_on(provider, **claims):
    provider.sign_in(client := Client(), **claims)
    return who(client)


def with_password(user):
    (client := Client()).post("/login/", {"username": user.username, "password": PASSWORD})
    return client


def test_it_is_connected_while_signed_in_and_then_signs_that_person_in(provider, approver, requester):
    assert signed_on(provider, email=approver.email, email_verified=True) is None
    client = with_password(approver)
    provider.sign_in(client, client.post("/settings/security/", {"do": "connect"}))
    assert provider.sign_in(Client(), email="changed@example.com").url == "/inbox/"
    assert (signed_on(provider), provider.asked["code_challenge_method"]) == ("approver", "S256")

    other = with_password(requester)
    assert provider.sign_in(other, other.post("/settings/security/", {"do": "connect"})).status_code == 409
    people.change(None, approver, is_active=False)
    assert signed_on(provider) is None


def test_a_session_that_was_left_open_cannot_be_given_a_way_in(provider, approver):
    client = with_password(approver)
    testing.advance(timedelta(minutes=16))
    assert client.post("/settings/security/", {"do": "connect"}).url.startswith("/login/")
    assert who(client) is None


@pytest.mark.parametrize(
    "wrong",
    [
        {"iss": "https://elsewhere.example"},
        {"aud": "another"},
        {"aud": "another", "azp": "countersign"},
        {"nonce": "old"},
        {"exp": 1},
        {"state": "forged"},
        {"sub": "S1"},
    ],
    ids=str,
)
def test_a_token_that_is_not_for_this_sign_in_is_refused(provider, approver, wrong):
    identities.link(approver, {"sub": "s1"})
    assert (signed_on(provider, **wrong), signed_on(provider)) == (None, "approver")


def test_another_key_another_browser_and_another_issuer_are_refused(provider, approver):
    identities.link(approver, {"sub": "s1"})
    assert provider.sign_in(Client(), Client().get("/login/sso/")).status_code == 403
    Identity.objects.update(issuer="https://earlier.example")
    assert signed_on(provider) is None
    Identity.objects.update(issuer=provider.url)
    provider.signs_with = ECKey.generate_key(parameters={"kid": "1"})
    assert signed_on(provider) is None


def test_a_provider_that_calls_itself_something_else_is_not_used(provider):
    provider.calls_itself = "https://elsewhere.example"
    assert Client().get("/login/sso/").status_code == 403


def test_an_invitation_links_once_by_its_link_or_by_a_verified_address(provider):
    people.add(None, "mei", "reviewer", email="mei@example.com")
    for unverified in (False, "true", None):
        assert signed_on(provider, **VERIFIED | {"email_verified": unverified}) is None
    assert (signed_on(provider, **VERIFIED), signed_on(provider, sub="s2", **VERIFIED)) == ("mei", None)

    link, client = passwords.new_link(None, people.add(None, "wei", "member")), Client()
    provider.sign_in(client, client.post(link, {"sso": ""}), sub="s3")
    assert (who(client), Client().post(link, {"sso": ""}).status_code) == ("wei", 403)


def test_neither_single_sign_on_nor_its_link_skips_the_second_factor(provider, approver):
    factors.add(approver, "authenticator", factors.new_secret(), 0)
    link, client = passwords.new_link(None, approver), Client()
    assert provider.sign_in(client, client.post(link, {"sso": ""})).url.startswith("/login/second/")
    assert (who(client), signed_on(provider)) == (None, None)


def test_strangers_get_an_account_only_as_an_admin_allows(provider, admin):
    claims = {"preferred_username": "Admin", "email": "a@example.com", "groups": ["staff"]}
    rules.change(admin, strangers="in_a_group", roles={"approvers": "reviewer"})
    assert (signed_on(provider, **claims), User.objects.count()) == (None, 1)
    rules.change(admin, strangers="admitted")
    made = User.objects.get(username=signed_on(provider, **claims))
    assert (made.username, made.role, made.email, made.has_usable_password()) == ("Admin2", "member", "", False)


def test_the_providers_groups_set_roles_and_groups_on_the_record(provider, admin, requester, client_for):
    group_of("Finance"), group_of("Legal", requester)
    form = {"strangers": "refused", "roles": "cn=ops = Reviewer\r\nit＝admin", "groups": "cn=ops = finance"}
    assert "then one of: member" in text_of(client_for(admin).post("/users/sign-in/", form | {"roles": "it = boss"}))
    client_for(admin).post("/users/sign-in/", form)
    identities.link(requester, {"sub": "s1"}), identities.link(admin, {"sub": "s2"})

    def standing(**claims):
        signed_on(provider, **claims)
        return fresh(requester).role, sorted(requester.groups.values_list("name", flat=True))

    assert standing(groups=["cn=ops", "other"]) == ("reviewer", ["Finance", "Legal"])
    assert standing() == ("member", ["Legal"])
    assert AuditEntry.objects.filter(subject="requester", reason__contains="sign-on provider").count() == 4
    assert (signed_on(provider, sub="s2"), fresh(admin).role) == ("admin", "admin")


def test_passwords_are_switched_off_and_the_command_line_is_the_way_back(provider, admin, settings):
    with pytest.raises(Conflict, match="locked out"):
        rules.change(admin, passwords_off=True)
    identities.link(admin, {"sub": "s1"})
    rules.change(admin, passwords_off=True)
    link = passwords.new_link(None, admin)
    assert (who(with_password(admin)), 'name="password"' in text_of(Client().get("/login/"))) == (None, False)
    assert [Client().post(each, {"password": "four plain words"}).status_code for each in (link, "/password/")] == [
        403,
        403,
    ]

    call_command("users", "passwords", "on", stdout=StringIO())
    assert who(with_password(admin)) == "admin"
    SignInRules.objects.update(passwords_off=True)
    settings.OIDC_ISSUER = ""
    assert who(with_password(admin)) == "admin"


@pytest.mark.parametrize("claim", ["email", "preferred_username"])
def test_someone_who_has_an_account_gets_no_second_as_a_stranger(provider, approver, admin, claim):
    rules.change(admin, strangers="admitted")
    for is_active in (True, False):
        people.change(admin, approver, is_active=is_active)
        assert signed_on(provider, **{claim: approver.email.upper()}) is None


def test_a_reset_by_sign_on_ends_the_old_password_and_its_sessions(provider, approver):
    intruder, client = with_password(approver), Client()
    provider.sign_in(client, client.post(passwords.new_link(None, fresh(approver)), {"sso": ""}))
    assert (who(client), who(intruder), who(with_password(approver))) == ("approver", None, None)
    assert Notice.objects.filter(user=approver, subject__endswith="Single sign-on connected").exists()


def test_disconnecting_ends_the_sessions_that_it_opened(provider, approver):
    identities.link(approver, {"sub": "s1"})
    provider.sign_in(elsewhere := Client())
    (client := with_password(approver)).post("/settings/security/", {"do": "disconnect"})
    assert (who(elsewhere), who(client)) == (None, "approver")
