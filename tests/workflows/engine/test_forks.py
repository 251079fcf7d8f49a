import operator
from datetime import timedelta

import pytest
from django.forms import model_to_dict

from tests.workflows.engine.script import Script, attempts, fails, sets
from workflows import END, ForEachStep, MissingInput, Parallel, QuestionStep, SleepStep, Step, Workflow, stand_ins
from workflows.definitions import registry
from workflows.engine import commits, driver, leases, questions, runs, turns
from workflows.engine.execution import Execution
from workflows.engine.position import Position
from workflows.runtime import jobs
from workflows.testing import advance, run

pytestmark = pytest.mark.django_db
TIMES = ["due_at", "lease_until"]


def items(values):
    return Step("load", Script(values, key="items"))


def test_branches_of_several_steps_see_what_came_before_but_not_each_other():
    def look(name):
        return Step(name, lambda s: s.set(name, [key for key in ("first", "a1", "b1") if s.has(key)]))

    trial = run(
        Workflow("w", [sets("first"), Parallel([sets("a1"), look("a2")], [sets("b1"), look("b2")]), look("end")])
    )

    assert trial.state["a2"] == ["first", "a1"]
    assert trial.state["b2"] == ["first", "b1"]
    assert trial.state["end"] == ["first", "a1", "b1"]
    assert trial.path == ["first", "a1", "a2", "b1", "b2", "end"]


def test_two_branches_writing_one_key_is_an_error_unless_it_is_merged():
    both = Parallel(Step("a", Script([1], key="found")), Step("b", Script([2], key="found")))

    assert "More than one branch wrote “found”" in run(Workflow("w", [both])).error
    assert run(Workflow("w", [both], merge={"found": operator.add})).state == {"found": [1, 2]}


def test_changing_one_value_in_place_from_two_branches_is_the_same_error():
    both = Parallel(*(Step(name, lambda s: s.get("items").append(1)) for name in "ab"))

    assert "More than one branch wrote “items”" in run(Workflow("w", [items([]), both])).error


def test_a_failing_branch_withdraws_its_siblings_question_and_a_retry_asks_again():
    done, flaky = Script(1, key="done"), Script(RuntimeError("boom"), 1)
    trial = run(Workflow("w", [Parallel([Step("done", done), QuestionStep("q", "Go?")], Step("flaky", flaky))]))
    assert (trial.status, trial.error, trial.questions) == ("failed", "“flaky” failed: RuntimeError: boom", [])

    assert trial.retry().questions == ["Go?"]
    assert trial.answer("yes").state == {"done": 1, "q": "yes", "value": 1}
    assert (trial.status, done.calls) == ("completed", 1)


def test_each_item_has_its_own_retries_and_a_failed_one_gives_none():
    tries = []

    def invert(item, state):
        tries.append(item)
        if item == 4 and tries.count(4) == 1:
            raise TimeoutError
        return 1 / item

    trial = run(Workflow("w", [items([1, 0, 4]), ForEachStep("invert", invert, "items", "inverses", retries=1)]))

    assert (trial.status, trial.state["inverses"], trial.path) == ("completed", [1, None, 0.25], ["load", "invert"])
    assert sorted(tries) == [0, 0, 1, 4, 4]
    assert trial.warnings == ["“0” was left out of “invert”. ZeroDivisionError: division by zero"]


def test_equal_items_have_different_idempotency_keys():
    keys = run(Workflow("w", [items([1, 1]), ForEachStep("e", lambda item, s: s.idempotency_key, "items")])).state["e"]

    assert len(set(keys)) == 2


@pytest.mark.parametrize(("value", "expected"), [([], []), ((None,), [None])])
def test_a_foreach_takes_empty_lists_and_empty_items(value, expected):
    assert run(Workflow("w", [items(value), ForEachStep("e", lambda item, s: item, "items")])).state["e"] == expected


@pytest.mark.parametrize(("value", "cause"), [("abc", "must be a list, not str"), ([0] * 10_001, "the limit is 10000")])
def test_a_foreach_refuses_what_is_not_a_list_of_fair_size(value, cause):
    assert cause in run(Workflow("w", [items(value), ForEachStep("e", lambda item, s: item, "items")])).error


