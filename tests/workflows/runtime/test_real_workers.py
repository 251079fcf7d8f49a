"""Crashes, freezes and restarts, with real processes, a real broker and a real database."""

import fcntl
import json
import shutil
import time

import psutil
import psycopg
import pytest

from tests.support.servers import wait_for
from tests.support.stack import ROOT, is_alive

LEASE = 2


def install(stack, lease=LEASE):
    shutil.copy(ROOT / "tests/workflows/engine/flows.py", stack.folder / "my_flows.py")
    stack.env["COUNTERSIGN_LEASE_SECONDS"] = str(lease)
    return stack.add_workflows("my_flows")


def trail(stack, run):
    path = stack.folder / f"{run}.trail"
    return path.read_text().split() if path.exists() else []


def start_held(stack):
    run = stack.start_run("held")
    wait_for(lambda: "held" in trail(stack, run), "the step to start")
    return run


def statuses(stack, run, step):
    rows = stack.sql(
        "SELECT a.status FROM workflows_attempt a JOIN workflows_run r ON r.id = a.run_id "
        f"WHERE r.public_id = '{run}' AND a.step = '{step}' ORDER BY a.id"
    )
    return [status for (status,) in rows]


def test_a_killed_workers_run_resumes_at_its_unfinished_step(stack):
    run = start_held(install(stack).start("web", "runs", "scheduler"))
    stack.restart("runs")

    assert stack.wait_for_run(run)["path"] == ["first", "held", "last"]
    assert trail(stack, run) == ["first", "held", "held", "last"]
    assert statuses(stack, run, "held") == ["lost", "completed"]


def test_a_stopped_worker_hands_its_run_back_without_waiting_for_the_lease(stack):
    run = start_held(install(stack, lease=600).start("web", "runs", "scheduler"))
    stack.stop("runs")
    stack.start("runs")

    stack.wait_for_run(run)
    assert trail(stack, run) == ["first", "held", "held", "last"]


def test_a_long_step_lives_on_its_heartbeat_and_a_frozen_workers_write_is_refused(stack):
    run = start_held(install(stack).start("web", "runs", "scheduler"))
    time.sleep(LEASE * 2)
    assert statuses(stack, run, "held") == ["running"]

    stack.freeze("runs")
    # On SQLite a process frozen in the middle of a heartbeat would hold up every writer, so catch it between two.
    while not stack.env["DATABASE_URL"] and not writable(stack):
        stack.thaw("runs")
        time.sleep(0.1)
        stack.freeze("runs")
    stack.start("runs")
    assert stack.wait_for_run(run)["result"] == "attempt 2"

    (stack.folder / "released").touch()
    stack.thaw("runs")
    wait_for(lambda: "Dropped the result of held" in stack.log, "the frozen worker to be refused")
    assert stack.get(f"/runs/{run}")["result"] == "attempt 2"
    assert trail(stack, run) == ["first", "held", "held", "last"]


def writable(stack):
    with (stack.home / "countersign.sqlite3-writers").open("ab") as turn:
        try:
            fcntl.flock(turn, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_repeated_and_early_messages_run_a_step_once(stack):
    install(stack).start("web", "runs", "scheduler")
    run = stack.start_run("flaky")
    stack.shell("""
        import time
        from workflows.engine.driver import DRIVE
        from workflows.models import Branch

        sent = 0
        while sent < 10 or Branch.objects.get().status != "done":
            sent += DRIVE.publish(Branch.objects.get().pk)
            time.sleep(0.02)
    """)

    stack.wait_for_run(run)
    assert trail(stack, run) == ["flaky", "flaky", "last"]
    gap = stack.shell("""
        from workflows.models import Attempt
        first, second = Attempt.objects.filter(step="flaky").order_by("id")
        print((second.started_at - first.finished_at).total_seconds())
    """)
    assert float(gap) >= 3


@pytest.mark.once
def test_a_step_that_kills_its_worker_fails_only_its_own_run(stack):
    bystander = start_held(install(stack).start("web", "runs", "scheduler"))
    poisonous = stack.start_run("poisonous")

    def has_failed():
        if not stack.processes("runs"):
            stack.start("runs")
        return (run := stack.get(f"/runs/{poisonous}"))["status"] == "failed" and run

    assert "worker died 4 times" in wait_for(has_failed, "the run to fail", pause=0.2)["error"]
    assert trail(stack, poisonous) == ["poison"] * 4
    stack.wait_for_run(bystander)


@pytest.mark.once
def test_a_timeout_kills_code_that_will_not_stop_and_costs_other_runs_nothing(stack):
    bystander = start_held(install(stack, lease=30).start("web", "runs", "scheduler"))
    prompt = stack.wait_for_run(stack.start_run("prompt", {"a": "漢"}))
    assert (prompt["result"], prompt["usage"]["output_tokens"]) == ({"a": "漢"}, 4)

    assert "timed out after 1 seconds" in stack.wait_for_run(stack.start_run("stuck"), "failed")["error"]
    pids = map(int, (stack.folder / "spinning").read_text().split())
    left = [psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)]
    wait_for(lambda: not any(map(is_alive, left)), "the step and its child to die")

    (stack.folder / "released").touch()
    assert stack.wait_for_run(bystander)["result"] == "attempt 1"


