import re

import pytest
from playwright.sync_api import expect

from approvals.models import Switches
from project.accounts import first_admin
from project.accounts.models import User
from tests.support.cast import PASSWORD
from workflows.support.refusals import Conflict

FORM = {"username": "mei", "password": PASSWORD, "language": "en", "time_zone": "UTC", "mode": "team"}


@pytest.mark.parametrize("mode", ["just_me", "team"])
def test_the_link_makes_one_admin_and_then_stops_working(db, client, mode):
    assert client.post(first_admin.link(), {**FORM, "mode": mode}).url == "/"
    assert client.get("/users/").status_code == 200
    assert Switches.read().just_me == (mode == "just_me")

    client.logout()
    assert client.post(first_admin.link(), {**FORM, "username": "second"}).url == "/login/"
    assert [(user.username, user.role) for user in User.objects.all()] == [("mei", "admin")]


def test_a_guessed_link_makes_nobody(db, client):
    assert client.post(f"/setup/{'0' * 32}/", FORM).status_code == 404
    assert not User.objects.exists()
    assert first_admin.key() not in client.get("/login/").text


def test_the_slower_of_two_people_at_the_form_is_refused(admin):
    with pytest.raises(Conflict, match="someone else"):
        first_admin.create("late", PASSWORD, just_me=True)


@pytest.mark.parametrize(
    ("field", "value"), [("password", "password"), ("time_zone", "Mars/Olympus"), ("username", "a\x00b"), ("mode", "")]
)
def test_a_bad_answer_is_pointed_out_and_the_link_still_works(db, client, field, value):
    response = client.post(first_admin.link(), {**FORM, field: value})

    assert list(response.context["form"].errors) == [field]
    assert first_admin.is_needed()


@pytest.mark.once
def test_the_link_that_up_prints_sets_up_in_the_browsers_zone_and_language(new_stack, new_page):
    stack = new_stack(empty=True).start("web")
    page = new_page(timezone_id="Asia/Taipei", locale="zh-TW")

    page.goto(re.search(r"http\S+/setup/\S+", stack.log)[0])
    page.fill("[name=username]", "美玲")
    page.fill("[name=password]", PASSWORD)
    page.check("[value=just_me]")
    page.click("button.primary")

    expect(page.locator(".sidebar")).to_contain_text("美玲")
    assert stack.sql("SELECT role, time_zone, language FROM accounts_user") == [("admin", "Asia/Taipei", "zh-hant")]
