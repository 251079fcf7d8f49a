import json
from pathlib import Path

import pytest

RESUME = """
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


@pytest.mark.parametrize("backup", sorted(Path(__file__).parent.glob("*.zip")), ids=lambda path: path.stem)
def test_an_earlier_releases_backup_opens_and_its_waiting_runs_finish(new_stack, backup):
    stack = new_stack(empty=True).add_workflows("tests.project.upgrade.flows")

    stack.manage("restore", backup)

    assert json.loads(stack.shell(RESUME.format(backup=str(backup)))) == {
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
