"""An installation with one of everything. The member `requester` owns it all, and has marked it PRIVATE."""

import pytest

from approvals import ActionStep, Email
from approvals.delivery import permissions
from approvals.models import Policy, Rule
from approvals.policy import endpoints, policies
from approvals.review import decisions, intake
from project.accounts import first_admin, groups, key_check, passwords, people
from project.accounts.models import Token
from project.accounts.sign_in import factors
from project.flows.report.terms import Report
from project.reports import roster as reports
from project.triggers import roster as triggers
from project.watch import roster as watches
from project.watch.forms import WatchForm
from tests.project.everything.routes import ENDPOINT_PATH, LETTER, MAILING, PRIVATE, SALES, WATCH
from tests.support.sources import ics
from workflows import File, ForEachStep, QuestionStep, Step, Workflow, testing
from workflows.files.file import to_json
from workflows.mail import mailer
from workflows.mail.outbox import SavedMail
from workflows.support import clock
from workflows.todos import todo_list as todos
from workflows.triggers.schedules import timetable as schedules

# Long, and in both scripts, which is what breaks a layout.
TITLE = f"{PRIVATE} 第三季北區門市營收與庫存周轉檢討會議的後續追蹤事項 " + "Quarterly_" * 6


def fail(state):
    raise ValueError(TITLE)


def notes():
    return File(f"{TITLE}.txt", PRIVATE)


def saved(requester):
    mailer.save(mailer.Mail(to=[], subject=TITLE, body="", message_id="<1@x>", attachments=[notes()]), [requester])
    return SavedMail.objects.get(message_id="<1@x>")


def runs(requester):
    def write(state):
        state.result = TITLE

    def run(name, step):
        return testing.run(Workflow(name, [step]), user=requester).run

    waiting = run("asking", QuestionStep("ask", lambda state: TITLE))
    return {
        "finished": run("writing", Step("write", write)),
        "filed": run("filing", Step("file", lambda state: setattr(state, "result", notes()))),
        "failed": run("failing", Step("fail", fail)),
        "waiting": waiting,
        "question": waiting.waits.get(),
    }


def actions(requester, approver, smtp):
    def propose():
        return intake.propose(requester, "email", {**LETTER, "subject": TITLE, "attachments": [to_json(notes())]})

    def send(phase, how):
        testing.drain()  # the notices, which would use up the fault
        action = propose()
        testing.drain()
        decisions.approve(action, approver, 1, "")
        smtp.fail(phase, how)
        testing.drain()
        return action

    def permit():
        arguments = {"command": TITLE, "old_string": "a\nb", "new_string": f"a\n{TITLE}"}
        payload = {"tool": "Bash", "arguments": arguments}
        return decisions.approve(
            intake.propose(requester, "permission", payload, reason=TITLE, token=TITLE), approver, 1
        )

    def each(state):
        return Email(**LETTER | {"subject": f"{TITLE} {state.item}"})

    steps = [Step("list", lambda state: state.set("items", [TITLE, "Two"]))]
    steps += [ForEachStep("each", Workflow("one", [ActionStep("send", each)]), "items")]
    batched = testing.run(Workflow("batching", steps), user=requester).run.actions.first()
    return {
        "batched": batched,
        "batch": batched.batch,
        "pending": propose(),
        "permitted": permit(),
        "claimed": permissions.claim(permit(), requester, "agent"),
        "refused": send("body", "550 No"),
        "unknown": send("kept", "drop"),
    }


def sources(requester, add_source, site):
    site.pages["/stock.csv"] = "item,boxes\ntea,3\n"
    return {
        "table": add_source("sales.csv", SALES, owner=requester),
        "document": add_source("handbook.md", f"# Refunds\n\n{TITLE}\n", owner=requester),
        "calendar": add_source(
            "team.ics", ics(f"DTSTART:20200101T090000Z|RRULE:FREQ=DAILY|SUMMARY:{TITLE}"), owner=requester
        ),
        "linked": add_source("stock.csv", link=f"{site.url}/stock.csv", owner=requester),
    }


def routines(requester):
    terms = WatchForm({**WATCH, "title": TITLE})
    assert terms.is_valid(), terms.errors
    paused, deleted = schedules.create(requester, "daily_brief", "0 8 * * *"), todos.add(requester, "Gone")
    schedules.pause(paused, requester)
    todos.delete(deleted)
    return {
        "schedule": schedules.create(requester, "daily_brief", "0 7 * * *", title=TITLE),
        "paused": paused,
        "trigger": triggers.add(None, None, name=TITLE[:100], workflow="daily_brief", owner=requester),
        "watch": watches.save_watch(requester, None, terms.terms, "0 9 * * *", "UTC"),
        "pin": watches.save_pin(requester, None, TITLE, WATCH["sql"]),
        "todo": todos.add(requester, TITLE),
        "deleted": deleted,
    }


def governance(admin, requester, site):
    rule = Rule(policy=Policy(kind="task"), effect=Rule.Effect.REVIEW)
    when = [{"field": "priority", "test": "is", "value": "high"}]
    factors.add(guarded := people.add(admin, "guarded", "reviewer"), "authenticator", factors.new_secret(), 0)
    return {
        "guarded": guarded,
        "rule": policies.set_rule(admin, rule, name="Urgent", effect="review", conditions=when, quorum=2),
        "endpoint": endpoints.add(admin, "crm", site.url + ENDPOINT_PATH),
        "token": Token.objects.issue(requester, TITLE[:100])[0],
        "claimant": people.add(admin, "claimant", "member", unconfirmed_email="claimed@example.com"),
        "invited": people.add(admin, "newcomer", "member", groups=[groups.add(admin, "Finance")]),
        "deactivated": people.change(admin, people.add(admin, "leaver", "member"), is_active=False),
    }


@pytest.fixture
def cast(requester, outsider, approver, auditor, admin):
    return {"member": requester, "other member": outsider, "reviewer": approver, "auditor": auditor, "admin": admin}


@pytest.fixture
def things(cast, requester, approver, admin, no_workers, smtp, add_source, linked_site, crm):
    """What the addresses in `routes` are filled in with."""
    key_check.require_same_key()  # as every command does first
    made = {
        **runs(requester),
        **actions(requester, approver, smtp),
        **sources(requester, add_source, linked_site),
        "report": reports.save(
            requester,
            None,
            Report(title=TITLE[:80], to="ops@example.com", queries=[{"heading": TITLE[:80], "sql": WATCH["sql"]}]),
            "0 9 * * 1",
            "UTC",
        ),
        "mailing": testing.run(
            "write_to_each_row", {**MAILING, "sql": "SELECT 'a@example.com' AS email", "preview": True}, user=requester
        ).run,
        "asked": testing.run("ask", {"question": TITLE, "sql": WATCH["sql"]}, user=requester).run,
        "saved": saved(requester),
        "tools": crm.row,
        "rehearsal": testing.run("rehearsal", {"workflow": "reply", "step": "draft"}, user=admin).run,
        **routines(requester),
        **governance(admin, requester, linked_site),
    }
    return {
        **{name: thing.public_id for name, thing in made.items()},
        "digest": notes().digest,
        "owner": requester.pk,
        "mcp": crm.url,
        "today": clock.now().date(),
        "setup": first_admin.key(),
        "invitation": passwords.new_link(None, made["invited"]).partition("/password/")[2].rstrip("/"),
    }
