import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from approvals.models import AuditEntry
from tests.support.approvals import text_of
from tests.support.imap import SECRET, check_mail, letter
from workflows.models import Run
from workflows.triggers.models import Trigger

NEW = "/schedules/triggers/new/mailbox/"


def triggers(*arguments):
    call_command("triggers", *arguments, stdout=(out := StringIO()))
    return out.getvalue()


@pytest.fixture
def typed(mailbox, admin, no_workers):
    place = {"server": f"imap://127.0.0.1:{mailbox.server.port}", "username": mailbox.user, "folder": "INBOX"}
    return {"name": "Support", "workflow": "reply", "owner": admin.pk, "every": 60, "hourly_cap": 9, **place}


def test_an_admin_sets_up_the_desk_and_sees_what_came_of_each_message(typed, mailbox, admin, client_for, add_source):
    add_source("orders.csv", "item,email\nTeapot,mei@customer.test\nCup,lin@customer.test\n")
    client = client_for(admin)
    [table] = client.get(NEW).context["form"].tables
    typed |= {table: "by email", "instructions": "Be kind."}

    refused = client.post(NEW, {**typed, "password": "wrong"})
    assert (refused.status_code, "refused the sign-in" in refused.text, "Be kind." in refused.text) == (422, True, True)
    page = client.post(NEW, {**typed, "password": SECRET}).url
    mailbox.receive(letter(), letter(subject="Away", Auto_Submitted="auto-replied"))
    check_mail()

    run = Run.objects.get(workflow="reply")
    assert (run.input["tables"], run.input["instructions"]) == ({"orders": "email"}, "Be kind.")
    assert "sent automatically" in text_of(client.get(page, {"show": "skipped"}))
    listed = client.get("/schedules/").text
    assert [each in listed for each in (page, "Last check", run.get_absolute_url())] == [True] * 3
    shown = [client.get(each).text for each in (page, f"{page}edit/", "/audit/")]
    assert SECRET not in str([*shown, listed, *AuditEntry.objects.values(), *Trigger.objects.values()])


def test_an_edit_keeps_the_password_the_place_in_the_mailbox_and_a_colleagues_change(typed, mailbox, admin, client_for):
    client = client_for(admin)
    page = client.post(NEW, {**typed, "password": SECRET}).url + "edit/"
    seen = client.get(page).context["form"]["seen"].value()
    mailbox.receive(letter())

    client.post(page, {**typed, "seen": seen, "instructions": "Be brief."})
    client.post(page, {**typed, "seen": seen, "hourly_cap": 5})
    check_mail()

    assert (Trigger.objects.get().hourly_cap, Run.objects.get().input["instructions"]) == (5, "Be brief.")
    assert [entry.detail["after"] for entry in AuditEntry.objects.filter(event="trigger.changed")][1] == {
        "hourly_cap": 5
    }


def test_the_command_adds_lists_pauses_and_removes(mailbox, requester, no_workers):
    common = ["--workflow", "reply", "--owner", "requester"]
    triggers("add", "desk", *common, "--mailbox", mailbox.url, "--every", "5")
    hook = json.loads(triggers("add", "hook", *common, "--webhook", "--json"))
    assert (hook["path"].startswith("/hooks/"), hook["secret"].startswith("whsec_")) == (True, True)
    mailbox.receive(letter())
    check_mail()

    triggers("pause", "desk")
    [desk, _hook] = json.loads(listed := triggers("list", "--json"))
    assert (desk["status"], desk["last_run"], desk["last_error"]) == ("paused", Run.objects.get().public_id, None)
    assert SECRET not in listed
    triggers("remove", "desk")
    assert (Trigger.objects.get().name, Run.objects.get().status) == ("hook", "waiting")


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"--workflow": "nothing"}, "no workflow called"),
        ({"--workflow": "ask"}, "input is not valid"),
        ({"--owner": "nobody"}, "no user called"),
        ({"--owner": "auditor"}, "Auditors"),
        ({"--every": "0"}, "from 1 to"),
        ({"--input": "[]"}, "must be an object"),
        ({"--input": '{"sender_verified": true}'}, "comes from each message"),
        ({"--input": '{"tables": {"orders": "email"}}'}, "no table called"),
        ({"--oauth-client-id": "app"}, "OAuth needs"),
    ],
)
def test_a_trigger_that_could_never_work_is_refused(mailbox, requester, auditor, changes, problem):
    options = {"--workflow": "reply", "--owner": "requester", "--mailbox": mailbox.url, **changes}
    with pytest.raises(CommandError, match=problem):
        triggers("add", "desk", *(word for pair in options.items() for word in pair))
    assert not Trigger.objects.exists()
