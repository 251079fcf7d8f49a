import json
from pathlib import Path

import pytest

RESUME = """
import json, sys, zipfile
from datetime import datetime
from approvals import decisions
from project.accounts.models import User
from workflows import clock, testing
from workflows.models import Run
from workflows.notices.models import SavedMail

# Back to the day of the backup, before its deadlines passed.
clock.move(datetime.fromisoformat(json.loads(zipfile.ZipFile({backup!r}).read("manifest.json"))["made_at"]) - clock.now())
sent, unsent, asked = map(testing.Trial, Run.objects.filter(workflow__in=["invoice", "enquiry"]).order_by("pk"))
before = [trial.status for trial in (sent, unsent, asked)]
action = unsent.run.actions.get()
decisions.approve(action, User.objects.get(username="approver"), action.version, "")
asked.answer("yes")
testing.advance(3600)
print(json.dumps({{
    "before": before,
    "after": [(trial.status, trial.result) for trial in (sent, unsent, asked)],
    "gathered": [trial.path.count("gather") for trial in (sent, unsent, asked)],
    "emails": SavedMail.objects.filter(subject="帳單").count(),
}}))
"""


@pytest.mark.parametrize("release", ["0.1.0"])
def test_an_earlier_releases_backup_opens_and_its_waiting_runs_finish(new_stack, release):
    backup = str(Path(__file__).with_name(f"{release}.zip"))
    stack = new_stack(empty=True).add_workflows("tests.project.upgrade.flows")

    stack.manage("restore", backup)

    assert json.loads(stack.shell(RESUME.format(backup=backup))) == {
        "before": ["completed", "waiting", "waiting"],
        "after": [["completed", "6.60 by 31 January"]] * 3,
        "gathered": [1, 1, 1],
        "emails": 2,
    }
    stack.manage("audit", "verify")
    prices = stack.manage("sources", "query", "SELECT sum(price) FROM prices", "--json").stdout
    assert json.loads(prices)["rows"] == [[200]]
