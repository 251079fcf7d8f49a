import os
import re
import signal
import subprocess
from pathlib import Path

import httpx2
import pytest

from tests.project.story import brief_then_approve
from tests.support.servers import wait_for
from tests.support.stack import ROOT, is_alive

INSTALLS = Path(os.environ["INSTALLS"])


@pytest.mark.parametrize("way", ["wheel", "git", "dockerfile"])
def test_the_installed_command_runs_a_brief_and_an_approval(new_stack, smtp, way):
    stack = new_stack(empty=True)
    stack.command = [str(INSTALLS / way / "bin/countersign")]
    assert stack.shell("import project; print(project.__file__)").startswith(str(INSTALLS / way))
    for name, role in [("requester", "member"), ("approver", "reviewer"), ("admin", "admin")]:
        stack.manage("users", "add", name, "--role", role)
        stack.tokens[name] = stack.manage("tokens", "add", name).stdout.splitlines()[-1]

    brief_then_approve(stack.up(EMAIL_URL=smtp.url), smtp)

    login = httpx2.get(f"{stack.url}/login/").text
    assert {httpx2.get(stack.url + file).status_code for file in re.findall(r'"(/static/[^"]+)"', login)} == {200}
    # Ours, since Django has a translation of its own for many common words.
    chinese = stack.shell("""
        from django.utils import translation
        with translation.override("zh-hant"):
            print(translation.gettext("A brief for each person"))
    """)
    assert re.search(r"[\u4e00-\u9fff]", chinese)


def test_make_run_serves_from_a_fresh_clone_and_stops_on_ctrl_c(new_stack):
    stack = new_stack(empty=True)
    stack.command = ["make", "--directory", str(INSTALLS / "clone")]
    make = stack.spawn("run", f"ARGS=--port {stack.port}")
    stack.wait_until_serving()

    assert "Create the first admin" in httpx2.get(re.search(r"http\S+/setup/\S+", stack.log)[0]).text
    everyone = make.children(recursive=True)
    os.killpg(make.pid, signal.SIGINT)

    make.wait(60)
    assert not any(map(is_alive, everyone))
    assert "Traceback" not in stack.log


@pytest.mark.parametrize(("verdict", "outcome", "emails"), [("approve", "completed", 1), ("reject", "rejected", 0)])
def test_the_langgraph_agent_in_the_docs_waits_for_the_inbox(stack, smtp, verdict, outcome, emails):
    page = (ROOT / "docs/how-to/propose-from-another-program.md").read_text()
    (example,) = re.findall(r"```python\n(.*?langgraph.*?)```", page, re.S)
    token = stack.manage("tokens", "add", "requester", "--scope", "read", "--scope", "propose").stdout.split()[-1]
    stack.up(EMAIL_URL=smtp.url)
    env = {**stack.env, "COUNTERSIGN_URL": stack.url, "COUNTERSIGN_TOKEN": token}

    with subprocess.Popen([INSTALLS / "agent/bin/python", "-c", example], env=env, stdout=subprocess.PIPE) as agent:
        try:
            (action,) = wait_for(lambda: stack.get("/actions")["items"], "the agent's proposal")
            assert agent.poll() is None
            stack.post(f"/actions/{action['id']}/{verdict}", {"version": 1, "reason": "Checked."}, "approver")
            said = agent.communicate(timeout=60)[0].decode()
        finally:
            agent.kill()

    assert said.strip() == outcome
    assert len(smtp.to("supplier@example.com")) == emails
