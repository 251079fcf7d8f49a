import json
import logging
import re

import pytest
from django.db import connection

from project.accounts import passwords
from project.config.logs import LineFormatter
from project.web.status import checks
from tests.support.servers import free_port
from workflows.models import Process
from workflows.support import clock
from workflows.triggers.models import Trigger


def states(findings):
    return {finding.name: finding.state for finding in findings}


@pytest.fixture
def everything(admin, smtp, claude, weather):
    admin.city = "London"
    admin.save()
    for duty in ("runs", "sending", "scheduler"):
        Process.objects.create(name="here", duty=duty, seen_at=clock.now())


def test_a_new_installation_says_what_is_off_and_what_is_not_running(db):
    findings = checks.run(outside=True)

    assert list(states(findings).values()) == ["ok", "ok", "failed", "failed", "off", "off", "off"]
    assert all(finding.fix for finding in findings[2:])


def test_a_sqlite_that_is_too_old_needs_attention(db, monkeypatch):
    monkeypatch.setattr(connection, "vendor", "sqlite")
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr("sqlite3.sqlite_version", "3.34.1")

    database = checks.run(outside=False)[0]

    assert (database.state, "3.34.1" in database.detail, "newer SQLite" in database.fix) == ("failed", True, True)


def test_the_page_calls_outside_only_when_an_admin_asks(everything, admin, client_for, smtp, claude):
    client = client_for(admin)
    claude.say("OK")

    assert states(client.get("/status/").context["findings"])["claude"] == "untried"
    assert not claude.prompts

    assert set(states(client.post("/status/").context["findings"]).values()) == {"ok"}
    assert not smtp.messages


def test_a_mailbox_that_cannot_be_read_needs_attention_until_it_is_paused(admin):
    Trigger.objects.create(name="Support", kind="mailbox", owner=admin, checked_at=clock.now())
    assert states(checks.own_parts())["mailboxes"] == "ok"

    Trigger.objects.update(failed_at=clock.now(), error="The password was refused.")
    finding = checks.own_parts()[-1]
    assert (finding.state, finding.detail) == ("failed", "Support: The password was refused.")

    Trigger.objects.update(is_paused=True)
    assert "mailboxes" not in states(checks.own_parts())


def test_a_refresh_tries_only_our_own_parts(everything, admin, client_for):
    Process.objects.filter(duty="scheduler").delete()

    refreshed = client_for(admin).get("/status/", headers={"HX-Request": "true"})

    assert re.findall(r'id="(\w+)"', refreshed.text) == ["resting", "database", "broker", "workers", "scheduler"]
    assert "No scheduler is running" in refreshed.text


def test_each_outside_failure_comes_with_its_fix(everything, smtp, claude, weather, settings):
    settings.EMAIL_URL = f"smtp://127.0.0.1:{free_port()}"
    claude.fail(401, message=f"Bad key {settings.ANTHROPIC_API_KEY}")
    weather.fail(500, times=9)

    mail, forecast, model = checks.run(outside=True)[4:]

    assert {mail.state, forecast.state, model.state} == {"failed"}
    assert "EMAIL_URL" in mail.fix
    assert "ANTHROPIC_API_KEY" in model.fix
    assert settings.ANTHROPIC_API_KEY not in model.detail


@pytest.mark.once
def test_doctor_reports_on_a_database_and_a_broker_that_are_both_down(stack):
    down = f"app:hunter2@127.0.0.1:{free_port()}"

    done = stack.manage("doctor", check=False, DATABASE_URL=f"postgres://{down}/app", REDIS_URL=f"redis://{down}")

    assert (done.returncode, done.stderr) == (1, "These need attention: Database, Broker.\n")
    assert "DATABASE_URL" in done.stdout
    assert "REDIS_URL" in done.stdout
    assert "hunter2" not in done.stdout


def test_a_failed_request_is_logged_with_its_id_and_without_its_one_time_link(requester, client, caplog, monkeypatch):
    link = passwords.new_link(None, requester)
    monkeypatch.setattr(passwords, "holder", lambda *arguments: 1 / 0)
    client.raise_request_exception = False

    with caplog.at_level(logging.ERROR):
        response = client.get(link)

    line = json.loads(LineFormatter().format(caplog.records[0]))
    assert line["correlation_id"] == response["X-Request-ID"]
    assert line["message"].endswith(f"/password/{requester.public_id}/[secret]/")
    assert "ZeroDivisionError" in line["exception"]
