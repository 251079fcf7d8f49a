"""From a real IMAP server to a real SMTP server, through real processes that are killed on the way."""

import io
import json

import openpyxl
from aiosmtpd.smtp import AuthResult
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.imap import CUSTOMER, letter
from tests.support.servers import wait_for
from tests.support.smtp import Smtp

FLOWS = """
import pathlib, time
from approvals import ActionStep, Email
from workflows import File, Step, Workflow, query

def look_up(state):
    rows = query(state, "SELECT item FROM orders", within={"orders": {"email": state.input["sender"]}})
    state.set("orders", File.from_table("orders.xlsx", rows))
    if not (began := pathlib.Path("began")).exists():
        began.touch()
        time.sleep(60)

def answer(state):
    return Email.reply(state.input, body="Here it is.", attachments=[state.get("orders")])

desk = Workflow("desk", [Step("look_up", look_up), ActionStep("answer", answer)])
"""


def test_one_threaded_reply_arrives_though_a_process_is_killed_at_each_stage(stack, mailbox, page, request, tmp_path):
    def signs_in(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == b"smtp-password")

    tls = {"tls_context": mailbox.server.server_context(), "require_starttls": True}
    smtp = Smtp(authenticator=signs_in, auth_required=True, **tls).start()
    request.addfinalizer(smtp.stop)
    stack.write_workflows(FLOWS).env |= {
        "EMAIL_URL": f"smtp+tls://desk:smtp-password@127.0.0.1:{smtp.port}",
        "SSL_CERT_FILE": str(mailbox.server.trusted),
        "COUNTERSIGN_LEASE_SECONDS": "2",
    }
    (stack.folder / "orders.csv").write_text(f"email,item\n{CUSTOMER},Teapot\nlin@else.test,Cup\n")
    stack.manage("sources", "add", "orders.csv")
    terms = ["--workflow", "desk", "--owner", "requester", "--mailbox", mailbox.tls_url, "--every", "1", "--json"]
    assert json.loads(stack.manage("triggers", "add", "desk", *terms).stdout)["status"] == "on"
    message = mailbox.receive(letter("Please send my orders."))

    stack.start("web", "runs", "scheduler")
    wait_for(lambda: stack.sql("SELECT 1 FROM triggers_arrival"), "the message to be read")
    stack.restart("scheduler")
    wait_for((stack.folder / "began").exists, "the run to begin")
    stack.restart("runs")
    [(action,)] = wait_for(lambda: stack.sql("SELECT public_id FROM approvals_action"), "the draft")

    sign_in(page, stack, "approver").goto(f"{stack.url}/inbox/{action}/edit/")
    expect(page.locator("#cause")).to_contain_text("Please send my orders.")
    (tmp_path / "條款.txt").write_text("Terms")
    page.set_input_files("[type=file]", tmp_path / "條款.txt")
    page.get_by_role("button", name="Save and review").click()
    with page.expect_download() as opened:
        page.get_by_role("link", name="orders.xlsx").click()
    wait_for(lambda: stack.get(f"/actions/{action}")["version"] == 2)
    page.locator("[value=approve]").dblclick()
    stack.wait_for_action(action, "approved")

    stack.sql("DELETE FROM notices_notice")  # So that the reply is what meets the fault.
    smtp.fail("rcpt", "hang")
    stack.start("sending")
    wait_for(smtp.hanging.is_set, "the sender to reach the mail server")
    stack.kill("sending")
    smtp.release()
    stack.start("sending").wait_for_action(action)

    [sent] = smtp.to(CUSTOMER)
    assert (sent["In-Reply-To"], sent["References"].strip(), sent.text) == (*[message["Message-ID"]] * 2, "Here it is.")
    files = {part.get_filename(): part.get_payload(decode=True) for part in sent.iter_attachments()}
    assert files == {"orders.xlsx": opened.value.path().read_bytes(), "條款.txt": b"Terms"}
    assert list(openpyxl.load_workbook(io.BytesIO(files["orders.xlsx"])).active.values) == [("item",), ("Teapot",)]
    assert (stack.sql("SELECT count(*) FROM workflows_run WHERE workflow = 'desk'"), mailbox.flags()) == (
        [(1,)],
        [set()],
    )
