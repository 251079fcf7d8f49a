"""Every promise can be broken: a clean record is spoilt in one way at a time."""

from dataclasses import asdict, replace
from datetime import UTC, datetime

import pytest

from chaos.judge import PROMISES, decisions, effects, judge, recovery, runs
from chaos.orders import Order
from chaos.record import Cancel, Decision, Effect, Execution, Fault, Freeze, Record, content_of

PAYLOAD = {"to": ["a@example.com"], "cc": [], "subject": "1/email", "body": "Hello"}
ORDER = Order(1, "email", forks=True)


def entry(status, at, actor=None, reason=""):
    return {"status": status, "at": datetime.fromtimestamp(at, UTC).isoformat(), "actor": actor, "reason": reason}


def execution(step, stamp, given, at, pid=8, run="R"):
    return Execution(1, run, step, stamp, given, pid, began=at, at=at)


@pytest.fixture
def record():
    history = [entry("approved", 4, "first", "Fine"), entry("executing", 4.5)]
    result = dict.fromkeys(ORDER.steps, "kept")
    return Record(
        lease=3,
        epoch=0,
        orders={1: ORDER},
        executions=[
            execution("open", "lost", {}, at=1, pid=7),
            execution("open", "kept", {}, at=2),
            execution("price", "kept", {"open": "kept"}, at=3),
        ],
        decisions=[
            Decision("1/email", "A", 1, "first", "approve", "Fine", content_of(PAYLOAD), "acknowledged", at=4),
            Decision("1/email", "A", 1, "second", "reject", "No", None, "refused", at=4),
        ],
        effects=[Effect("1/email", content_of(PAYLOAD), "mail", at=5)],
        notices=["<1>", "<2>"],
        faults=[Fault("kill at step", end=1.5)],
        crowds=[7],
        calls_during_rests=[8],
        signs={1: [0, 1, 2, 3, 4, 5]},
        over={1: 6},
        watched_until=200,
        runs=[{"id": "R", "input": asdict(ORDER), "status": "completed", "result": result, "error": ""}],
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
    record.executions.append(execution("open", "late", {}, at=30, pid=7))


def cancel(record, at):
    record.cancels[1] = Cancel("R", "acknowledged", at)
    record.runs[0]["status"] = "cancelled"


def defer_after_a_cancel(record):
    cancel(record, at=4.6)
    record.deferred["1/email"] = 4.7


def settle(record):
    record.shown_unknown.add("1/email")
    record.decisions.append(Decision("1/email", "A", 2, "first", "settle", "Seen", None, "acknowledged", at=20))
    record.actions[0]["history"].append(entry("completed", 20, "first", "Seen"))


def approve_a_permission(record):
    record.decisions.append(Decision("1/permission", "P", 1, "first", "approve", "Go", {}, "acknowledged", at=4))
    payload = {"tool": "shell", "arguments": {"title": "1/permission"}}
    history = [entry("approved", 4, "first", "Go")]
    record.actions.append({"id": "P", "status": "failed", "payload": payload, "history": history})


def fail_by_accident(record):
    record.orders[1] = replace(ORDER, shape="undone")
    record.runs[0].update(status="failed", error="KeyError")


def never_send(record):
    record.effects.clear()
    record.faults.clear()
    record.actions[0]["status"] = "cancelled"


def crash(record):
    answers(record, "unanswered", "unanswered")
    record.effects[0].confirmed = False
    record.shown_unknown.add("1/email")
    record.freezes.append(Freeze(7, is_sender=False, start=0.5, end=29))
    run_open_again(record)


FAIR = {
    "nothing": lambda r: None,
    "a crash": crash,
    "a cancel while it is being sent": lambda r: cancel(r, at=4.6),
    "a cancel between its approval and its sending": lambda r: (cancel(r, at=4.1), never_send(r)),
    "a cancel that came too late": lambda r: r.cancels.update({1: Cancel("R", "refused", 4.1)}),
    "a receipt lost with its sender": lambda r: (settle(r), r.cut_offs.append(5.1)),
    "a receipt kept by a frozen sender": lambda r: (settle(r), r.freezes.append(Freeze(9, True, 4.9, 25))),
    "a claim that got no answer": lambda r: (approve_a_permission(r), r.claims_unanswered.add("1/permission")),
    "a broken reply that was thrown away": lambda r: r.broken_replies.add("lost"),
}


@pytest.mark.parametrize("what", FAIR)
def test_what_may_fairly_happen_is_no_breach(record, what):
    FAIR[what](record)
    assert not any(judge(record).values())


BREACHES = [
    (effects.without_approval, "no approval", lambda r: r.decisions.clear()),
    (effects.without_approval, "no approval", lambda r: setattr(r.effects[0], "at", 3)),
    (effects.without_approval, "no approval", lambda r: answers(r, "unanswered", "acknowledged")),
    (effects.twice, "1/email was received 2", lambda r: r.effects.append(r.effects[0])),
    (effects.twice, "Notice <1>", lambda r: r.notices.append("<1>")),
    (effects.differing, "b@example.com", lambda r: r.effects[0].content["envelope"].append("b@example.com")),
    (effects.differing, "Edited", send_the_losing_edit),
    (decisions.lost, "took 2 decisions", lambda r: answers(r, "acknowledged", "acknowledged")),
    (decisions.lost, "missing from the history", lambda r: r.actions[0]["history"].clear()),
    (decisions.lost, "was refused, yet is in", lambda r: answers(r, "refused", "refused")),
    (decisions.lost, "never received", lambda r: r.effects.clear()),
    (runs.steps_repeated, "ran again", run_open_again),
    (runs.steps_repeated, "committed 2 times", lambda r: r.runs[0]["result"].update(open="lost")),
    (runs.astray, "is waiting, not completed", lambda r: r.runs[0].update(status="waiting")),
    (runs.astray, "is cancelled, not completed", lambda r: r.runs[0].update(status="cancelled")),
    (runs.astray, "has 0 runs", lambda r: r.runs.clear()),
    (runs.astray, "has 2 runs", lambda r: r.runs.append(r.runs[0])),
    (runs.astray, "without the work of ['tax']", lambda r: r.runs[0]["result"].pop("tax")),
    (runs.astray, "never received", lambda r: r.effects.clear()),
    (runs.astray, "was undone", lambda r: setattr(r.effects[0], "closed", True)),
    (decisions.unknowns_hidden, "no reviewer was asked", lambda r: setattr(r.effects[0], "confirmed", False)),
    (decisions.unknowns_hidden, "no reviewer's inbox", lambda r: r.actions[0].update(status="outcome_unknown")),
    (decisions.unknowns_hidden, "shown as failed", lambda r: r.actions[0].update(status="failed")),
    (decisions.unknowns_hidden, "received 0 times", lambda r: r.effects.clear()),
    (decisions.audit_broken, "Entry 3", lambda r: setattr(r, "audit_problem", "Entry 3 is missing.")),
    (effects.after_cancel, "began after its run was cancelled", lambda r: cancel(r, at=4.1)),
    (effects.after_cancel, "turned away", defer_after_a_cancel),
    (effects.crowding, "held 8", lambda r: r.crowds.append(8)),
    (effects.pestering, "9 more calls", lambda r: r.calls_during_rests.append(9)),
    (decisions.lost, "1/permission was approved and never", approve_a_permission),
    (decisions.receipts_lost, "a person had to settle", settle),
    (decisions.receipts_lost, "a person had to settle", lambda r: (settle(r), r.cut_offs.append(21))),
    (decisions.unknowns_hidden, "no reviewer", lambda r: vars(r.effects[0]).update(server="tools", confirmed=False)),
    (runs.astray, "is completed, not cancelled", lambda r: r.cancels.update({1: Cancel("R", "acknowledged", 6)})),
    (runs.astray, "not like this: KeyError", fail_by_accident),
    (runs.started_twice, "2 runs", lambda r: r.executions.append(execution("open", "other", {}, at=4, run="S"))),
    (runs.broken_replies_used, "never finished", lambda r: r.broken_replies.add("kept")),
    (recovery.too_slow, "no work flowed for 58 s", lambda r: setattr(r.effects[0], "at", 59.5)),
    # What follows a fault proves nothing if it only finishes what was begun before.
    (recovery.too_slow, "no work flowed", lambda r: r.faults.append(Fault("kill runs", end=2.5))),
    (recovery.too_slow, "no work flowed", lambda r: setattr(r.decisions[0], "at", 1)),
    (recovery.too_slow, "no work flowed", lambda r: setattr(r.effects[0], "server", "agent")),
    (recovery.too_slow, "order 1 stood still for 98 s", lambda r: vars(r).update(signs={1: [0]}, over={1: 99.5})),
    (recovery.too_slow, "order 1 stood still for 198 s", lambda r: vars(r).update(signs={1: [0]}, over={})),
]


@pytest.mark.parametrize(("check", "words", "spoil"), BREACHES)
def test_a_breach_is_reported(record, check, words, spoil):
    spoil(record)
    assert words in " ".join(check(record))


def test_every_promise_has_a_breach_above():
    assert {check for check, *_ in BREACHES} == set(PROMISES.values())


def test_recovery_is_timed_from_the_end_of_each_fault(record):
    record.faults.insert(0, Fault("kill web", end=0.25))
    assert recovery.seconds_to_flow(record) == [4.75, 3.5]
    assert recovery.seconds_to_catch_up(record) == [(0.75, 1), (0.5, 1)]
