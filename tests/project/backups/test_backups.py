import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from zipfile import ZipFile

import pytest

from approvals import ActionStep, Email
from approvals.models import Action
from approvals.policy.policies import set_policy
from approvals.review import decisions
from project.accounts import passwords
from project.backups import aftermath, backup, restore
from tests.project.story import LETTER
from tests.support.approvals import add_rule
from tests.support.servers import wait_for
from workflows import QuestionStep, Workflow, stand_ins, testing
from workflows.definitions import registry
from workflows.support.refusals import Conflict, Invalid
from workflows.triggers.schedules import timetable

COUNTING = """
import time
from workflows import Step, Workflow

def count(state):
    time.sleep(0.1)
    state.set("count", state.get("count", 0) + 1)
    state.result = state.get("count")

counting = Workflow("counting", [Step(f"step{number}", count) for number in range(20)])
"""
UNFINISHED = "SELECT public_id FROM workflows_run WHERE finished_at IS NULL"
SECURED = ["accounts_user", "approvals_auditentry", "approvals_audithead", "approvals_switches", "notices_notice"]
AUDIT = "tables/approvals_auditentry.jsonl"


def tables(path):
    with ZipFile(path) as file:
        return {
            name: [json.loads(line) for line in file.read(name).splitlines()]
            for name in file.namelist()
            if name.startswith("tables/")
        }


@pytest.mark.once
def test_a_backup_made_under_load_restores_into_postgresql_and_every_run_finishes(stack, new_stack, request):
    stack.write_workflows(COUNTING).start("web", "runs", COUNTERSIGN_LEASE_SECONDS="3")
    waiting = stack.post("/actions", {"kind": "email", "payload": LETTER})
    stop, file = threading.Event(), stack.folder / "backup.zip"

    def keep_busy():
        while not stop.wait(0.05):
            if len(stack.sql(UNFINISHED)) < 8:
                stack.start_run("counting")

    with ThreadPoolExecutor() as threads:
        load = threads.submit(keep_busy)
        try:
            wait_for(lambda: stack.sql("SELECT 1 FROM workflows_run WHERE status = 'completed'"), "a finished run")
            stack.manage("backup", file)
        finally:
            stop.set()
        load.result()
    stack.kill_everything()
    # Whichever database is under test, the backup goes into PostgreSQL.
    new = new_stack(empty=True, postgres=None if stack.redis else request.getfixturevalue("own_postgres"))
    new.write_workflows(COUNTING).tokens = stack.tokens

    new.manage("restore", file)

    new.manage("backup", new.folder / "again.zip")
    before, after = tables(file), tables(new.folder / "again.zip")
    assert {name for name in before if before[name] != after[name]} <= {f"tables/{one}.jsonl" for one in SECURED}
    assert after[AUDIT][: len(before[AUDIT])] == before[AUDIT]
    assert file.stat().st_mode & 0o077 == 0
    new.start()
    new.start_run("counting")
    new.approve(waiting["id"])
    new.wait_for_action(waiting["id"])
    wait_for(lambda: not new.sql(UNFINISHED), "every run to finish")
    assert set(new.sql("SELECT status, result_json FROM workflows_run")) == {("completed", "20")}
    done = "SELECT count(*) FROM workflows_attempt WHERE status = 'completed' GROUP BY run_id"
    assert set(new.sql(done)) == {(20,)}
    new.manage("audit", "verify")


@pytest.mark.once
def test_a_damaged_backup_restores_nothing_and_a_whole_one_asks_again_about_what_was_on_its_way(stack, new_stack):
    whole, damaged = stack.folder / "whole.zip", stack.folder / "damaged.zip"
    stack.shell(f"""
        from approvals.review import decisions, intake
        from project.accounts import people
        action = intake.propose(people.named("requester"), "email", {LETTER!r}, None)
        decisions.approve(action, people.named("approver"), action.version, "")
    """)
    stack.manage("backup", whole)
    with ZipFile(whole) as source, ZipFile(damaged, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, b"" if "decision" in name else source.read(name))
    new = new_stack(empty=True)

    assert "is damaged" in new.manage("restore", damaged, check=False).stderr
    assert new.sql("SELECT count(*) FROM accounts_user") == [(0,)]

    said = new.manage("restore", whole).stdout
    assert all(part in said for part in ("is rolled back", "Open actions: 1.", "Each returns to the inbox"))
    new.shell("from workflows import testing; testing.drain()")
    assert new.sql("SELECT status FROM approvals_action") == [("pending_approval",)]