def test_no_more_items_are_under_way_than_the_concurrency():
    def count(item, state):
        return state.run.branches.filter(status__in=["ready", "running"]).count()

    trial = run(Workflow("w", [items(list(range(7))), ForEachStep("e", count, "items", concurrency=3)]))

    assert trial.state["e"] == [3, 3, 3, 3, 3, 2, 1]


@pytest.mark.parametrize("concurrency", [1, 3])
def test_items_begin_in_order_and_one_worker_takes_them_in_turn(concurrency, monkeypatch):
    begun, claims, claim = [], [], leases.claim
    monkeypatch.setattr(leases, "claim", lambda pk: (found := claim(pk), found and claims.append(pk))[0])
    each = ForEachStep("e", lambda item, state: begun.append(item), "items", concurrency=concurrency)

    assert run(Workflow("w", [items(list(range(30))), each])).status == "completed"

    assert begun == list(range(30))
    assert len(claims) == concurrency + 2


@pytest.mark.parametrize(("waited", "next_item", "messages"), [(0, 2, 0), (1, 1, 1)])
def test_an_item_is_taken_from_the_queue_only_if_no_worker_has_come_for_it(
    requester, no_workers, monkeypatch, django_capture_on_commit_callbacks, waited, next_item, messages
):
    each = ForEachStep("e", lambda item, state: None, "items", concurrency=2)
    started = runs.start(registry.add(Workflow("w", [items([0, 1, 2, 3]), each]), replace=True), requester)
    driver.drive(started.branches.get().pk)
    monkeypatch.setattr(jobs, "is_publishing", lambda: True)
    monkeypatch.setattr(turns, "LATE", timedelta(seconds=30))
    stand_ins.move_clock(timedelta(minutes=waited))
    claimed, branch, _attempt = leases.claim(started.branches.get(item_json="0").pk)
    position = Position(claimed, branch, registry.find("w"), is_new=True)

    with django_capture_on_commit_callbacks() as sent:
        successor = commits.finish(position, Execution(position, None).run(), None, may_go_on=True)

    stored = started.branches.get(status="running")
    assert (successor.index, len(sent)) == (next_item, messages)
    assert model_to_dict(successor, exclude=TIMES) == model_to_dict(stored, exclude=TIMES)
    assert started.branches.filter(status="ready").count() == 1


def test_items_that_wait_for_a_person_make_room_for_the_rest():
    def reply(state):
        state.result = f"{state.item}:{state.get('q')}"

    each = Workflow("each", [QuestionStep("q", lambda s: f"{s.item}?"), Step("reply", reply)])
    trial = run(Workflow("w", [items(["a", "b", "c"]), ForEachStep("e", each, "items", concurrency=1)]))
    assert (trial.status, trial.questions) == ("waiting", ["a?", "b?", "c?"])

    trial.answer("1").answer("2").answer("3")
    assert trial.state == {"items": ["a", "b", "c"], "e": ["a:1", "b:2", "c:3"]}


def test_an_item_sees_its_own_warnings_and_failures_but_no_other_items():
    def report(state):
        state.result = [state.warnings, state.failed_steps]

    each = Workflow("each", [Step("divide", lambda s: 1 / s.item, required=False), Step("report", report)])
    steps = [Step("warn", lambda s: s.warn("early")), items([0, 1]), ForEachStep("e", each, "items")]
    first, second = run(Workflow("w", steps)).state["e"]

    assert first == [["early", "“divide” failed: ZeroDivisionError: division by zero"], ["divide"]]
    assert second == [["early"], []]


def test_a_private_workflow_keeps_its_items_troubles_out_of_the_runs_warnings():
    def secret(item, state):
        state.warn("salary review at 10")
        raise RuntimeError("salary")

    trial = run(Workflow("w", [items([1]), ForEachStep("e", secret, "items")], private=True))

    assert trial.warnings == ["Item 1 of “e” was left out."]


