import gzip
import json
import os
from contextlib import suppress
from datetime import timedelta
from io import StringIO
from urllib.parse import quote

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from approvals import ActionStep, Email, audit
from approvals.audit import verification
from approvals.models import Action, AuditEntry, ChatNotice, Decision, Endpoint, Reading, Version
from approvals.review import decisions
from project.backups import scratch
from project.erasure import actions, eraser, sqlite_file
from project.erasure.needle import Needle
from project.triggers import roster as triggers
from project.watch import roster as watches
from tests.support.approvals import fresh, text_of
from tests.support.sources import workbook
from workflows import File, ForEachStep, Step, Workflow, query, testing
from workflows.engine import reruns, runs
from workflows.files.file import to_json
from workflows.files.store import StoredFile
from workflows.models import Call, Guidance
from workflows.notices.models import Notice
from workflows.sources.models import Version as SourceVersion
from workflows.support import clock
from workflows.support.refusals import Conflict
from workflows.todos import todo_list
from workflows.triggers.models import Arrival, Trigger
from workflows.triggers.schedules import timetable

HER = "mei.lin@kestrel.test"
pytestmark = pytest.mark.usefixtures("no_workers")


def write(state):
    sheet = File("orders.gz", gzip.compress(state.input["to"].encode() * 9, mtime=0))
    return Email(to=[state.input["to"]], subject=f"For {state.input['to'].upper()}", body="Hi", attachments=[sheet])


def look_up(state):
    query(state, "SELECT * FROM customers")
    state.set("items", ["one@partner.test", "two@partner.test"])


def fail(state):
    raise ValueError(f"No order for {HER}")


letter = Workflow("letter", [ActionStep("send", write)])
each = Workflow("one", [ActionStep("send", lambda state: Email(to=[state.item], subject="News", body="Hello"))])
mailing = Workflow("newsletter", [Step("look_up", look_up), ForEachStep("each", each, "items")])


def tables_that_hold(text):
    with connection.cursor() as cursor:
        names = connection.introspection.table_names()
        return [name for name in names if text in str(cursor.execute(f"SELECT * FROM {name}").fetchall()).lower()]


def printed(*arguments):
    call_command(*arguments, stdout=(out := StringIO()))
    return out.getvalue()


def fates(items):
    return {(item.kind, item.id): item.fate for item in items}


def assert_reads_as_genuine(client, *rows):
    for row in rows:
        for tail in ("", "receipt/") if isinstance(row, Action) else ("",):
            page = client.get(row.get_absolute_url() + tail)
            assert page.status_code == 200
            assert not any(word in text_of(page) for word in ("altered outside", "Broken", HER))
    assert not verification.verify().problems


def test_it_is_listed_and_then_erased_from_every_table_and_nothing_open_is_sent(
    requester, approver, admin, client_for, propose, smtp
):
    sent = testing.run(letter, {"to": HER}, user=requester)
    decisions.approve(sent.run.actions.get(), approver, 1, f"{HER} asked for it")
    waiting, other = (testing.run(letter, {"to": to}, user=requester).run for to in (HER, "bo@partner.test"))
    failed = testing.run(Workflow("failing", [Step("fail", fail)]), user=requester).run
    approved = decisions.approve(propose(key=f"refund:{HER}", body=f"Refund {HER}"), approver, 1)
    schedule = timetable.create(requester, "letter", "0 7 * * *", input={"to": HER})
    Guidance.objects.create(workflow="letter", step="send", number=1, text=f"Be kind to {HER}.", by="admin")
    todo_list.add(requester, f"Call {HER}")
    watches.Pin.objects.create(owner=requester, title="Hers", sql=f"SELECT '{HER}'")
    before, delivered = tables_that_hold(HER), len(smtp.messages)

    listed = json.loads(printed("erase", HER, "--json"))

    assert tables_that_hold(HER) == before
    assert {run["id"]: run["fate"] for run in listed["runs"]} == {
        sent.run.public_id: "erase",
        waiting.public_id: "cancel",
        failed.public_id: "erase",
    }
    assert [len(listed[kind]) for kind in ("actions", "reasons", "files", "guidance", "todos")] == [3, 1, 1, 1, 1]

    result = printed("erase", HER.upper(), "--yes", "--json")
    testing.drain()

    assert json.loads(result)["remaining"] == []
    assert HER not in result
    assert tables_that_hold(HER) == []
    assert StoredFile.objects.count() == 1
    assert not [message for message in smtp.messages[delivered:] if "erased" in str(message)]
    assert [fresh(row).status for row in (waiting, approved, other)] == ["cancelled", "cancelled", "waiting"]
    assert fresh(schedule).is_paused
    assert not Notice.objects.filter(subject__contains="[erased]", status="pending").exists()
    assert_reads_as_genuine(client_for(admin), sent.run, waiting, failed, schedule, *Action.objects.all())
    with pytest.raises(Conflict, match="erased"):
        runs.retry(failed, admin)
    with pytest.raises(Conflict, match="erased"):
        reruns.rerun(fresh(sent.run), admin, "send")


