import json
import zipfile
from pathlib import Path

OLD = Path(__file__).parents[1] / "upgrade" / "0.1.0.zip"
HER, OLD_REASON = "customer@example.com", "Checked."
MORE_OF_HER = f"""
from approvals.review import decisions, intake
from project.accounts import people

attached = {{"name": "notes.txt", "content": "Y3VzdG9tZXJAZXhhbXBsZS5jb20="}}
letter = {{"to": ["{HER}"], "subject": "Hello", "body": "{HER} " * 1000, "attachments": [attached]}}
action = intake.propose(people.named("requester"), "email", letter, None)
decisions.reject(action, people.named("admin"), 1, "{HER.upper()} asked us to stop")
"""
EXPORTS = f"""
from django.core.management import call_command
from project.erasure import eraser

assert eraser.erase(None, "{OLD_REASON}").is_complete
call_command("audit", "verify", "--checkpoint", "checkpoint.json")
call_command("audit", "export", "--json")
call_command("corrections", "export", "invoice")
call_command("backup", "after.zip")
"""


def test_an_upgraded_installation_that_is_running_keeps_no_byte_of_it_and_its_trail_holds(new_stack):
    stack = new_stack(empty=True).add_workflows("tests.project.upgrade.flows")
    stack.manage("restore", OLD)
    stack.start("runs", "sending")
    checkpoint = stack.shell(
        "from django.core.management import call_command\ncall_command('audit', 'checkpoint')\n" + MORE_OF_HER
    )
    (stack.folder / "checkpoint.json").write_text(checkpoint)

    result = json.loads(stack.manage("erase", "-", "--yes", "--json", input=f"{HER}\n").stdout)

    assert (result["complete"], len(result["actions"]), len(result["files"])) == (True, 3, 1)
    assert not [path for path in stack.home.rglob("*") if path.is_file() and HER.encode() in path.read_bytes().lower()]
    exports = stack.shell(EXPORTS)
    with zipfile.ZipFile(stack.folder / "after.zip") as backup:
        exports += "".join(backup.read(name).decode() for name in backup.namelist())
    assert '"erasure_seal"' in exports
    assert HER not in exports.lower()
    assert OLD_REASON not in exports
