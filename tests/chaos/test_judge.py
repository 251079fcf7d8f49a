"""Every promise can be broken: a clean record is spoilt in one way at a time."""

import subprocess
import sys
from dataclasses import replace

import pytest

from chaos import judge
from chaos.orders import STEPS
from chaos.record import Decision, Effect, Execution, Freeze, Record, content_of

PAYLOAD = {"to": ["a@example.com"], "cc": [], "subject": "1/email", "body": "Hello"}
STAMPS = dict.fromkeys(STEPS, "kept")


@pytest.fixture
def record():
    history = [{"actor": "first", "reason": "Fine"}]
    return Record(
        orders={1: "email"},
        executions=[
            Execution(1, "open", "lost", {}, pid=7, at=1),
            Execution(1, "open", "kept", {}, pid=8, at=2),
            Execution(1, "price", "kept", {"open": "kept"}, pid=8, at=3),
        ],
        decisions=[
            Decision("1/email", "A", 1, "first", "approve", "Fine", content_of(PAYLOAD), "acknowledged", at=4),
            Decision("1/email", "A", 1, "second", "reject", "No", None, "refused", at=4),
        ],
        effects=[Effect("1/email", content_of(PAYLOAD), at=5)],
        notices=["<1>", "<2>"],
        runs=[{"id": "R", "reference": "1", "status": "completed", "result": dict(STAMPS), "error": ""}],
        actions=[{"id": "A", "status": "completed", "payload": PAYLOAD, "history": history}],
    )


def answers(record, *given):
    for decision, answer in zip(record.decisions, given, strict=True):
        decision.answer = answer


def send_the_losing_edit(record):
    edit = content_of(PAYLOAD | {"body": "Edited"})
    record.decisions[1] = replace(record.decisions[1], verb="approve", content=edit, answer="unanswered")
    record.effects[0].content = edit


def run_open_again(record):
    record.executions.append(Execution(1, "open", "late", {}, pid=7, at=30))


def test_a_clean_record_holds(record):
    assert not any(judge.judge(record).values())


def test_what_a_crash_may_fairly_cause_is_no_breach(record):
    answers(record, "unanswered", "unanswered")
    record.effects[0].confirmed = False
    record.shown_unknown.add("1/email")
    record.freezes.append(Freeze(7, is_sender=False, start=0.5, end=29))
    run_open_again(record)
    assert not any(judge.judge(record).values())


BREACHES = [
    (judge.without_approval, "no approval", lambda r: r.decisions.clear()),
    (judge.without_approval, "no approval", lambda r: setattr(r.effects[0], "at", 3)),
    (judge.without_approval, "no approval", lambda r: answers(r, "unanswered", "acknowledged")),
    (judge.twice, "1/email was received 2", lambda r: r.effects.append(r.effects[0])),
    (judge.twice, "Notice <1>", lambda r: r.notices.append("<1>")),
    (judge.differing, "b@example.com", lambda r: r.effects[0].content["envelope"].append("b@example.com")),
    (judge.differing, "Edited", send_the_losing_edit),
    (judge.decisions_lost, "took 2 decisions", lambda r: answers(r, "acknowledged", "acknowledged")),
    (judge.decisions_lost, "missing from the history", lambda r: r.actions[0]["history"].clear()),
    (judge.decisions_lost, "was refused, yet is in", lambda r: answers(r, "refused", "refused")),
    (judge.decisions_lost, "never received", lambda r: r.effects.clear()),
    (judge.steps_repeated, "ran again", run_open_again),
    (judge.steps_repeated, "committed 2 times", lambda r: r.runs[0]["result"].update(open="lost")),
    (judge.runs_astray, "is waiting, not completed", lambda r: r.runs[0].update(status="waiting")),
    (judge.runs_astray, "is cancelled, not completed", lambda r: r.runs[0].update(status="cancelled")),
    (judge.runs_astray, "has 0 runs", lambda r: r.runs.clear()),
    (judge.runs_astray, "has 2 runs", lambda r: r.runs.append(r.runs[0])),
    (judge.runs_astray, "without the work of ['tax']", lambda r: r.runs[0]["result"].pop("tax")),
    (judge.runs_astray, "never received", lambda r: r.effects.clear()),
    (judge.runs_astray, "was undone", lambda r: setattr(r.effects[0], "closed", True)),
    (judge.unknowns_hidden, "no reviewer was asked", lambda r: setattr(r.effects[0], "confirmed", False)),
    (judge.unknowns_hidden, "no reviewer's inbox", lambda r: r.actions[0].update(status="outcome_unknown")),
    (judge.unknowns_hidden, "shown as failed", lambda r: r.actions[0].update(status="failed")),
    (judge.unknowns_hidden, "received 0 times", lambda r: r.effects.clear()),
    (judge.audit_broken, "Entry 3", lambda r: setattr(r, "audit_problem", "Entry 3 is missing.")),
]


@pytest.mark.parametrize(("check", "words", "spoil"), BREACHES)
def test_a_breach_is_reported(record, check, words, spoil):
    spoil(record)
    assert words in " ".join(check(record))


def test_every_promise_has_a_breach_above():
    assert {check for check, *_ in BREACHES} == set(judge.PROMISES.values())


@pytest.mark.parametrize(
    ("name", "sign"),
    [
        ("fencing", "from workflows.engine.commit_sql import NEXT_STEP; print('fence' not in NEXT_STEP)"),
        ("intent", "from workflows.runtime.jobs import JOBS; print(hasattr(JOBS['action'].run, '__wrapped__'))"),
    ],
)
def test_a_sabotage_still_takes_hold(name, sign):
    script = f"import django; from chaos.sabotage import SABOTAGES; SABOTAGES[{name!r}].apply(); django.setup(); {sign}"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "True"
