"""Stores this version's backup, for later versions to open: python -m tests.project.upgrade.make

Run it just before a release. Once a version is released its file must never be made again, so raise the version first.
"""

import shutil
import tempfile
from pathlib import Path

from project import VERSION
from tests.support.stack import Stack

FILL = """
from approvals.review import decisions, intake
from project.accounts import groups, people
from workflows import testing
from workflows.triggers.schedules import timetable as schedules
from workflows.todos import todo_list as todos

admin = people.add(None, "admin", "admin")
requester = people.add(None, "requester", "member", language="zh-hant", time_zone="Asia/Taipei")
approver = people.add(None, "approver", "reviewer", groups=[groups.add(admin, "財務")])
todos.add(requester, "繳電費")
schedules.create(requester, "daily_brief", "0 7 1 1 *")
assert testing.run("daily_brief", user=requester).status == "completed"
sent = testing.run("invoice", user=requester)
action = sent.run.actions.get()
decisions.approve(action, approver, action.version, "Checked.")
assert sent.proceed().status == "completed"
assert testing.run("invoice", user=requester).status == testing.run("enquiry", user=requester).status == "waiting"

batch = testing.run("statements", {"names": ["ann", "bo", "cy"]}, user=requester)
decisions.approve(batch.run.actions.earliest("pk"), approver, 1)
permission = intake.propose(requester, "permission", {"tool": "Bash", "arguments": {"command": "make deploy"}})
decisions.approve(permission, approver, 1)
guidance = intake.propose(admin, "guidance", {"workflow": "invoice", "step": "total", "text": "請用繁體中文。"})
decisions.approve(guidance, admin, 1)
forgotten = intake.propose(requester, "email", {"to": ["gone@example.org"], "subject": "Hi", "body": "Hello"})
decisions.reject(forgotten, approver, 1, "gone@example.org has left")
testing.drain()
"""
SOURCES = {
    "prices.csv": "item,price\n茶,120\ncoffee,80\n",
    "handbook.md": "# Refunds\n\nRefunds are paid within ten days.\n",
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        stack = Stack(Path(folder)).add_workflows("tests.project.upgrade.flows")
        stack.shell(FILL)
        for name, text in SOURCES.items():
            (stack.folder / name).write_text(text)
            stack.manage("sources", "add", name, "--name", Path(name).stem)
        stack.manage("triggers", "add", "orders", "--workflow", "statements", "--owner", "requester", "--webhook")
        stack.manage("erase", "gone@example.org", "--yes")
        stack.manage("backup", "backup.zip")
        print(shutil.copyfile(stack.folder / "backup.zip", Path(__file__).with_name(f"{VERSION}.zip")))
