"""Month-end at two sizes: a reminder for each overdue invoice, from the query to the last email."""

import re
import time
from statistics import median

import httpx2

from benchmarks.installation import Stack
from tests.support.cast import PASSWORD
from tests.support.month_end import invoices, ticks
from tests.support.servers import wait_for
from tests.support.smtp import Smtp

SIZES = (200, 2000)


def month_end(stack: Stack) -> None:
    smtp = Smtp().start()
    try:
        stack.write_workflows("from tests.support.month_end import reminders\nflow = reminders()").up(
            EMAIL_URL=smtp.url
        ).wait_for_workers()
        with httpx2.Client(base_url=stack.url, timeout=600, follow_redirects=True) as browser:
            browser.get("/login/")
            _post(browser, "/login/", {"username": "approver", "password": PASSWORD})
            for size in SIZES:
                _measure(stack, browser, size)
    finally:
        smtp.stop()


def _post(browser: httpx2.Client, address: str, data: dict[str, object]) -> httpx2.Response:
    return browser.post(address, data={**data, "csrfmiddlewaretoken": browser.cookies["csrftoken"]})


def _measure(stack: Stack, browser: httpx2.Client, size: int) -> None:
    def count(status: str) -> int:
        return int(stack.sql(f"SELECT count(*) FROM approvals_action WHERE status = '{status}'")[0][0])

    (stack.folder / "invoices.csv").write_text(invoices(size))
    stack.manage("sources", "add", "invoices.csv")
    stored, sent_before, began = stack.stored_bytes(), count("completed"), time.monotonic()
    run = stack.start_run("reminders")
    wait_for(lambda: count("pending_approval") == size, "the drafts", 900, pause=0.25)
    proposing, stored = time.monotonic() - began, stack.stored_bytes() - stored

    address = re.findall(r"/inbox/batches/\w+/", browser.get("/inbox/").text)[0]
    pages = [browser.get(address) for _ in range(7)]
    began = time.monotonic()
    _post(browser, f"{address}decide/", {"decision": "approve", "action": ticks(pages[-1])}).raise_for_status()
    approving = time.monotonic() - began
    wait_for(lambda: count("completed") == sent_before + size, "the emails", 900, pause=0.25)
    sending = time.monotonic() - began
    stack.wait_for_run(run, seconds=300)
    print(
        f"A batch of {size}: proposed in {proposing:.1f} s, {stored / 1e6:.2f} MB stored; its page opens in "
        f"{median(page.elapsed.total_seconds() for page in pages) * 1000:.0f} ms; approved in {approving:.1f} s, "
        f"and all sent {sending:.1f} s after the press"
    )
