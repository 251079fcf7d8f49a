"""The side bar, its tabs, and what menus offer."""

import re

from approvals import testing
from tests.support.approvals import LETTER

PAGES = ["/", "/inbox/", "/todos/", "/outbox/", "/runs/", "/workflows/", "/insight/", "/ask/"]
PAGES += ["/schedules/", "/watches/", "/reports/", "/sources/"]
ADMIN_PAGES = ["/policy/", "/users/", "/audit/", "/status/", "/erase/"]


def links(client, path, label):
    found = re.search(rf'<nav[^>]*aria-label="{label}">(.*?)</nav>', client.get(path).text, re.DOTALL)
    return [url for url in re.findall(r'<a href="([^"]+)"', found[1] if found else "") if url != "/settings/"]


def within_two_clicks(client):
    return [url for item in links(client, "/", "Main") for url in links(client, item, "Related pages") or [item]]


def test_seven_items_lead_an_admin_to_every_page(client, admin):
    client.force_login(admin)
    assert len(links(client, "/", "Main")) == 7
    assert within_two_clicks(client) == PAGES + ADMIN_PAGES
    assert links(client, "/users/groups/", "Related pages") == ADMIN_PAGES


def test_a_member_is_led_to_no_admin_page(client, requester):
    client.force_login(requester)
    assert within_two_clicks(client) == PAGES
    assert links(client, "/policy/", "Related pages") == []


def test_internal_workflows_are_in_no_menu_but_a_link_can_filter_by_one(client, admin):
    client.force_login(admin)
    for path in ("/workflows/", "/runs/", "/inbox/?risk=low", "/policy/", "/schedules/new/"):
        text = client.get(path).text
        assert "daily_brief" in text, path
        assert not re.search("Import a source|Email a result|Propose a task", text), path
    for path in ("/runs/", "/inbox/"):
        assert '<option value="email_result" selected>' in client.get(path, {"workflow": "email_result"}).text


def test_a_watch_is_offered_only_on_its_own_page_and_can_have_a_policy(client, admin):
    client.force_login(admin)
    assert "/workflows/watch/" not in client.get("/workflows/").text
    assert 'value="watch"' not in client.get("/schedules/new/").text
    assert 'value="watch"' in client.get("/policy/").text
    assert client.get("/workflows/watch/").status_code == 200


def test_an_internal_workflow_can_be_given_a_policy_for_what_it_has_proposed(client, admin):
    testing.run("email_result", LETTER, user=admin)
    client.force_login(admin)
    kinds = client.get("/policy/").context["kinds"]
    assert [kind["name"] for kind in kinds if "email_result" in dict(kind["other_workflows"])] == ["email"]
    assert client.get("/policy/edit/", {"kind": "email", "workflow": "email_result"}).status_code == 200