def test_branches_and_items_really_overlap(stack):
    install(stack, lease=30).start("web", "runs")

    assert stack.wait_for_run(stack.start_run("overlapping"), "completed", "failed")["warnings"] == []
    assert stack.sql("SELECT status FROM workflows_run") == [("completed",)]


def test_a_deploy_while_runs_wait(stack):
    def deploy(old, new):
        stack.write_workflows((stack.folder / "my_flows.py").read_text().replace(old, new))
        stack.stop("runs")  # A killed worker would count as having the old definition for 15 seconds.
        stack.start("runs").restart("web")

    def answer(run):
        stack.post(f"/questions/{run['questions'][0]['id']}/answer", {"answer": "yes"})
        return stack.wait_for_run(run["id"], "completed", "failed")

    install(stack).start("web", "runs", "scheduler")
    first, second = (stack.wait_for_run(stack.start_run("asks"), "waiting") for _ in range(2))

    deploy('"Go on?"), marks("last")', '"Shall I?"), marks("last", retries=2), marks("extra")')
    assert answer(first)["path"] == ["first", "question", "last", "extra"]

    deploy('marks("last", retries=2)', 'marks("renamed")')
    assert "“last” was renamed" in answer(second)["error"]
    stack.post(f"/runs/{second['id']}/retry")
    assert stack.wait_for_run(second["id"])["path"] == ["first", "question", "renamed", "extra"]


def test_an_approval_made_while_redis_is_down_is_kept(new_stack, own_redis, smtp):
    stack = install(new_stack(redis=own_redis), lease=30).start(EMAIL_URL=smtp.url)
    run = stack.wait_for_run(stack.start_run("mails"), "waiting")
    own_redis.flush()
    own_redis.stop()

    began = time.monotonic()
    assert stack.approve(run["actions"][0])["status"] == "approved"
    assert time.monotonic() - began < 10
    queued = stack.start_run("asks")
    own_redis.start()

    stack.wait_for_run(run["id"])
    stack.wait_for_run(queued, "waiting")
    assert len(smtp.to("ops@example.com")) == 1


def test_postgresql_restarting_in_the_middle_of_a_sweep_loses_no_run(new_stack, own_postgres):
    stack = install(new_stack(postgres=own_postgres)).start("web", "runs", "scheduler")
    runs = [start_held(stack) for _ in range(3)]
    stack.kill("runs")
    with pytest.raises(psycopg.OperationalError), psycopg.connect(own_postgres.url) as rival:  # noqa: PT012
        rival.execute(f"SELECT 1 FROM workflows_run WHERE public_id = '{runs[1]}' FOR UPDATE")
        blocked = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
        wait_for(lambda: stack.sql(blocked), "the sweep to reach the locked run")
        own_postgres.restart()
    stack.start("runs")

    wait_for(lambda: stack.sql("SELECT DISTINCT status FROM workflows_run") == [("completed",)], "every run to end")
    assert [trail(stack, run) for run in runs] == [["first", "held", "held", "last"]] * 3


def test_a_database_outage_longer_than_a_lease_fails_nothing_and_drops_no_work(new_stack, own_postgres, smtp):
    smtp.fail("kept", "hang")
    stack = install(new_stack(postgres=own_postgres))
    stack.sql("UPDATE accounts_user SET email = ''")
    stack.start(EMAIL_URL=smtp.url)
    held, reading, mails = start_held(stack), stack.start_run("reading"), stack.start_run("mails")
    [action] = stack.wait_for_run(mails, "waiting")["actions"]
    stack.approve(action)
    wait_for(lambda: smtp.hanging.is_set() and trail(stack, reading), "the email and the step to be under way")

    own_postgres.stop()
    (stack.folder / "released").touch()
    smtp.release()
    time.sleep(LEASE * 1.5)
    own_postgres.start()

    wait_for(lambda: stack.sql("SELECT count(finished_at) FROM workflows_run") == [(3,)], "every run to end")
    assert stack.sql("SELECT DISTINCT status FROM workflows_run") == [("completed",)]
    assert trail(stack, held) == ["first", "held", "last"]
    assert stack.sql("SELECT error FROM workflows_attempt WHERE error > ''") == [
        ("The database could not be reached.",)
    ]
    assert stack.sql("SELECT outcome FROM approvals_delivery") == [("done",)]


@pytest.mark.once
def test_run_workflow_needs_no_worker(stack):
    install(stack, lease=30)
    done = stack.manage("run_workflow", "overlapping", "--json")
    assert json.loads(done.stdout)["status"] == "completed"
    assert "completed  load" in done.stderr
    printing = stack.manage("run_workflow", "chatty", "--json")
    assert (json.loads(printing.stdout)["path"], "one\n" in printing.stderr) == (["here", "apart"], True)

    assert "Waiting for an answer from requester" in stack.manage("run_workflow", "asks", "--user", "requester").stdout
    failed = stack.manage("run_workflow", "stuck", check=False)
    assert (failed.returncode, "timed out" in failed.stderr) == (1, True)