@pytest.mark.django_db(transaction=True)
def test_neither_command_overwrites_anything_and_a_strange_file_is_refused(admin, tmp_path, settings):
    file = tmp_path / "backup.zip"
    backup.write(file)
    (tmp_path / "notes.txt").write_text("Not a backup")
    with ZipFile(file) as source, ZipFile(tmp_path / "later.zip", "w") as later:
        later.writestr("manifest.json", source.read("manifest.json").replace(b"0001_initial", b"0999_later"))

    for refusal, message, attempt in [
        (Conflict, "already exists", lambda: backup.write(file)),
        (Invalid, "could not be written", lambda: backup.write(tmp_path / "missing/backup.zip")),
        (Conflict, "in use", lambda: restore.restore(file)),
        (Invalid, "not a Countersign backup", lambda: restore.restore(tmp_path / "notes.txt")),
        (Invalid, "could not be read", lambda: restore.restore(tmp_path / "missing.zip")),
        (Invalid, "later version", lambda: restore.restore(tmp_path / "later.zip")),
    ]:
        with pytest.raises(refusal, match=message):
            attempt()
    admin.refresh_from_db()


def test_an_empty_data_folder_is_not_backed_up(db, tmp_path):
    with pytest.raises(Invalid, match="holds no installation"):
        backup.write(tmp_path / "backup.zip")
    assert list(tmp_path.iterdir()) == []


def test_what_a_backup_brings_back_is_marked_as_possibly_sent_and_lets_nobody_in(
    propose, requester, admin, client_for, client
):
    set_policy(admin, "email", autonomy="automatic")
    add_rule(admin, "email", "Ours")
    ours = {**LETTER, "to": [requester.email]}
    steps = [QuestionStep("go", "Go?"), ActionStep("send", lambda state: Email(**ours))]
    waiting, unfinished = propose(), testing.run(Workflow("w", steps), user=requester)
    browser, link = client_for(requester), passwords.new_link(None, requester)

    aftermath.secure("2027-01-01")

    assert (browser.get("/").status_code, client.get(link).status_code) == (302, 403)
    later = unfinished.answer("Yes").run.actions.get()
    admin.refresh_from_db()
    for action in (waiting, later):
        assert action.status == "pending_approval"
        assert "may already have been sent" in client_for(admin).get(action.get_absolute_url()).text
    assert propose(**ours).status == "approved"


def test_what_was_approved_before_a_restore_is_sent_only_if_it_is_approved_again(propose, approver, smtp):
    action = decisions.approve(propose(to=["ann@partner.test"]), approver, 1)

    aftermath.secure("2027-01-01")
    testing.drain()

    action.refresh_from_db()
    assert (action.status, smtp.to("ann@partner.test")) == ("pending_approval", [])
    assert "may have been sent since" in action.reason
    decisions.approve(action, approver, 1)
    testing.drain()
    assert len(smtp.to("ann@partner.test")) == 1


def test_no_rule_approves_what_a_restored_schedule_makes_up(requester, admin, monkeypatch):
    set_policy(admin, "email", autonomy="automatic")
    add_rule(admin, "email", "Ours")
    send = ActionStep("send", lambda state: Email(**{**LETTER, "to": [requester.email]}))
    monkeypatch.setitem(registry.load(), "hourly", Workflow("hourly", [send]))
    timetable.create(requester, "hourly", "@hourly", may_overlap=True)
    stand_ins.move_clock(timedelta(hours=1))

    aftermath.secure("2027-01-01")
    testing.drain()
    testing.advance(3600)

    assert list(Action.objects.order_by("pk").values_list("status", flat=True)) == ["pending_approval", "completed"]
