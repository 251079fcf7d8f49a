"""Every form, sent a second time: by a double click, a reload, Back, or from a tab that was opened earlier."""

import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest
from django.db import connection
from django.test import Client
from playwright.sync_api import expect

from approvals.models import Policy, Rule, Switches
from approvals.policy.policies import set_policy, set_rule
from approvals.policy.switches import set_own_domains
from project.accounts import people
from project.accounts.models import Token
from project.web.submissions.models import Submission
from tests.support.approvals import add_rule
from tests.support.browser import sign_in
from tests.support.cast import PASSWORD
from workflows.models import Run

TOKEN = {"name": "agent", "scopes": ["read"]}
POLICY = {"autonomy": "approval", "quorum": 1, "waits_for": 7, "waits_for_unit": 86400, "good_for": 1}
POLICY |= {"good_for_unit": 86400}


def hidden_fields(page):
    found = re.findall(r'<input type="hidden" name="(once|seen|replayed)" value="(.*?)"', page.text)
    return {name: unescape(value) for name, value in reversed(found)}  # those of the first form


def secret_on(page):
    return re.search(r"cs_[\w-]+", page.text)[0]


def test_a_reload_shows_the_same_token_which_is_stored_nowhere(requester, client_for):
    client = client_for(requester)
    form = TOKEN | hidden_fields(client.get("/settings/tokens/"))

    first, again = (client.post("/settings/tokens/", form) for _ in range(2))

    assert (secret_on(again), Token.objects.count()) == (secret_on(first), 1)
    assert secret_on(first) not in str(list(Submission.objects.values()))
    assert secret_on(client.post("/settings/tokens/", TOKEN | hidden_fields(again))) != secret_on(first)


def test_another_browser_is_never_given_the_reply(requester, outsider, client_for):
    pages = [client_for(user).post("/settings/tokens/", {**TOKEN, "once": "x"}) for user in (requester, outsider)]
    assert len(set(map(secret_on, pages))) == 2


@pytest.mark.django_db(transaction=True)
def test_presses_that_overlap_make_one_rule(admin, client_for):
    client, address = client_for(admin), "/policy/rules/new/?kind=email"
    form = {"name": "Ours", "effect": "automatic", "daily_cap": 5, "quorum": 1, "do": "replay"}
    form |= {**hidden_fields(client.post(address, form)), "do": "on"}

    def press(_):
        twin = Client()
        twin.cookies.update(client.cookies)
        try:
            return twin.post(address, form).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(press, range(4))) == [302] * 4
    assert Rule.objects.filter(enabled=True).count() == 1


def test_a_refused_form_can_be_sent_again(admin, client_for):
    client, form = client_for(admin), {"once": "x"}
    address = f"{admin.get_absolute_url()}deactivate/"
    assert client.post(address, form).status_code == 409
    people.add(admin, "second", "admin")
    assert client.post(address, form).status_code == 302


def test_a_repeat_gets_the_session_that_the_lost_first_reply_began(requester, client_for):
    client = client_for(requester)
    before = {name: cookie.value for name, cookie in client.cookies.items()}
    form = {"current": PASSWORD, "password": "an altogether different phrase", "once": "x"}
    client.post("/settings/password/", form)
    client.cookies.clear()
    client.cookies.load(before)

    assert "password is changed" in client.post("/settings/password/", form, follow=True).text


def test_saving_an_email_keeps_another_admins_demotion(admin, approver, client_for):
    client, address = client_for(admin), approver.get_absolute_url()
    opened = hidden_fields(client.get(address))
    people.change(admin, approver, role="member")

    client.post(address, {**opened, "role": "reviewer", "email": "new@example.com"})

    approver.refresh_from_db()
    assert (approver.role, approver.email) == ("member", "new@example.com")


def test_a_field_that_both_changed_is_saved_only_on_a_second_press(admin, client_for):
    client, address = client_for(admin), "/policy/edit/?kind=email"
    opened = hidden_fields(client.get(address))
    set_policy(admin, "email", quorum=3, allowed_domains=["example.com"])

    refused = client.post(address, {**POLICY, **opened, "quorum": 2})
    assert (refused.status_code, Policy.objects.get().quorum) == (409, 3)
    assert "changed while you had it open: Approvals needed." in refused.text

    client.post(address, {**POLICY, **hidden_fields(refused), "quorum": 2})
    assert list(Policy.objects.values_list("quorum", "allowed_domains")) == [(2, ["example.com"])]


def test_an_old_tab_neither_switches_a_rule_back_on_nor_forgets_a_domain(admin, client_for):
    client, rule = client_for(admin), add_rule(admin, "email", "Ours")
    address = f"/policy/rules/{rule.public_id}/"
    rule_tab, policy_tab = hidden_fields(client.get(address)), hidden_fields(client.get("/policy/"))
    set_rule(admin, rule, enabled=False)
    set_own_domains(admin, ["example.com"])

    form = {**rule_tab, "name": "Ours", "effect": "automatic", "daily_cap": 9, "quorum": 1, "do": "on"}
    assert client.post(address, form).status_code == 409
    assert client.post("/policy/switch/", {**policy_tab, "own_domains": "example.org"}).status_code == 409
    assert (Rule.objects.get().enabled, Switches.read().own_domains) == (False, ["example.com"])


@pytest.mark.django_db(transaction=True)
def test_in_a_browser_a_double_click_is_one_run_and_a_press_after_back_is_another(
    page, live_server, requester, no_workers
):
    sign_in(page, live_server, requester).goto(f"{live_server.url}/todos/")
    button = page.get_by_role("button", name="Run daily brief")
    button.dblclick()
    page.wait_for_url("**/runs/**")
    assert Run.objects.count() == 1

    page.go_back()
    button.click()
    page.wait_for_url("**/runs/**")
    assert Run.objects.count() == 2

    page.goto(f"{live_server.url}/settings/tokens/")
    page.fill("[name=name]", "agent")
    page.get_by_role("button", name="Create token").click()
    secret = page.input_value("#secret")
    page.reload()
    expect(page.locator("#secret")).to_have_value(secret)
    assert Token.objects.count() == 1
