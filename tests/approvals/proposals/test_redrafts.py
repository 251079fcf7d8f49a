"""“Redraft with the new facts” goes back to the step that read them, and does nothing twice on the way."""

import pytest

from approvals import ActionStep, Email
from approvals.review import decisions
from tests.support.approvals import LETTER, actions_of, decide, text_of
from workflows import ForEachStep, Parallel, QuestionStep, Route, Step, Workflow, query
from workflows.testing import drain, run

BUTTON, WARNING = "Redraft with the new facts", "still rests on the old facts"


def measure(state):
    state.set("drop", query(state, "SELECT sum(fall) AS fall FROM sales").result["rows"][0][0])


def word(state):
    state.set("text", f"Sales are down {state.get('drop')}%.")


def letter(state):
    return Email(**{**LETTER, "body": state.get("text")})


@pytest.fixture
def sales(add_source):
    def load(fall):
        add_source("sales.csv", f"shop,fall\nNorth,{fall}\n")

    load(12)
    return load


@pytest.fixture
def redraft(approver, client_for):
    """Approves the newest action in vain and sends it back. Gives the page that offered that, and the next draft's."""

    def redraft(trial):
        client, action = client_for(approver), decisions.approve(actions_of(trial)[-1], approver, 1)
        drain()
        before = text_of(client.get(action.get_absolute_url()))
        decide(client, action, "send_back", "The facts have changed.", version=2)
        drain()
        return before, text_of(client.get(actions_of(trial)[-1].get_absolute_url()))

    return redraft


@pytest.mark.parametrize(
    "reader",
    [
        Step("measure", measure),
        Parallel(Step("measure", measure), Step("other", lambda state: None)),
        Step("gather", Workflow("inner", [Step("measure", measure)])),
    ],
    ids=lambda step: step.kind,
)
def test_it_starts_from_the_step_that_read_what_changed(sales, requester, redraft, reader):
    steps = [Step("greet", lambda state: None), reader, Step("word", word), ActionStep("email", letter)]
    trial = run(Workflow("report", steps), user=requester)
    sales(37)
    before, after = redraft(trial)
    assert (BUTTON in before, "Sales are down 37%" in after, WARNING in after) == (True, True, False)
    assert [trial.path.count(step) for step in ("greet", "measure", "word")] == [1, 2, 2]


def test_what_was_done_or_answered_on_the_way_is_not_repeated(sales, bank, requester, approver, redraft):
    keys = []
    steps = [
        Step("measure", measure),
        QuestionStep("go", "Go on?"),
        Step("charge", lambda state: keys.append(state.idempotency_key)),
        Step("reserve", lambda state: keys.append("reserved"), compensate=lambda state: None),
        ActionStep("pay", lambda state: bank.Payment(amount=5)),
        Step("word", word),
        ActionStep("email", letter),
    ]
    trial = run(Workflow("report", steps), user=requester, answers={"go": "Yes"})
    decisions.approve(actions_of(trial)[0], approver, 1)
    drain()
    for fall in (37, 41):
        sales(fall)
        assert f"Sales are down {fall}%" in redraft(trial)[1]
    assert (len(keys), len(bank.calls), [one.step for one in actions_of(trial)]) == (2, 1, ["pay", *["email"] * 3])


def test_a_changed_recheck_goes_back_to_the_start(requester, redraft):
    stock = {"fall": 12}
    read = Step("read", lambda state: state.set("drop", stock["fall"]))
    send = ActionStep("email", letter, recheck=lambda state, payload: stock["fall"])
    trial = run(Workflow("report", [read, Step("word", word), send]), user=requester)
    stock["fall"] = 37
    assert "Sales are down 37%" in redraft(trial)[1]


def test_where_the_reader_is_out_of_reach_the_page_promises_no_new_facts(sales, requester, redraft):
    each = ForEachStep("each", Workflow("one", [ActionStep("email", letter)]), "shops")
    steps = [Step("measure", measure), Step("word", word), Step("list", lambda state: state.set("shops", [1])), each]
    trial = run(Workflow("report", steps), user=requester)
    sales(37)
    before, after = redraft(trial)
    assert (BUTTON in before, ">Send back<" in before, WARNING in after) == (False, True, True)


def test_an_ordinary_send_back_only_drafts_again(sales, requester, approver):
    trial = run(
        Workflow("r", [Step("measure", measure), Step("word", word), ActionStep("email", letter)]), user=requester
    )
    decisions.send_back(actions_of(trial)[0], approver, 1, "Kinder, please")
    assert trial.proceed().path == ["measure", "word", "email", "email"]


def follow_up(state):
    """Its second question depends on the first's answer, as an agent's do."""
    measure(state)
    query(state, "SELECT shop FROM sales WHERE fall = ?", [state.get("drop")])


@pytest.mark.parametrize(
    ("reader", "on_send_back"),
    [
        (Step("measure", follow_up), None),
        (Step("measure", follow_up), "measure"),
        (Parallel(Step("measure", follow_up), Step("other", lambda state: None)), None),
    ],
    ids=["by default", "as the author says", "in a fork"],
)
def test_a_step_that_asks_other_questions_the_second_time_leaves_the_old_ones_behind(
    sales, requester, approver, redraft, reader, on_send_back
):
    steps = [reader, Step("word", word), ActionStep("email", letter, on_send_back=on_send_back)]
    trial = run(Workflow("report", steps), user=requester)
    for fall in (37, 41):
        sales(fall)
        assert WARNING not in redraft(trial)[1]

    decisions.approve(actions_of(trial)[-1], approver, 1)

    assert trial.proceed().status == "completed"


def test_facts_gathered_in_a_loop_are_not_taken_as_read_again(sales, requester, redraft):
    def gather(state):
        falls = state.get("falls", [])
        found = query(state, "SELECT fall + ? FROM sales", [len(falls)]).result["rows"][0][0]
        state.set("falls", [*falls, found])
        state.set("text", str(state.get("falls")))

    more = Route(lambda state: "gather" if len(state.get("falls")) < 2 else "email", to=["gather", "email"])
    steps = [Step("gather", gather, then=more, max_visits=5), ActionStep("email", letter)]
    trial = run(Workflow("report", steps), user=requester)
    sales(37)

    assert WARNING in redraft(trial)[1]
