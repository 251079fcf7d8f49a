"""A backlog of mail, behind a small mailbox and behind one twenty times the size."""

import time

from benchmarks.installation import Stack
from tests.support.imap import Dovecot, Mailbox, letter
from tests.support.servers import wait_for

WAITING = 1000


def backlog(stack: Stack) -> None:
    server = Dovecot().start()
    try:
        for old in (WAITING, 20 * WAITING):
            _read(stack, Mailbox(server), old)
    finally:
        server.remove()


def _read(stack: Stack, mailbox: Mailbox, old: int) -> None:
    def receive(count: int) -> None:
        one = letter("Where is my order?\n" * 100, Message_ID="<NUMBER@x.test>").as_bytes()
        mailbox.receive(*(one.replace(b"NUMBER", b"%d.%d" % (number, time.time_ns())) for number in range(count)))

    def count(rows: str) -> int:
        return int(stack.sql(f"SELECT count(*) FROM {rows}")[0][0])

    stack.kill_everything()
    for _ in range(old // WAITING):
        receive(WAITING)
    stack.manage(
        "triggers", "add", mailbox.user, "--workflow", "reply", "--owner", "requester", "--mailbox", mailbox.url
    )
    receive(WAITING)
    stack.sql("UPDATE triggers_trigger SET due_at = created_at")
    before, began = count("workflows_run"), time.monotonic()
    stack.up()
    wait_for(lambda: count("workflows_run") == before + WAITING, "the runs", 600, pause=0.5)
    started = time.monotonic() - began
    wait_for(lambda: count("approvals_action") == before + WAITING, "the drafts", 600, pause=0.5)
    drafted = time.monotonic() - began
    wait_for(lambda: not count("triggers_trigger WHERE noted_to < old_to"), "the old mail to be noted", 600, pause=0.5)
    print(
        f"{WAITING} messages behind {old} old ones: all are runs {started:.1f} s after `up`, and drafts after "
        f"{drafted:.1f} s; {stack.megabytes():.0f} MB afterwards"
    )
