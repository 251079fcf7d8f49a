"""The parts of the watch, schedule and todo forms that only a browser can work."""

import pytest
from playwright.sync_api import expect

from tests.project.watch.conftest import SQL
from tests.support.browser import sign_in
from workflows.todos import todo_list as todos
from workflows.triggers.schedules.models import Schedule

pytestmark = pytest.mark.once


def test_the_forms_answer_as_one_types(live_server, page, admin, rates):
    rates()
    todo = todos.add(admin, "Call the bank")
    sign_in(page, live_server, admin)

    page.goto(f"{live_server.url}/watches/new/?title=Conversion")
    page.get_by_label("Query").fill(SQL)
    expect(page.locator("#preview")).to_contain_text("Hong Kong: conversion rate fell 12%")
    page.get_by_label("Amount").fill("12.5")
    expect(page.locator("#preview")).to_contain_text("The condition is not met.")
    page.get_by_label("Propose").select_option("task")
    expect(page.get_by_label("To", exact=True)).to_be_hidden()
    page.get_by_label("Assign to").select_option("admin")
    page.get_by_role("button", name="Save watch").click()
    expect(page.locator("#preview")).to_contain_text("-12%")

    page.goto(f"{live_server.url}/schedules/new/")
    page.get_by_label("Workflow").select_option("team_brief")
    expect(page.locator("#workflow-input")).to_contain_text("Everyone's daily brief")
    page.get_by_label("Time zone").select_option("Asia/Taipei")
    expect(page.locator("#preview")).to_contain_text("follow your own zone, UTC")
    page.get_by_role("button", name="Save schedule").click()
    expect(page.locator(".schedule-name")).to_have_text(["Team brief", "Conversion"])

    page.goto(f"{live_server.url}/todos/")
    with page.expect_response(lambda reply: reply.request.method == "POST"):
        page.get_by_label("Done: Call the bank").check()
    page.goto("about:blank")

    todo.refresh_from_db()
    assert (todo.is_done, Schedule.objects.get(workflow="watch").input["propose"]) == (True, "task")