def test_other_peoples_letters_stay_and_the_source_is_named_until_its_owner_replaces_it(
    requester, approver, admin, client_for, add_source, monkeypatch
):
    monkeypatch.setattr(
        sqlite_file, "scrub", lambda *args, **kwargs: True
    )  # which can't be done inside a test's transaction
    others = [[f"customer{number}@partner.test"] for number in range(90)]
    source = add_source("customers.xlsx", workbook(all=[["email"], *others, [HER]]), owner=requester)
    trial = testing.run(mailing, user=requester)
    for action in trial.run.actions.all():
        decisions.approve(action, approver, 1, f"Not {HER}")
    assert trial.proceed().status == "completed"

    report = eraser.erase(admin, HER)

    assert [(item.name, item.owner, item.fate) for item in report.remaining] == [("customers", "requester", "replace")]
    assert report.unread == 0
    with pytest.raises(CommandError, match="not complete") as ending:
        printed("erase", HER, "--yes")
    assert (ending.value.returncode, json.loads(printed("erase", HER, "--yes", "--json"))["complete"]) == (3, False)
    assert fresh(source).current_id == source.current_id
    for action in trial.run.actions.all():
        assert action.current.payload["body"] == "Hello"
        assert "customer89@" in str(action.current.grounds)
        assert_reads_as_genuine(client_for(admin), action, action.batch, trial.run)

    add_source("customers.xlsx", workbook(all=[["email"], *others]), owner=requester)

    assert eraser.erase(admin, HER).remaining == []
    assert SourceVersion.objects.count() == 1
    assert printed("erase", HER, "--yes").startswith("Nothing was erased.")
    assert eraser.look(admin, HER).items == []
    assert tables_that_hold(HER) == []


def test_an_unknown_outcome_is_left_whole_until_it_is_settled_and_is_then_never_sent(propose, approver, admin, smtp):
    action = propose(attachments=[to_json(File("notes.txt", HER))])
    testing.drain()
    decisions.approve(action, approver, 1)
    smtp.fail("kept", "drop")
    testing.drain()

    assert {(item.kind, item.fate) for item in eraser.erase(admin, HER).remaining} == {
        ("actions", "wait"),
        ("files", "wait"),
    }
    assert fresh(action).current.is_intact

    decisions.settle(action, approver, fresh(action).version, "failed", "It never came.")

    assert eraser.erase(admin, HER).remaining == []
    with pytest.raises(Conflict, match="erased"):
        decisions.retry(action, approver, fresh(action).version, "Again")


def test_what_waits_to_be_acted_on_is_stopped_and_no_copy_is_overlooked(requester, admin, client_for, office):
    trigger = triggers.add(None, None, name="orders", workflow="daily_brief", owner=requester)
    Trigger.objects.update(input_json=json.dumps({"cc": "王小明"}))
    queued = Arrival.objects.create(trigger=trigger, is_mail=True, outcome="queued", sender_name="王小明")
    endpoint = Endpoint.objects.create(name="chat", url="https://chat.invalid/")
    ChatNotice.objects.create(endpoint=endpoint, body={"text": "王小明"}, due_at=clock.now() + timedelta(days=1))
    Reading.objects.create(evidence_json=json.dumps({"url": f"/?q={quote('王小明')}"}))
    session = client_for(requester).session
    session["note"] = "王小明" * 50
    session.save()
    office.ask(name="王小明")

    assert eraser.erase(admin, "王小明").remaining == []

    assert (fresh(trigger).is_paused, fresh(queued).outcome) == (True, "skipped")
    assert not any([ChatNotice.objects.exists(), Reading.objects.exists(), session.exists(session.session_key)])
    assert "[erased]" in Call.objects.get().prompt
    assert tables_that_hold("王小明") == []


