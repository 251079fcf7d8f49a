"""What a foreach's items are, what they are called, and the room that they take."""

from dataclasses import dataclass

import pytest

from workflows import Evidence, ForEachStep, Parallel, QuestionStep, Step, Workflow, testing
from workflows.engine import questions, reruns
from workflows.models import Branch, Wait
from workflows.runtime.jobs import without_broker

TABLE = {"columns": ["region", "id", "name"], "rows": [["North", 7, "Ann"], ["North", 8, "Bo"]]}


@dataclass
class Order:
    total: float
    number: str


def over(items, function, *after, private=False, **options):
    def find(state):
        state.set("items", state.add_evidence(items) if isinstance(items, Evidence) else items)

    return Workflow(
        "over", [Step("find", find), ForEachStep("each", function, "items", **options), *after], private=private
    )


def refuse(item, state):
    raise ValueError("No.")


def test_each_row_is_a_dict_and_its_items_only_evidence(db):
    def look(row, state):
        return row, [one.result["rows"] for one in state.evidence]

    trial = testing.run(over(Evidence(query="q", result=TABLE), look))

    assert trial.state["each"][1] == ({"region": "North", "id": 8, "name": "Bo"}, [[["North", 8, "Bo"]]])


@pytest.mark.parametrize(
    ("result", "problem"),
    [(TABLE | {"truncated": True}, "cut at row 2"), (TABLE | {"columns": list("aab")}, "one name")],
)
def test_a_result_that_would_lose_rows_or_columns_is_refused(db, result, problem):
    assert problem in testing.run(over(Evidence(result=result), refuse)).error


@pytest.mark.parametrize(
    ("items", "options", "named"),
    [
        (Evidence(result=TABLE), {}, "“7 · Ann”"),
        (["oolong\ntea"], {}, "“oolong tea”"),
        ([Order(1.5, "A-1"), Order(2.5, "A-2")], {}, "“A-1”"),
        ([Order(1.5, "A-1")], {"item_label": lambda order: order.total}, "“1.5”"),
        ([None], {}, "Item 1"),
        (["secret"], {"private": True}, "Item 1"),
    ],
)
def test_pages_and_warnings_name_an_item(requester, client_for, items, options, named):
    trial = testing.run(over(items, refuse, **options), user=requester)

    assert trial.warnings[0].startswith(named)
    assert client_for(requester).get(trial.run.get_absolute_url()).text.count(named.strip("“”")) > 1


def test_a_later_step_reads_each_outcome_also_when_the_run_is_repeated_from_it(requester):
    def report(state):
        state.result = [(each.item, each.status, each.reason, each.value) for each in state.outcomes("each")]

    trial = testing.run(over([2, 0], lambda item, state: 6 // item, Step("report", report)), user=requester)
    with without_broker():
        again = testing.Trial(reruns.rerun(trial.run, requester, "report")).proceed()

    assert trial.result == again.result
    assert (trial.result[0], trial.result[1][:2], "by zero" in trial.result[1][2]) == (
        (2, "completed", "", 3),
        (0, "failed"),
        True,
    )


ASK = [QuestionStep("ask", "Go on?"), Step("after", lambda state: None)]


@pytest.mark.parametrize(
    "nested",
    [Step("inner", Workflow("inner", ASK)), Parallel(ASK, Step("other", lambda state: None))],
    ids=["workflow", "parallel"],
)
def test_an_item_that_waits_further_down_frees_its_place_and_needs_one_to_go_on(requester, nested):
    trial = testing.run(over([1, 2, 3, 4], Workflow("item", [nested]), concurrency=1), user=requester)
    assert len(trial.questions) == 4

    with without_broker():
        for wait in Wait.objects.all():
            questions.answer(wait, requester, "Yes")
    assert Branch.objects.filter(status="ready").count() == 1

    assert (trial.proceed().status, trial.path.count("after")) == ("completed", 4)
