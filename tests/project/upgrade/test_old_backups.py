import json
from pathlib import Path

import pytest

BACKUPS = sorted(Path(__file__).parent.glob("*.zip"))
THAT_DAY = """
import json, zipfile
from datetime import datetime
from django.test import Client
from approvals.review import decisions
from approvals.models import Action
from project.accounts.models import User
from workflows import stand_ins
from workflows.support import clock
from workflows import testing
from workflows.models import Run
from workflows.mail.outbox import SavedMail
from workflows.triggers.schedules.models import Schedule

# Back to the day of the backup, before its deadlines passed.
manifest = json.loads(zipfile.ZipFile({backup!r}).read("manifest.json"))
stand_ins.move_clock(datetime.fromisoformat(manifest["made_at"]) - clock.now())
"""
RESUME = """
sent, unsent, asked = map(testing.Trial, Run.objects.filter(workflow__in=["invoice", "enquiry"]).order_by("pk"))
before = [trial.status for trial in (sent, unsent, asked)]
admin = Client(headers={{"Host": "localhost"}})
admin.force_login(User.objects.get(username="admin"))
pages = [row.get_absolute_url() for model in (Run, Action, Schedule) for row in model.objects.all()]
unopened = [page for page in pages if admin.get(page).status_code != 200]
action = unsent.run.actions.get()
decisions.approve(action, User.objects.get(username="approver"), action.version, "")
asked.answer("yes")
testing.advance(3600)
print(json.dumps({{
    "unopened": unopened,
    "before": before,
    "after": [(trial.status, trial.result) for trial in (sent, unsent, asked)],
    "gathered": [trial.path.count("gather") for trial in (sent, unsent, asked)],
    "emails": SavedMail.objects.filter(subject="帳單").count(),
}}))
"""
BATCHES_AND_AGENTS = """
from approvals.learning import guidance
from approvals.models import AuditEntry, Batch
from approvals.proposals.drafts import model_of
from workflows.support import vault
from workflows.triggers.models import Trigger

requester, approver = (User.objects.get(username=name) for name in ("requester", "approver"))
batch, permission = Batch.objects.get(), Action.objects.get(kind="permission")
before = list(batch.actions.order_by("pk").values_list("status", flat=True))
for action in batch.actions.filter(status="pending_approval"):
    decisions.approve(action, approver, action.version)
trial = testing.Trial(batch.run).proceed()
print(json.dumps({{
    "batch": [before, trial.status],
    "files": [model_of(each.current).attachments[0].read().decode() for each in batch.actions.order_by("pk")],
    "permission": [permission.status, permission.current.is_intact, permission.decisions.get().is_genuine],
    "guidance": guidance.in_use("invoice", "total"),
    "webhook": [(trigger.name, vault.decrypt(trigger.secret)[:6]) for trigger in Trigger.objects.all()],
    "erased entries": AuditEntry.objects.exclude(erasure_seal="").exists(),
}}))
"""


@pytest.mark.parametrize("backup", BACKUPS, ids=lambda path: path.stem)
def test_an_earlier_releases_backup_opens_and_its_waiting_runs_finish(new_stack, backup):
    stack = new_stack(empty=True).add_workflows("tests.project.upgrade.flows")

    stack.manage("restore", backup)

    assert json.loads(stack.shell((THAT_DAY + RESUME).format(backup=str(backup)))) == {
        "unopened": [],
        "before": ["completed", "waiting", "waiting"],
        "after": [["completed", "6.60 by 31 January"]] * 3,
        "gathered": [1, 1, 1],
        "emails": 2,
    }
    stack.manage("audit", "verify")
    prices = stack.manage("sources", "query", "SELECT sum(price) FROM prices", "--json").stdout
    assert json.loads(prices)["rows"] == [[200]]
    assert "ten days" in stack.manage("sources", "search", "refunds", "--json").stdout


@pytest.mark.parametrize("backup", [path for path in BACKUPS if path.stem != "0.1.0"], ids=lambda path: path.stem)
def test_batches_files_permissions_guidance_triggers_and_erasures_open_too(new_stack, backup):
    stack = new_stack(empty=True).add_workflows("tests.project.upgrade.flows")

    stack.manage("restore", backup)

    assert json.loads(stack.shell((THAT_DAY + BATCHES_AND_AGENTS).format(backup=str(backup)))) == {
        "batch": [["completed", "pending_approval", "pending_approval"], "completed"],
        "files": ["ann 的對帳單", "bo 的對帳單", "cy 的對帳單"],
        "permission": ["approved", True, True],
        "guidance": "請用繁體中文。",
        "webhook": [["orders", "whsec_"]],
        "erased entries": True,
    }
