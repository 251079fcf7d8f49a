"""`run_workflow`, as a workflow's author uses it."""

import json

FLOWS = """
from approvals import ActionStep, Email, Task
from workflows import QuestionStep, Step, Workflow, notify, query

def count(state):
    state.set("boxes", query(state, "SELECT sum(boxes) FROM stock").result["rows"][0][0])
    notify(state.user, "Counted", "All of it")

def letter(state):
    return Email(to=["mill@example.com"], subject=f"Order {state.get('boxes')} boxes", body="Please.")

def slip(state):
    return {}["price"]

order = Workflow("order", [
    Step("count", count, timeout=60), ActionStep("email", letter), ActionStep("task", lambda s: Task(title="Chase it"))
])
broken = Workflow("broken", [Step("slip", slip)])
asks = Workflow("asks", [QuestionStep("boxes", "How many?", validate=int), ActionStep("email", letter)])
"""
TABLES = ["workflows_run", "approvals_action", "approvals_policy", "approvals_auditentry", "notices_notice"]


def test_a_dry_run_reads_the_real_sources_shows_every_draft_and_leaves_no_trace(stack):
    (stack.folder / "stock.csv").write_text("tea,boxes\noolong,30\ngreen,10\n")
    stack.write_workflows(FLOWS).manage("sources", "add", "stock.csv", "--name", "stock")

    def traces():
        queued = sorted(file for file in stack.home.rglob("*") if {"queue", "scratch-copy"} & set(file.parts))
        return queued, [stack.sql(f"SELECT * FROM {table}") for table in TABLES]

    before = traces()
    done = stack.manage("run_workflow", "order", "--dry-run", "--json", "--user", "admin")
    email, task = json.loads(done.stdout)["drafts"]
    assert (email["payload"]["subject"], task["payload"]["title"]) == ("Order 40 boxes", "Chase it")
    assert "subject: Order 40 boxes" in done.stderr
    assert traces() == before


def test_a_dry_run_is_given_its_answers_and_so_reaches_the_draft(stack):
    done = stack.write_workflows(FLOWS).manage("run_workflow", "asks", "--dry-run", "--answer", "12")
    assert "subject: Order 12 boxes" in done.stdout


def test_a_step_that_raises_prints_the_authors_traceback(stack):
    done = stack.write_workflows(FLOWS).manage("run_workflow", "broken", check=False)
    frames = [line.strip() for line in done.stdout.splitlines() if line.strip().startswith("File ")]
    assert frames == [f'File "{stack.folder / "my_flows.py"}", line 13, in slip']
    assert (done.returncode, "KeyError" in done.stdout) == (1, True)
