"""Stores a backup for later versions to open: python -m tests.project.upgrade.make 0.2.0

Run it at each release that changes a stored format. Never make an earlier release's file again.
"""

import sys
import tempfile
from pathlib import Path

from tests.support.stack import Stack

FILL = """
from approvals import decisions
from project.accounts import people
from workflows import testing
from workflows.sources.todos import changes

people.add(None, "admin", "admin")
requester, approver = people.add(None, "requester", "member"), people.add(None, "approver", "reviewer")
changes.add(requester, "繳電費")
sent = testing.run("invoice", user=requester)
action = sent.run.actions.get()
decisions.approve(action, approver, action.version, "Checked.")
assert sent.proceed().status == "completed"
assert testing.run("invoice", user=requester).status == testing.run("enquiry", user=requester).status == "waiting"
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        stack = Stack(Path(folder)).add_workflows("tests.project.upgrade.flows")
        (stack.folder / "prices.csv").write_text("item,price\n茶,120\ncoffee,80\n")
        stack.shell(FILL)
        stack.manage("sources", "add", "prices.csv", "--name", "prices")
        print(stack.manage("backup", Path(__file__).resolve().with_name(f"{sys.argv[1]}.zip")).stdout)
