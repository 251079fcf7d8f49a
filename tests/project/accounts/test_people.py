import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import Group
from django.core.management import CommandError, call_command
from django.db import connection

from approvals.models import AuditEntry
from project.accounts import people
from project.accounts.models import Token, User
from tests.support.cast import PASSWORD
from workflows.support.refusals import Refused


def last_audited():
    entry = AuditEntry.objects.latest("number")
    return entry.actor, entry.event, entry.subject, entry.detail


def command(*arguments):
    call_command(*arguments, stdout=(out := io.StringIO()))
    return out.getvalue().splitlines()


def test_a_change_of_role_and_group_is_audited(admin, requester, client_for):
    client = client_for(admin)
    client.post("/users/groups/", {"name": "財務"})
    form = {"email": requester.email, "role": "reviewer", "groups": [Group.objects.get().pk]}

    client.post(requester.get_absolute_url(), {**form, "reason": "Covers for Mei"})

    assert AuditEntry.objects.latest("number").reason == "Covers for Mei"
    assert last_audited() == (
        "admin",
        "user.changed",
        "requester",
        {"before": {"role": "member", "groups": []}, "after": {"role": "reviewer", "groups": ["財務"]}},
    )
    assert [str(person) for person in client.get("/users/", {"q": "財務"}).context["page"]] == ["requester"]

    client.post("/users/groups/remove/", {"name": "財務"})
    assert last_audited() == ("admin", "group.removed", "財務", {"members": ["requester"]})


def test_a_refused_change_of_people_or_tokens_is_audited(requester, auditor, client_for):
    person, token = requester.get_absolute_url(), Token.objects.issue(requester)[0]
    for address in (person, f"{person}deactivate/", "/users/invite/", "/users/groups/"):
        assert client_for(requester).post(address, {"role": "admin"}).status_code == 403
        assert last_audited() == ("requester", "attempt.refused", "", {"attempt": f"POST {address}"})

    client_for(auditor).post(f"/settings/tokens/{token.public_id}/revoke/")
    assert last_audited() == ("auditor", "attempt.refused", "", {"attempt": "revoke a token"})


def test_deactivation_ends_sessions_tokens_and_sign_in_until_it_is_undone(admin, requester, client_for, client):
    session, secret = client_for(requester), Token.objects.issue(requester)[1]
    credentials = {"username": "requester", "password": PASSWORD}

    client_for(admin).post(f"{requester.get_absolute_url()}deactivate/")

    assert session.get("/settings/").url.startswith("/login/")
    assert Token.objects.find(secret) is None
    assert client.post("/login/", credentials).status_code == 200
    assert last_audited()[3]["after"] == {"active": False}

    client_for(admin).post(f"{requester.get_absolute_url()}reactivate/")
    assert client.post("/login/", credentials).url == "/"


def test_the_only_admin_stays_an_admin(admin, client_for):
    client = client_for(admin)

    assert "only admin" in client.post(admin.get_absolute_url(), {"role": "member"}).text
    assert client.post(f"{admin.get_absolute_url()}deactivate/").status_code == 409
    assert User.objects.filter(role="admin", is_active=True).count() == 1


@pytest.mark.django_db(transaction=True)
def test_two_admins_removing_each_other_at_once_leave_one(admin):
    rival = people.add(None, "rival", "admin")

    def demote(actor, user):
        try:
            return people.change(actor, user, role="member")
        except Refused:
            return None
        finally:
            connection.close()

    for _ in range(10):
        User.objects.update(role="admin")
        with ThreadPoolExecutor() as threads:
            list(threads.map(demote, [admin, rival], [rival, admin]))
        assert User.objects.filter(role="admin").count() == 1


def test_settings_are_saved_and_never_change_a_role(auditor, client_for):
    form = {"language": "zh-hant", "time_zone": "Asia/Taipei", "city": " 臺北市 ", "email": "", "role": "admin"}

    response = client_for(auditor).post("/settings/", form, follow=True)

    auditor.refresh_from_db()
    assert (auditor.role, auditor.city, auditor.time_zone, auditor.email) == ("auditor", "臺北市", "Asia/Taipei", "")
    assert '<html lang="zh-hant">' in response.text


def test_the_list_costs_the_same_however_many_people_there_are(admin, client_for, django_assert_max_num_queries):
    User.objects.bulk_create(User(username=f"person{number}") for number in range(120))
    client = client_for(admin)

    with django_assert_max_num_queries(9):
        assert len(client.get("/users/", {"page": 2}).context["page"]) == 50


def test_the_commands_add_a_person_with_a_link_and_a_token(db, client):
    link = command("users", "add", "mei", "--role", "reviewer", "--email", "mei@example.com")[-1]
    secret = command("tokens", "add", "mei", "--scope", "propose")[-1]

    assert client.get(link).status_code == 200
    token = Token.objects.find(secret)
    assert (token.user.role, token.user.email, token.scopes) == ("reviewer", "mei@example.com", ["propose"])
    assert last_audited()[:3] == ("", "token.issued", "mei")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["users", "add", "ADMIN", "--role", "member"], "already called"),
        (["users", "add", "two words", "--role", "member"], "valid username"),
        (["users", "add", "mei", "--role", "member", "--email", "mei"], "valid email"),
        (["users", "add", "\udcff", "--role", "member"], "not UTF-8"),
        (["users", "link", "nobody"], "Nobody is called"),
        (["tokens", "add", "nobody"], "Nobody is called"),
    ],
)
def test_the_commands_refuse_plainly(admin, arguments, message):
    with pytest.raises(CommandError, match=message):
        command(*arguments)

    assert User.objects.count() == 1


def test_a_token_is_shown_once_kept_hashed_and_revoked_by_its_owner_or_an_admin(
    requester, outsider, auditor, admin, client_for
):
    client = client_for(requester)
    secret = client.post("/settings/tokens/", {"name": "agent", "scopes": ["read", "propose"]}).context["secret"]
    token = Token.objects.find(secret)
    revoke = f"/settings/tokens/{token.public_id}/revoke/"

    assert token.scopes == ["read", "propose"]
    assert secret not in f"{client.get('/settings/tokens/').text}{Token.objects.values()[0]}{last_audited()}"
    assert [client_for(other).post(revoke).status_code for other in (outsider, auditor)] == [404, 403]
    assert Token.objects.find(secret)

    client_for(admin).post(revoke)
    assert Token.objects.find(secret) is None
    assert last_audited()[:3] == ("admin", "token.revoked", "requester")
