import pytest
from django.contrib.auth.models import Group

from tests.support.sources import rows
from workflows import Step, Workflow, describe_sources, query, testing
from workflows.definitions.evidence import reread
from workflows.sources import blobs, library
from workflows.sources.lookups.queries import run_query
from workflows.sources.sql.sandbox import BadQuery

STAFF = "name,team,salary,hired\nAnn,Ops,0.1,2024-01-15\nBo,ops,0.2,2024-03-01\nCy,Data,987654,2024-03-01\n"


@pytest.fixture
def staff(add_source):
    return add_source("staff.csv", STAFF)


def ask(user, sql, *params, **options):
    return run_query(user, sql, *params, warn=lambda text: None, **options)


def test_a_step_gets_evidence_with_its_query_source_and_place(staff, requester, client_for):
    sql = "SELECT sum(salary) AS paid, min(hired) AS first FROM Staff WHERE lower(team) = ?"
    trial = testing.run(Workflow("w", [Step("q", lambda s: s.set("e", query(s, sql, ["ops"])))]), user=requester)

    evidence = trial.state["e"]
    assert evidence.result["rows"] == [[0.3, "2024-01-15"]]
    assert evidence.result["tables"] == {"staff": ["team", "salary", "hired"]}
    assert (evidence.query, evidence.source, evidence.version, evidence.place) == (sql, "staff", "1", "A1:D4")
    assert "2024-01-15" in client_for(requester).get(evidence.url).text


def test_a_cut_result_says_so(staff, requester):
    trial = testing.run(Workflow("w", [Step("q", lambda s: s.set("e", query(s, "FROM staff", max_rows=2)))]))
    assert trial.state["e"].result["truncated"]
    assert "The result was cut at row 2." in trial.warnings
    assert not ask(requester, "FROM staff", max_rows=3).result["truncated"]


def test_only_tables_that_are_really_used_count_as_read(staff):
    for sql, read in {
        "SELECT 42": [],
        "WITH unused AS (FROM staff) SELECT 42": [],
        "WITH staff AS (SELECT 42) FROM staff": [],
        "WITH staff AS (FROM staff) FROM staff": ["staff"],
        "SELECT (SELECT count(*) FROM staff); -- done": ["staff"],
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) FROM r": [],
    }.items():
        assert list(ask(None, sql).result["tables"]) == read, sql


def test_a_parameter_is_only_ever_a_value(staff):
    assert rows("SELECT count(*) FROM staff WHERE name = $name", params={"name": "x' OR '1'='1"}) == [[0]]
    assert rows("SELECT count(*) FROM staff WHERE hired >= ? AND name IN ?", params=["2024-02-01", ["Bo", "Ann"]]) == [
        [1]
    ]


def test_nothing_but_one_select_over_sources_runs(staff, tmp_path):
    secret, out = tmp_path / "secret.csv", tmp_path / "out.csv"
    secret.write_text("a\n1\n")
    own_file = blobs.local(staff.current.tables.get().parquet)
    for sql in [
        "",
        "SELECT 1; SELECT 2",
        "DROP VIEW staff",
        "CREATE TABLE t AS SELECT 1",
        "SET enable_external_access = true",
        f"COPY staff TO '{out}'",
        f"FROM read_csv('{secret}')",
        f"FROM '{secret}'",
        f"FROM staff, read_parquet('{own_file}')",
        "FROM staff, duckdb_views()",
        "FROM staff, information_schema.views",
        "FROM query('SELECT 1')",
        "SELECT current_setting('allowed_paths') FROM staff",
        "SELECT '\x00'",
        "SELECT '\ud800'",
        "SELECT " + "(" * 5000 + "1" + ")" * 5000,
    ]:
        with pytest.raises(BadQuery):
            ask(None, sql)
    assert not out.exists()


def test_a_mistake_is_explained_well_enough_to_mend(staff):
    with pytest.raises(BadQuery, match="salary"):
        rows("SELECT salery FROM staff")
    with pytest.raises(BadQuery, match='The tables are: "staff"'):
        rows("FROM stuff")


def test_a_slow_or_greedy_query_is_stopped_and_the_next_one_works(staff):
    with pytest.raises(TimeoutError):
        rows("SELECT sum(hash(range)) FROM range(1000000000000)", seconds=0.3)
    with pytest.raises(BadQuery, match="memory"):
        rows("SELECT length(repeat(name, 1000000000)) FROM staff")
    assert rows("SELECT count(*) FROM staff") == [[3]]


