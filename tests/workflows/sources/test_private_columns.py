"""A workflow's author need remember nothing to keep a private column from Claude."""

import pytest

from workflows import AgentStep, Step, Workflow, ask_claude, describe_sources, query, testing
from workflows.definitions.evidence import reread
from workflows.sources import library

STAFF = "name,salary,team\nAnn,987654,Ops\nBo,876543,Data\n"


@pytest.fixture(autouse=True)
def staff(add_source):
    source = add_source("staff.csv", STAFF)
    library.keep_private(None, source, ["salary"])
    return source


def queried(sql, **options):
    return testing.run(Workflow("w", [Step("q", lambda s: s.set("e", query(s, sql, **options)))]))


def test_under_a_star_a_private_column_keeps_its_place_and_is_blank():
    trial = queried("SELECT * FROM staff")

    result = trial.state["e"].result
    assert (result["columns"], result["withheld"]) == (["name", "salary", "team"], ["salary"])
    assert result["rows"] == [["Ann", None, "Ops"], ["Bo", None, "Data"]]
    assert "salary" in trial.warnings[0]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(salary) FROM staff",
        "SELECT name FROM staff s WHERE s.SALARY > 900000",
        "SELECT * FROM staff ORDER BY salary",
        "SELECT count(*) FROM staff a JOIN staff b USING (salary)",
    ],
)
def test_a_query_that_names_a_private_column_fails_and_says_how_to_read_it(sql):
    assert "for_claude=False" in queried(sql).error
    assert queried(sql, for_claude=False).status == "completed"


@pytest.mark.parametrize("sql", ["SELECT name FROM staff", "SELECT count(*) AS salary FROM staff ORDER BY salary"])
def test_a_query_that_needs_no_private_column_is_not_disturbed(sql):
    trial = queried(sql)

    assert trial.state["e"].result["rows"] == queried(sql, for_claude=False).state["e"].result["rows"]
    assert trial.warnings == []


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT #2 FROM staff",
        "SELECT b FROM staff t(a, b, c)",
        "SELECT s FROM staff s",
        "SELECT max(COLUMNS('sal')) FROM staff",
        "SUMMARIZE staff",
    ],
)
def test_reading_it_without_its_name_gives_no_value_and_a_warning(sql):
    trial = queried(sql)

    assert "987654" not in str(trial.state["e"].result)
    assert trial.warnings


@pytest.mark.parametrize("sql", ["FROM staff", "SELECT error(s::VARCHAR) FROM staff s"])
def test_neither_a_result_nor_an_error_hands_it_to_claude_or_an_agent(claude, sql):
    def run_sql(state, sql: str):
        """Run one SELECT."""
        return query(state, sql)

    claude.use_tool("run_sql", sql=sql)
    claude.say("Done.", "Done.")
    summary = Step("summary", lambda s: s.set("text", ask_claude(s, str(query(s, "FROM staff").result))))

    assert testing.run(Workflow("w", [AgentStep("agent", "Look.", tools=[run_sql]), summary])).status == "completed"
    assert all("Ann" in str(request) and "987654" not in str(request) for request in claude.requests[1:])


@pytest.mark.parametrize(("for_claude", "changed"), [(False, True), (None, False), (True, False)])
def test_evidence_is_read_again_as_it_was_first_read(add_source, requester, for_claude, changed):
    before = queried("FROM staff", for_claude=for_claude).state["e"]
    add_source("staff.csv", STAFF.replace("987654", "5"))

    assert (reread(requester, before).result != before.result) == changed
    assert (before.tool == "sql") == (for_claude is False)


def test_no_note_on_the_table_quotes_a_cell_to_claude(add_source):
    add_source("staff.csv", f"Top pay 987654\n\n{STAFF}Total,1864197,\n\nAnn asked for 999111\n")
    trial = testing.run(Workflow("w", [Step("d", lambda s: s.set("e", describe_sources(s)))]))

    [table] = trial.state["e"].result["tables"]
    assert table["notes"]
    assert not any(figure in str(table).replace(",", "") for figure in ("987654", "1864197", "999111"))
