"""The main pages and the scheduler's passes do no more work for a long history than for a short one."""

from unittest import mock

import pytest
from django.db import connection

from approvals import ActionStep, Email
from benchmarks.scale.copies import copy_run
from workflows import Step, Workflow
from workflows.runtime import sweep
from workflows.testing import run


def work_of(function):
    """Statements on PostgreSQL. SQLite also counts the instructions that it runs for them."""
    function()
    statement, instruction = mock.Mock(side_effect=lambda execute, *query: execute(*query)), mock.Mock(return_value=0)
    watch = getattr(connection.connection, "set_progress_handler", lambda *_: None)
    watch(instruction, 10)
    with connection.execute_wrapper(statement):
        function()
    watch(None, 0)
    return statement.call_count, instruction.call_count


@pytest.mark.parametrize("who", ["requester", "approver", "admin"])
def test_ten_times_the_history_is_no_more_work(request, client_for, requester, approver, who):
    client = client_for(request.getfixturevalue(who))
    finished = run(Workflow("done", [Step("a", print), Step("b", print)]), user=requester).run
    mails = Workflow("mails", [ActionStep("mail", lambda s: Email(to=["ops@example.com"], subject="Hi", body="Hi"))])

    pages = ["/", "/inbox/", "/runs/", run(mails, user=requester).run.get_absolute_url()]

    def measure(copies):
        copy_run(finished.public_id, copies)
        found = {page: work_of(lambda page=page: client.get(page)) for page in pages}
        return found | {"the sweep": work_of(sweep.sweep), "the waker": work_of(sweep.Waker())}

    short, long = measure(100), measure(900)

    for name, (statements, instructions) in short.items():
        assert long[name][0] == statements, name
        assert long[name][1] <= 1.2 * instructions + 10, name