def test_today_is_the_users_today(requester):
    requester.time_zone = "Asia/Taipei"
    assert rows("SELECT TIMESTAMPTZ '2024-01-01 20:00:00Z' AS t;", requester) == [["2024-01-02T04:00:00"]]


def test_a_table_is_only_for_those_it_is_shared_with(add_source, requester, outsider, approver, auditor):
    source = add_source("pay.csv", STAFF, owner=requester)
    with pytest.raises(PermissionError):
        rows("SELECT (SELECT count(*) FROM pay)", outsider)
    with pytest.raises(BadQuery, match="Add one in Sources"):
        rows("FROM other", outsider)

    outsider.groups.add(team := Group.objects.create(name="team"))
    library.share(requester, source, everyone=False, groups=[team], people=[approver])

    assert [rows("SELECT count(*) FROM pay", user) for user in (requester, outsider, approver, auditor)] == [[[3]]] * 4


def described(user):
    return testing.run(Workflow("d", [Step("d", lambda s: s.set("d", describe_sources(s).result))]), user=user).state[
        "d"
    ]


def test_the_description_has_what_a_query_writer_needs(staff, add_source, requester, outsider):
    add_source("handbook.md", "# Leave\nTen days.")
    add_source("diary.csv", "a,b\n1,2\n", owner=outsider)
    description = described(requester)
    [table] = description["tables"]
    _name, team, _salary, hired = table["columns"]
    assert team["similar"] == [["Ops", "ops"]]
    assert (hired["type"], hired["min"], hired["max"], hired["days"]) == ("DATE", "2024-01-15", "2024-03-01", 2)
    assert [each["name"] for each in description["documents"]] == ["handbook"]


def test_a_private_column_does_not_exist_for_claude(add_source, requester):
    source = add_source(
        "staff.csv", "Top salary 987654\n\n" + STAFF + "Di,Data,1,2024-03-01\n" * 9 + "Ed,Data,ask HR,\n"
    )
    library.keep_private(None, source, ["SALARY"])

    assert ask(requester, "FROM staff", for_claude=True).result["columns"] == ["name", "team", "hired"]
    assert "987654" not in str(ask(None, "SELECT staff FROM staff", for_claude=True).result)
    with pytest.raises(BadQuery):
        rows("SELECT name FROM staff WHERE salary > 1", for_claude=True)
    assert not any(secret in str(described(requester)) for secret in ("987654", "salary", "ask HR"))
    assert rows("SELECT max(salary) FROM staff", requester) == [[987654]]


def test_a_renamed_private_column_closes_the_table_to_claude_until_someone_looks(staff, add_source):
    library.keep_private(None, staff, ["salary"])
    staff = add_source("staff.csv", STAFF.replace("salary", "pay"))
    with pytest.raises(PermissionError):
        rows("SELECT name FROM staff", for_claude=True)
    library.keep_private(None, staff, ["pay"])
    assert len(ask(None, "FROM staff", for_claude=True).result["columns"]) == 3


def test_a_rereading_differs_only_when_the_facts_do(staff, add_source, requester):
    grouped = ask(requester, "SELECT lower(team), sum(salary) FROM staff GROUP BY 1")
    ranked = ask(requester, "SELECT name FROM staff ORDER BY salary")
    header, *lines = STAFF.splitlines()

    add_source("staff.csv", "\n".join([header, *reversed(lines)]))
    assert reread(requester, grouped).result == grouped.result
    assert reread(requester, ranked).result == ranked.result
    assert reread(requester, grouped).version == "2"

    add_source("staff.csv", STAFF.replace("0.1", "0.21"))
    assert reread(requester, grouped).result != grouped.result
    assert reread(requester, ranked).result != ranked.result


@pytest.mark.parametrize("name", ["order", "table", "sales-2024", "2024"])
def test_a_table_answers_to_its_name_even_where_sql_wants_quotation_marks(add_source, name):
    add_source(f"{name}.csv", "group,n\na,1\n")
    assert rows(f"SELECT {name}.n, 'FROM {name}' FROM {name} ORDER BY 1") == [[1, f"FROM {name}"]]
    with pytest.raises(BadQuery, match="double quotation marks"):
        rows(f"SELECT group FROM {name}")
