import re
from datetime import timedelta

import pytest
from django.test import Client
from playwright.sync_api import expect

from project.accounts import passwords, people, throttle
from project.accounts.models import SignInAttempt, User
from tests.support.browser import sign_in
from tests.support.cast import PASSWORD
from workflows import stand_ins
from workflows.mail.outbox import SavedMail
from workflows.notices.models import Notice
from workflows.notices.sender import SEND_NOTICE

NEW = "an altogether different phrase"
INVITATION = {"username": "mei", "email": "mei@example.com", "role": "reviewer"}


def mailed_links(smtp):
    SEND_NOTICE.run(0)
    return [re.search(r"http\S+", message.text)[0] for message in smtp.messages]


def try_password(password, name="requester", address="127.0.0.1"):
    return Client(REMOTE_ADDR=address).post("/login/", {"username": name, "password": password}).status_code


def test_an_invitation_goes_by_mail_and_works_once(admin, client_for, client, smtp):
    page = client_for(admin).post("/users/invite/", INVITATION, follow=True)

    (link,) = mailed_links(smtp)
    assert link not in page.text
    assert smtp.messages[0].recipients == ["mei@example.com"]
    assert client.get(link).status_code == client.head(link).status_code == 200  # as a mail scanner would
    assert client.post(link, {"password": NEW, "language": "zh-hant", "time_zone": "Asia/Taipei"}).url == "/"
    assert User.objects.get(username="mei").time_zone == "Asia/Taipei"
    assert Client().post(link, {"password": PASSWORD}).status_code == 403
    assert try_password(NEW, "mei") == 302


@pytest.mark.once
def test_without_a_mail_server_the_admin_copies_the_link_and_it_is_kept_nowhere(live_server, admin, new_page, settings):
    settings.COUNTERSIGN_URL = live_server.url
    page = sign_in(new_page(permissions=["clipboard-read", "clipboard-write"]), live_server, admin)
    page.goto(f"{live_server.url}/users/invite/")
    page.get_by_label("Username").fill("mei")
    page.get_by_role("button", name="Invite").click()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()

    newcomer = new_page()
    newcomer.goto(page.evaluate("navigator.clipboard.readText()"))
    newcomer.get_by_label("Password").fill(NEW)
    newcomer.get_by_role("button", name="Save and sign in").click()

    expect(newcomer.locator(".sidebar")).to_contain_text("mei")
    assert not Notice.objects.exists()
    assert not SavedMail.objects.exists()


def test_a_refused_invitation_is_shown_to_the_admin_with_its_link_and_kept_nowhere(admin, client_for, client, smtp):
    smtp.refuse("mei@example.com")
    page = client_for(admin).post("/users/invite/", INVITATION).text

    assert mailed_links(smtp) == []
    assert "550 No such user" in page
    assert client.get(re.search(r'id="secret".*? value="(.*?)"', page)[1]).status_code == 200
    assert not SavedMail.objects.exists()
    assert not Notice.objects.exists()


def test_a_new_link_ends_the_one_before(requester, client, smtp):
    first, second = passwords.new_link(None, requester), passwords.new_link(None, requester)
    assert [client.get(link).status_code for link in (first, second)] == [403, 200]

    client.post("/password/", {"who": "REQUESTER"})
    assert [client.get(link).status_code for link in (second, *mailed_links(smtp))] == [403, 200]


def test_reactivating_someone_revives_no_session_link_or_token(requester, admin, client_for, api_for, client):
    browser, api, link = client_for(requester), api_for(requester), passwords.new_link(None, requester)

    people.change(admin, requester, is_active=False)
    people.change(admin, requester, is_active=True)

    assert [browser.get("/").status_code, api.get("/runs").status_code, client.get(link).status_code] == [302, 401, 403]
    assert try_password(PASSWORD) == 302


def test_a_signed_out_page_can_switch_language(client, db):
    assert 'name="language" value="zh-hant"' in client.get("/password/").text
    page = client.post("/language/", {"language": "zh-hant", "next": "/password/"}, follow=True)
    assert (page.request["PATH_INFO"], page.headers["Content-Language"]) == ("/password/", "zh-hant")


def test_a_reset_says_nothing_of_who_exists_and_signs_out_other_sessions(requester, client_for, client, smtp):
    elsewhere = client_for(requester)
    asked = ["nobody", "REQUESTER@example.com", "requester"]

    replies = [client.post("/password/", {"who": who}, follow=True) for who in asked]

    assert all("a link is on its way" in reply.text for reply in replies)
    (link,) = set(mailed_links(smtp))
    assert client.post(link, {"password": NEW}).url == "/"
    assert elsewhere.get("/settings/").status_code == 302
    assert [try_password(PASSWORD), try_password(NEW)] == [200, 302]


def test_a_link_lapses_after_three_days_and_fits_nobody_else(requester, outsider, client):
    link = passwords.new_link(None, requester)
    assert client.get(link.replace(requester.public_id, outsider.public_id)).status_code == 403

    stand_ins.move_clock(timedelta(days=3, minutes=-1))
    assert client.get(link).status_code == 200
    stand_ins.move_clock(timedelta(minutes=2))
    assert "has expired" in client.get(link).text


def test_changing_a_password_needs_the_old_one_and_keeps_this_session(requester, client_for):
    client = client_for(requester)

    assert "not your current" in client.post("/settings/password/", {"current": "wrong", "password": NEW}).text
    assert "is changed" in client.post("/settings/password/", {"current": PASSWORD, "password": NEW}, follow=True).text
    assert try_password(NEW) == 302


def test_five_wrong_passwords_stop_that_address_for_a_while(requester):
    assert [try_password("guess") for _ in range(6)] == [200] * 5 + [429]
    assert try_password(PASSWORD) == try_password(PASSWORD, " ｒｅｑｕｅｓｔｅｒ") == 429

    stand_ins.move_clock(timedelta(minutes=16))
    throttle.forget_old_sign_ins()
    assert not SignInAttempt.objects.exists()
    assert try_password(PASSWORD) == 302


def test_one_guesser_locks_nobody_out_but_many_are_stopped(requester):
    for _ in range(30):
        try_password("guess", address="127.0.0.2")
    assert try_password(PASSWORD) == 302

    replies = [try_password("guess", address=f"127.0.1.{number}") for number in range(21)]
    assert replies == [200] * 20 + [429]


def test_odd_names_are_just_wrong(db):
    assert {try_password("x", name) for name in ["", "a\x00b", "x" * 10_000, "<script>"]} == {200}
