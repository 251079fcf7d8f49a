"""Order is a fact when the query asked for one. The order of tied rows never is."""

import pytest

from workflows import Invalid
from workflows.definitions.evidence import reread
from workflows.sources.lookups.queries import run_query

RANKINGS = [
    "SELECT name FROM debts ORDER BY amount DESC",
    "SELECT name FROM debts WHERE amount > $least ORDER BY amount DESC LIMIT 1",
    "SELECT name FROM debts ORDER BY amount DESC LIMIT 2 OFFSET 1",
    "SELECT name FROM debts GROUP BY 1 ORDER BY sum(amount) DESC;",
    "WITH ranked AS (FROM debts ORDER BY amount DESC) SELECT name FROM ranked LIMIT 3",
    "SELECT name FROM (SELECT name, amount FROM debts ORDER BY 2 DESC)",
]


def debts(**amounts):
    return "name,amount\n" + "".join(f"{name},{amount}\n" for name, amount in amounts.items())


@pytest.mark.parametrize("sql", RANKINGS)
def test_a_new_ranking_is_a_change_and_reshuffled_ties_are_not(add_source, requester, sql):
    add_source("debts.csv", debts(Ann=9, Bo=9, Cy=5, Di=5))
    before = run_query(requester, sql, {"least": 0} if "$" in sql else None, warn=pytest.fail)

    add_source("debts.csv", debts(Di=5, Cy=5, Bo=9, Ann=9))
    assert reread(requester, before).result == before.result

    add_source("debts.csv", debts(Ann=5, Bo=5, Cy=9, Di=9))
    after = reread(requester, before).result
    assert after["ordered"]
    assert after["rows"] != before.result["rows"]


def test_a_row_that_left_a_tie_is_a_change(add_source, requester):
    add_source("debts.csv", debts(Ann=9, Bo=9, Cy=9))
    before = run_query(requester, "SELECT name FROM debts ORDER BY amount DESC LIMIT 1", warn=pytest.fail)
    [[first]] = before.result["rows"]

    add_source("debts.csv", debts(**{"Ann": 9, "Bo": 9, "Cy": 9, first: 8}))

    assert reread(requester, before).result["rows"] != [[first]]


def test_a_column_that_has_gone_is_named(add_source, requester):
    add_source("debts.csv", debts(Ann=9))
    before = run_query(requester, "SELECT sum(amount) FROM debts", warn=pytest.fail)
    add_source("debts.csv", "name,owed\nAnn,9\n")

    with pytest.raises(Invalid, match="“debts” no longer has the column “amount”"):
        reread(requester, before)