def test_in_the_data_folder_an_abandoned_copy_is_deleted_and_a_backup_is_named(admin, settings, tmp_path):
    settings.COUNTERSIGN_HOME = tmp_path
    (copy := tmp_path / "scratch-killed").mkdir()
    (copy / scratch.MARK).write_text(HER)
    for path in (copy / scratch.MARK, copy):
        os.utime(path, (0, 0))
    (tmp_path / "backup.gz").write_bytes(gzip.compress(HER.encode() * 9))

    assert fates(eraser.erase(admin, HER).remaining) == {("folder", str(tmp_path / "backup.gz")): "change"}
    assert not copy.exists()


def test_an_account_is_named_and_not_altered(admin, approver):
    report = eraser.erase(admin, approver.email)

    assert fates(report.remaining) == {("accounts", approver.public_id): "change"}
    assert fresh(approver).email == approver.email


def test_an_interrupted_erasure_is_finished_by_the_next(requester, approver, admin, monkeypatch):
    run = testing.run(letter, {"to": HER}, user=requester).run
    with monkeypatch.context() as patch, suppress(ZeroDivisionError):
        patch.setattr(actions, "record_on", lambda *arguments: 1 / 0)
        eraser.erase(admin, HER)
    assert run.actions.get().current.is_intact
    assert not verification.verify().problems

    assert eraser.erase(admin, HER).remaining == []
    assert tables_that_hold(HER) == []
    assert not StoredFile.objects.exists()


@pytest.mark.parametrize(
    "forgery",
    [{"reason": "Fine."}, {"actor": "approver"}, {"erasure_seal": ""}, {"signature": "0" * 64}],
    ids=lambda forgery: next(iter(forgery)),
)
def test_tampering_with_an_erased_entry_is_found(admin, forgery):
    entry = audit.record(admin, "policy.changed", reason=f"{HER} complained")
    checkpoint = verification.checkpoint()
    eraser.erase(admin, HER)
    assert not verification.verify(checkpoint).problems

    AuditEntry.objects.filter(pk=entry.pk).update(**forgery)

    assert f"Entry {entry.number} was altered" in verification.verify().problems[0]


def test_a_forgery_neither_passes_as_erased_nor_becomes_genuine_by_an_erasure(admin, approver, propose):
    erased, borrower, forged = (audit.record(admin, "policy.changed", reason=why) for why in (HER, "A", "B"))
    AuditEntry.objects.filter(pk=forged.pk).update(reason=f"{HER} agreed")
    action = decisions.reject(propose(), approver, 1, f"Ask {HER}")
    Version.objects.update(payload_json=action.current.payload_json.replace("12%", "99%"))

    eraser.erase(admin, HER)
    AuditEntry.objects.filter(pk=borrower.pk).update(reason="[erased]", erasure_seal=fresh(erased).erasure_seal)

    assert [entry.pk for entry in AuditEntry.objects.order_by("pk") if not entry.is_intact] == [borrower.pk, forged.pk]
    assert not fresh(action).current.is_intact
    assert not Decision.objects.get().is_genuine


def test_the_page_lists_confirms_and_keeps_no_copy_of_the_text(admin, auditor, client_for, propose):
    action, client = propose(to=[HER]), client_for(admin)
    assert "too short" in text_of(client.post("/erase/", {"text": "a", "do": "erase"}))
    assert client_for(auditor).post("/erase/", {"text": HER, "do": "erase"}).status_code == 403
    assert action.get_absolute_url() in text_of(client.post("/erase/", {"text": HER, "once": "1"}))
    assert fresh(action).is_open

    result, again = (client.post("/erase/", {"text": HER, "do": "erase", "once": "2"}) for _press in range(2))

    assert "Erased from" in text_of(result)
    assert again.content == result.content
    assert HER not in text_of(result) + str(client.cookies)
    assert tables_that_hold(HER) == []
    assert AuditEntry.objects.filter(event="erasure.ended", actor="admin").count() == 1


@pytest.mark.once
@pytest.mark.django_db(transaction=True)
def test_a_large_sqlite_file_loses_what_was_deleted_long_ago_without_a_vacuum(requester, monkeypatch):
    if connection.vendor != "sqlite":
        return
    monkeypatch.setattr(sqlite_file, "QUICK_TO_VACUUM", 0)
    monkeypatch.setattr(sqlite_file, "_vacuum", pytest.fail)
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA secure_delete = OFF")
        Guidance.objects.create(number=1, text=" " * 9000 + "old.row@kestrel.test " * 9000).delete()
        cursor.execute("PRAGMA secure_delete = ON")

    assert sqlite_file.scrub(Needle("old.row@kestrel.test"), is_still_stored=False)
