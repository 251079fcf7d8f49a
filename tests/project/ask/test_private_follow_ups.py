import pytest

from tests.support.ask import data, draft, plan, told
from workflows.sources import library

COUNT = "SELECT count(*) AS people FROM staff"


@pytest.fixture
def staff(add_source):
    return add_source("staff.csv", "name,salary\nAnn,987654\nBo,876543\n")


def follow(ask, claude, earlier):
    claude.requests.clear()
    claude.say(plan(data(COUNT)), draft("There are 2 people."))
    return ask("And how many people are there?", follows=earlier.run.public_id)


@pytest.mark.parametrize("where", ["salary = 987654", "salry = 987654"])
def test_a_direct_query_on_a_private_column_is_kept_from_every_later_turn(staff, ask, claude, where):
    library.keep_private(None, staff, ["salary"])
    second = follow(ask, claude, ask("staff · salary is 987654", sql=f"SELECT name FROM staff WHERE {where}"))

    assert "987654" not in str(claude.requests)
    assert any("was not told" in warning for warning in second.warnings)
    follow(ask, claude, second)
    assert "987654" not in str(claude.requests)


def test_a_direct_query_on_other_columns_is_told(staff, ask, claude):
    library.keep_private(None, staff, ["salary"])
    trial = follow(ask, claude, ask("Ann", sql="SELECT * FROM staff WHERE name = 'Ann';"))

    assert told(claude, 0)["earlier_turns"][0]["asker_said"] == ["Ann"]
    assert "987654" not in str(claude.requests)
    assert trial.warnings == []


def test_an_answer_from_a_column_that_was_marked_afterwards_is_not_told_again(staff, ask, claude):
    claude.say(plan(data("FROM staff")), draft("Ann has 987654."))
    first = ask("Who earns what?")
    assert "987654" in first.state["answer"].text
    library.keep_private(None, staff, ["salary"])

    follow(ask, claude, first)

    assert "987654" not in str(claude.requests)
