"""The files in deploy/ and compose.yaml, run for real, and what several machines need of each other."""

import http.client
import json
import os
import re
import shlex
import ssl
import subprocess

import httpx2
import pytest
import trustme
import yaml

from tests.project.story import LETTER, brief_then_approve
from tests.support.cast import PASSWORD
from tests.support.servers import free_port, is_listening, program, wait_for
from tests.support.stack import ROOT

SLOW = """
import logging, os, time
from pathlib import Path
from django.conf import settings
from workflows import Step, Workflow

def slow(state):
    if not Path("started").exists():
        Path("started").touch()
        time.sleep(600)
    state.result = "finished"

def leak(state):
    logging.getLogger(__name__).warning("The key is %s", settings.ANTHROPIC_API_KEY)
    raise RuntimeError(f"It refused {settings.ANTHROPIC_API_KEY}")

def tell(state):
    state.result = f"The key is {settings.ANTHROPIC_API_KEY}"

slow_flow = Workflow("slow", [Step("slow", slow)])
leaky_flow = Workflow("leaky", [Step("tell", tell), Step("leak", leak, required=False)])
"""


@pytest.fixture
def https(stack, tmp_path):
    """A client that reaches the stack through deploy/nginx.conf."""
    nginx, port, authority = program("nginx"), free_port(), trustme.CA()
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    site = (ROOT / "deploy/nginx.conf").read_text()
    site = re.sub(r"/etc/letsencrypt/\S+pem", str(tmp_path / "server.pem"), site).replace(":8000", f":{stack.port}")
    site = site.replace("listen 80", f"listen 127.0.0.1:{free_port()}").replace(
        "listen 443", f"listen 127.0.0.1:{port}"
    )
    paths = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    frame = f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {paths} {site} }}"
    (tmp_path / "nginx.conf").write_text(frame)
    stack.env["COUNTERSIGN_URL"] = f"https://localhost:{port}"
    authority.configure_trust(trust := ssl.create_default_context())

    with subprocess.Popen([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as server:
        try:
            wait_for(lambda: is_listening(port), "nginx")
            with httpx2.Client(base_url=stack.env["COUNTERSIGN_URL"], verify=trust, timeout=60) as client:
                yield client
        finally:
            server.terminate()


@pytest.mark.once
def test_the_service_behind_nginx_signs_people_in_securely(stack, https):
    command = re.search(r"ExecStart=\S+ (.*)", (ROOT / "deploy/countersign.service").read_text())[1]
    stack.spawn(*shlex.split(command.replace("8000", str(stack.port))))
    assert "no issues (0 silenced)" in stack.manage("check", "--deploy", "--fail-level", "WARNING").stdout
    stack.wait_until_serving()

    https.get("/login/")
    form = {"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": https.cookies["csrftoken"]}
    signed_in = https.post("/login/", data=form, headers={"Origin": stack.env["COUNTERSIGN_URL"]})

    assert signed_in.status_code == 302
    assert all("Secure" in cookie for cookie in signed_in.headers.get_list("set-cookie"))
    assert "max-age=31536000" in https.get("/users/").raise_for_status().headers["Strict-Transport-Security"]
    insecure = httpx2.get(f"{stack.url}/login/", headers={"X-Forwarded-Proto": "http"})
    assert insecure.headers["Location"] == f"{stack.env['COUNTERSIGN_URL']}/login/"


def test_the_compose_commands_work_with_no_disk_in_common(stack, smtp):
    if not stack.redis:  # SQLite is for one machine, which shares its folder
        homes = dict.fromkeys(["web", "runs", "sending", "scheduler"], stack.home)
    else:
        homes = {name: stack.folder / name for name in ["web", "runs", "sending", "scheduler"]}
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    stack.env.update(EMAIL_URL=smtp.url, COUNTERSIGN_SIGNING_KEY=(stack.home / "signing.key").read_text())

    for name, home in homes.items():
        stack.env["COUNTERSIGN_HOME"] = str(home)
        command = [word.replace("0.0.0.0", "127.0.0.1") for word in services[name]["command"]]
        stack.spawn(*command, *(["--port", stack.port] if name == "web" else []))

    brief_then_approve(stack.wait_until_serving(), smtp)
    with stack.api() as api:
        upload = api.post("/sources", data={"name": "prices"}, files={"file": ("prices.csv", b"price\n120\n80\n")})
    stack.wait_for_run(upload.json()["run"])  # received by one machine, imported by another, and read by the first
    assert stack.post("/sources/query", {"sql": "SELECT sum(price) FROM prices"})["result"]["rows"] == [[200]]
    report = json.loads(stack.manage("doctor", "--json").stdout)
    assert [check["state"] for check in report["checks"]] == ["ok"] * 5 + ["off"] * 2
    stack.manage("audit", "verify")


@pytest.mark.once
def test_a_machine_with_another_key_is_stopped_before_it_signs_anything(stack):
    stack.env["COUNTERSIGN_SIGNING_KEY"] = os.urandom(32).hex()

    refused = stack.manage("worker", check=False)
    assert (refused.returncode, "another signing key" in refused.stderr) == (1, True)

    assert "signing key" not in stack.manage("doctor", "--accept-new-key", check=False).stdout


def test_stopping_finishes_the_delivery_and_the_request_that_are_under_way(stack, smtp):
    stack.sql("UPDATE accounts_user SET email = ''")  # so that no notice meets the fault first
    stack.start("web", "sending", EMAIL_URL=smtp.url)
    sent, waiting = (stack.post("/actions", {"kind": "email", "payload": LETTER})["id"] for _ in range(2))
    smtp.fail("kept", "hang")
    stack.approve(sent)
    wait_for(smtp.hanging.is_set, "the mail server to hold back its reply")
    poll = http.client.HTTPConnection("127.0.0.1", stack.port, timeout=30)
    poll.request("GET", f"/api/v1/actions/{waiting}?wait=60", headers=dict(stack.api().headers))
    stack.get("/runs")  # which the server reads after the poll

    (sender,) = stack.processes("sending")
    sender.terminate()
    stack.stop("web")
    assert json.load(poll.getresponse())["status"] == "pending_approval"
    assert sender.poll() is None
    smtp.release()

    assert sender.wait(30) == 0
    assert stack.sql("SELECT status FROM approvals_action ORDER BY id") == [("completed",), ("pending_approval",)]


def test_a_stopped_worker_hands_its_run_back_at_once_and_no_log_or_reply_holds_a_secret(stack):
    key = 'sk-ant-"quoted"-0123456789'
    stack.write_workflows(SLOW).start("web", "runs", COUNTERSIGN_LEASE_SECONDS="3600", ANTHROPIC_API_KEY=key)
    leaky = stack.wait_for_run(stack.start_run("leaky"))
    run = stack.start_run("slow")
    wait_for((stack.folder / "started").exists, "the step to start")

    stack.stop("runs")
    stack.start("runs", "scheduler")

    assert stack.wait_for_run(run)["result"] == "finished"  # an hour before the lease would have lapsed
    lines = [json.loads(line) for line in stack.log.splitlines() if not line.startswith("Countersign is at")]
    (warning,) = [line for line in lines if line["logger"] == "my_flows"]
    assert (warning["message"], warning["correlation_id"]) == ("The key is [secret]", leaky["id"])
    messages = stack.sql("SELECT error, warnings_json, reasons_json FROM workflows_attempt")
    assert "0123456789" not in f"{stack.log}{leaky}{messages}"