def test_a_sub_workflow_shares_the_state_and_ends_only_itself():
    inner = Workflow("inner", [Step("a", lambda s: s.set("b", s.get("a")), then=END)])
    trial = run(Workflow("w", [sets("a"), Step("inner", inner), sets("c")]))

    assert (trial.path, trial.state) == (["a", "inner", "a", "c"], {"a": True, "b": True, "c": True})


def test_an_optional_sub_workflow_fails_as_a_whole():
    inner = Workflow("inner", [sets("a"), Parallel(SleepStep("nap", 60), fails("b"))])
    trial = run(Workflow("w", [Step("inner", inner, required=False), sets("c")]))

    assert (trial.status, trial.state, trial.warnings) == ("completed", {"c": True}, ["“b” failed: RuntimeError: boom"])
    assert attempts(trial, "nap") == ["cancelled"]


def test_a_retry_goes_on_with_a_batch_that_another_branch_stopped():
    seen = []
    each = Workflow("each", [Step("see", lambda s: seen.append(s.item)), SleepStep("nap", lambda s: s.item)])
    late = [SleepStep("wait", 15), Step("flaky", Script(RuntimeError(), 1))]
    trial = run(Workflow("w", [items([10, 20]), Parallel(ForEachStep("e", each, "items"), late)]))
    advance(10)
    advance(5)
    assert trial.status == "failed"

    trial.retry()
    advance(20)
    assert (trial.status, seen) == ("completed", [10, 20])
    assert attempts(trial, "nap") == ["completed", "cancelled", "completed"]


def test_a_conflict_can_be_mended_and_retried_without_repeating_the_branches(requester):
    a, b = Script([1], key="found"), Script([2], key="found")
    both = Parallel(Step("a", a), Step("b", b))
    trial = run(Workflow("w", [both]), user=requester)

    registry.add(Workflow("w", [both], merge={"found": operator.add}), replace=True)
    runs.retry(trial.run, requester)

    assert (trial.proceed().state, a.calls, b.calls) == ({"found": [1, 2]}, 1, 1)


def test_items_whose_waits_end_together_still_keep_to_the_concurrency():
    def count(state):
        state.result = state.run.branches.filter(status__in=["ready", "running"]).count()

    each = Workflow("each", [SleepStep("nap", 60), Step("count", count)])
    trial = run(Workflow("w", [items(list(range(5))), ForEachStep("e", each, "items", concurrency=2)]))
    advance(61)

    assert trial.state["e"] == [2, 2, 2, 2, 1]


def test_cancelling_keeps_and_undoes_an_answer_that_was_waiting_for_room(requester):
    undone = []
    each = Workflow("each", [QuestionStep("q", "?", compensate=lambda s: undone.append(s.get("q"))), sets("after")])
    trial = run(Workflow("w", [items([1, 2]), ForEachStep("e", each, "items", concurrency=1)]), user=requester)
    for wait, text in zip(trial.run.waits.order_by("id"), "ab", strict=True):
        questions.answer(wait, requester, text)

    assert (trial.cancel().status, sorted(undone), attempts(trial, "after")) == ("cancelled", ["a", "b"], [])


def test_an_inner_foreach_has_its_own_items_though_the_outer_one_was_changed_in_place():
    def unpack(state):
        state.set("lines", state.item.pop("lines"))

    def report(state):
        state.result = [state.item, state.get("doubled")]

    last = Parallel(Step("report", report))
    each = Workflow("each", [Step("unpack", unpack), ForEachStep("doubled", lambda line, s: line * 2, "lines"), last])
    trial = run(Workflow("w", [items([{"id": 7, "lines": [1, 2]}]), ForEachStep("e", each, "items")]))

    assert trial.state["e"] == [[{"id": 7}, [2, 4]]]


def test_each_item_keeps_the_answer_to_its_own_missing_input():
    def price(item, state):
        if not state.has("price"):
            raise MissingInput("price", f"What does {item} cost?")
        return state.get("price")

    trial = run(Workflow("w", [items(["a", "b"]), ForEachStep("e", price, "items")]), answers={"e": ["1", "2"]})

    assert (trial.error, trial.state) == ("", {"items": ["a", "b"], "e": ["1", "2"]})
