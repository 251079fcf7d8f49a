"""A figure stands only if all that its sentence says of it is true of its cell. Each result here is DuckDB's own."""

import random
import re
from functools import cache

import duckdb
import pytest

from project.flows.ask.checker.facts import gather
from project.flows.ask.checker.figure_check import trace
from project.flows.ask.records import Calculation, Finding, Part
from workflows import Evidence
from workflows.sources.sql.values import plain

TABLES = """
CREATE TABLE tickets AS FROM (VALUES
    ('Billing', '2026-10', 29, 25), ('Billing', '2026-11', 35, 31), ('Login', '2026-10', 14, 12),
    ('Login', '2026-11', 11, 9)) t(team, month, opened, closed);
CREATE TABLE 工單 AS SELECT if(team = 'Billing', '帳務', '登入') AS 團隊, month AS 月份, opened AS 新增, closed AS 結案
    FROM tickets;
CREATE TABLE sales AS FROM (VALUES
    (7, 'Taipei', 'laptop', DATE '2026-11-03', 1200.5, 3.5), (8, 'Tainan', 'laptop', DATE '2026-11-04', 800, 6.25),
    (9, 'Taipei', 'phone', DATE '2026-12-05', 450, 1.75)) t(store_id, city, product, day, revenue, hours);
CREATE TABLE rates AS FROM (VALUES ('Hong Kong', 5.0, 4.4, -12.0), ('Macau', 2.0, 2.5, 25.0))
    t(market, last_week_pct, this_week_pct, change_pct);
"""
ALL = "FROM tickets"
TOTALS = "SELECT team, sum(closed) AS n, round(100 * sum(closed) / 77, 1) AS share_pct FROM tickets GROUP BY 1"
ONE = "SELECT sum(closed) AS n FROM tickets WHERE team = 'Billing'"
TOP = "SELECT team, sum(closed) AS closed FROM tickets GROUP BY 1 ORDER BY 2 DESC LIMIT 1"
CITIES = "SELECT city, sum(revenue) AS total, avg(hours) AS wait FROM sales GROUP BY 1"
QUARTER = "SELECT sum(revenue) AS revenue FROM sales WHERE day >= '2026-10-01' AND day < '2027-01-01'"
WIDE = "SELECT team, max(closed) FILTER (month = '2026-10') AS october, max(closed) FILTER (month = '2026-11') AS november FROM tickets GROUP BY 1"  # noqa: E501

# For each query, sentences that are true of its result, and sentences that are not.
CASES = {
    ALL: (
        """Billing closed 25.
        Billing has 29 tickets.
        Billing closed the most in November, 31 of the 35 opened.
        In October, 25 of Billing's 29 tickets were closed.
        Billing opened 29 in October, the first month of Q4.
        Billing closed 25 of the 29 tickets opened in October.
        Of the 29 that Billing opened in October, it closed 25.
        Billing closed 31 in November, up from 25 the month before.
        Billing closed 31 in November, up from 25 in October.
        From October to November, Login's closed tickets fell from 12 to 9.
        Billing opened 29 and closed 25 in October, while Login opened 11 and closed 9 in November.
        Billing closed the most tickets: 31 in November.
        Login's busiest month was October, with 14 opened.
        Billing opened more than it closed in October.
        In October Billing closed more than Login, 25 to 12.
        Billing's closed count rose while Login's fell.
        Login did not close the most.
        Billing 在 10 月結案 25 件。
        Here is the breakdown by team and month.
        Billing (October) had 29 opened vs 25 closed.""",
        """Billing closed 29.
        Billing resolved 29 tickets in October.
        Billing escalated 29 tickets in October.
        Billing closed 25 in November.
        Billing closed 25 in Q4.
        Billing closed 25 in Q3.
        Shipping has 12.
        shipping has 12.
        Shipping closed 12 in October.
        Billing closed 25 and Shipping closed 12.
        Billing and Shipping closed 25.
        Billing and Login closed 25 in October.
        Billing and Login closed 12 and 25 in October.
        Billing opened $29.
        Billing opened 29 dollars.
        Billing closed 25 refunds.
        Billing finished 29 tickets.
        Billing closed 25. That is 14 opened.
        Billing took 25 days.
        Billing closed 29 of the 25 tickets opened in October.
        Login improved to 9.
        Login improved in November.
        Billing is the best team, with 25.
        Billing performed better than Login.
        Login closed the most, 12.
        Billing closed the most, 25.
        Shipping closed the most.
        Login opened the most tickets.
        Billing closed more than Shipping.
        Login closed more than Billing.
        Billing closed more than it opened in October.
        Login's closed tickets rose from 9 to 12.
        Billing's closed tickets rose by 31.
        Billing closed 25 in October, down from 31.
        Billing opened 29 in October. It closed 12.
        Billing opened 29 in October. It closed 31 that month.""",
    ),
    "FROM 工單": (
        """帳務結案 25 件。
        帳務團隊十月新增了 29 件工單，結案 25 件。
        登入在 11 月結案 9 件，較 10 月的 12 件減少。
        帳務十月新增的 29 件中，有 25 件結案。
        帳務結案最多，11 月達 31 件。
        第四季的十月，帳務新增 29 件。
        十月帳務結案 25 件，高於登入的 12 件。""",
        """帳務結案 29 件。
        帳務十月解決了 29 件。
        帳務十月升級了 29 件。
        帳務十一月結案 25 件。
        物流有 12 件。
        物流十月結案 12 件。
        帳務結案 25 件，物流結案 31 件。
        帳務和物流都結案 25 件。
        帳務新增 29 元。
        帳務新增 $29。
        帳務新增 29 人。
        帳務新增 29 位客戶。
        登入有所改善，結案 12 件。
        帳務表現最好，結案 25 件。
        登入結案最多，有 12 件。
        物流結案最多。
        帳務結案比物流多。
        登入的結案數高於帳務。""",
    ),
    TOTALS: (
        """Billing closed 56 tickets, 72.7% of the total.
        Billing accounts for the largest share (73%), followed by Login with 21.
        Billing 最多，有 56 件，占 72.7%。
        There are 2 teams, and Login has the second highest count.""",
        """Billing opened 56 tickets.
        Login closed 72.7%.
        Shipping has 2.
        物流有 2 件。
        Most tickets are Login's.""",
    ),
    ONE: (
        """Billing closed 56.
        There are 56 closed tickets.
        共有 56 件。""",
        """Login closed 56.
        Shipping has 56.
        物流有 56 件。
        There is 1 closed ticket.
        Shipping 有 56 件。
        Billing closed the most, 56.
        Billing closed 56 in March.
        Closed tickets rose to 56.""",
    ),
    TOP: ("Billing closed the most, 56.", "Billing closed the fewest, 56."),
    CITIES: (
        """Taipei made NT$1,650.50.
        Taipei had the best revenue, $1,650.5.
        Tainan waited 6.25 hours on average.
        Taipei 的營收為 1,650.5 元。""",
        """Taipei made €1,650.50.
        Taipei made US$1,650.50.
        Tainan had the best revenue, 800.
        Tainan waited 6.25 days.
        Tainan waited 800 hours.
        Tainan is at 6.25%.""",
    ),
    "FROM sales": (
        """On 11/3, Taipei sold $1,200.50 of laptops.
        On 3/11/2026 revenue was 1,200.5.
        Store 8 had revenue of 800.
        On November 4 Tainan had revenue of 800.""",
        """On 11/4, Taipei had revenue of 1,200.5.
        On 11/9, revenue was 800.
        Store 9 had revenue of 800.
        Taipei had revenue of 450 from laptops.
        Tainan had revenue of 800 from tablets.""",
    ),
    QUARTER: (
        """Q4 revenue was 2,450.5.
        Revenue from October to December 2026 was 2,450.5.
        第四季營收為 2,450.5 元。""",
        """Q1 revenue was 2,450.5.
        Revenue in October was 2,450.5.
        Q4 profit was 2,450.5.""",
    ),
    "FROM rates": (
        """Hong Kong fell 12%, from 5.0% to 4.4%.
        Hong Kong's rate dropped from 5% last week to 4.4% this week.
        Macau rose to 2.5%.
        Hong Kong had the biggest fall.""",
        """Hong Kong rose to 4.4%.
        Hong Kong fell 4.4%.
        Macau fell from 2.5% to 2.0%.
        Hong Kong was at 5% this week.
        Macau had the biggest fall.""",
    ),
    WIDE: (
        "Billing closed 25 in October and rose to 31 in November.",
        """Billing closed 31 in October.
        Login rose to 9 in November.""",
    ),
}


@cache
def finding(sql):
    with duckdb.connect() as db:
        found = db.execute(TABLES).execute(sql)
        columns, types = ([str(each[part]) for each in found.description] for part in (0, 1))
        rows, table = plain(found.fetchall()), sql.rpartition("FROM ")[2].split()[0]
    result = {"columns": columns, "types": types, "rows": rows, "truncated": False, "tables": {table: []}}
    evidence = Evidence(query=sql, source=table, url="/rows", result=result)
    return Finding(Part(id="p", question="?", needs="data"), "verified", evidence=evidence, units={"revenue": "NT$"})


def checked(text, *queries, calculations=(), asked=""):
    return trace(text, gather(list(map(finding, queries)), [Calculation(**each) for each in calculations], asked))


@pytest.mark.parametrize("sql", CASES)
def test_true_sentences_stand_and_false_ones_do_not(sql):
    true, false = ([line.strip() for line in text.splitlines()] for text in CASES[sql])

    assert {text: faults for text in true if (faults := checked(text, sql).untraced)} == {}
    assert [text for text in false if not checked(text, sql).untraced] == []


def test_the_askers_own_word_for_a_row_that_is_not_there_proves_nothing():
    assert checked("Shipping closed 12.", ALL, asked="How many did Shipping close?").untraced
    assert checked("物流結案 12 件。", "FROM 工單", asked="物流結案幾件？").untraced


def test_the_reason_for_a_removal_names_the_words_that_the_evidence_lacks():
    assert checked("Billing closed 25 urgent tickets in October.", ALL).untraced == ["25 (urgent)"]


def test_a_fraction_shows_what_it_was_worked_out_from():
    [line] = checked("Login closed a third of October's tickets.", ALL).lines

    assert [span.cell for span in line if span.url] == ["Login · 2026-10 · closed · 12 ÷ 37"]


def test_a_heading_speaks_for_the_lines_under_it():
    text = "Closed in October:\n- Billing: 25\n- Login: 9\n- Login: 14\n- Login: 12"

    assert checked(text, ALL).text == "Closed in October:\n- Billing: 25\n- Login: 12"


def test_a_row_cannot_take_the_figure_of_another_result():
    total = "SELECT sum(closed) AS n FROM tickets"

    assert (
        checked("Login closed 21 of the 77. Billing closed 56, and there are 77 in all.", TOTALS, total).untraced == []
    )
    assert checked("Login closed 77.", TOTALS, total).untraced == ["77"]


@pytest.mark.parametrize(
    ("operation", "rows", "true", "false"),
    [
        ("sum", (1, 2), "Billing closed 56 in Q4.", "Login closed 56 in all."),
        ("sum", (1, 2), "Billing closed 56 in all.", "Billing opened 56."),
        ("sum", (1, 3), "Billing and Login closed 37 in October.", "Billing closed 37."),
        ("sum", (1, 2, 3, 4), "Billing closed 31 in November, and 77 were closed in all.", "Billing closed 77 in all."),
        ("difference", (1, 3), "Billing closed 13 more than Login in October.", "Billing closed 13 fewer than Login."),
        ("difference", (3, 4), "Login's closed tickets fell by 3.", "Login's closed tickets rose by 3."),
        ("percent_change", (1, 2), "Billing rose 24% from October to November.", "Login rose 24%."),
        ("percent_change", (4, 3), "", "Login rose 33.3%."),
    ],
)
def test_a_calculated_figure_must_be_of_the_cells_that_its_sentence_names(operation, rows, true, false):
    made = [{"operation": operation, "of": [{"part": "p", "row": row, "column": "closed"} for row in rows]}]

    assert checked(true, ALL, calculations=made).untraced == []
    assert checked(false, ALL, calculations=made).untraced


def test_each_figure_knows_its_row_and_column():
    [line] = checked("Billing opened 29 and closed 25.", ALL).lines

    assert [span.cell for span in line if span.url] == ["Billing · 2026-10 · opened", "Billing · 2026-10 · closed"]


@pytest.mark.parametrize("seed", range(2))
def test_no_jumble_of_words_breaks_the_check(seed):
    chance = random.Random(seed)
    words = re.findall(r"[\w$%/.]+ ?|\W ?", " ".join(text for pair in CASES.values() for text in pair))
    for _ in range(20):
        facts = gather([finding(sql) for sql in chance.sample(sorted(CASES), chance.randint(1, 2))])
        for _ in range(25):
            traced = trace("".join(chance.choices(words, k=chance.randint(1, 14))), facts)

            assert not any(re.search(r"[\x00-\x04]", span.text) for line in traced.lines for span in line)


DAYS = "SELECT day, revenue FROM sales"


@pytest.mark.parametrize(
    ("sql", "true", "false"),
    [
        (ALL, "Billing closed 25 tickets in total in October.", "Billing closed 25 tickets in total."),
        ("FROM 工單", "帳務 10 月總共結案 25 件。", "帳務總共結案 25 件。"),
        (ALL, "Billing closed 25 in October.", "Both teams closed 25 in October."),
        (ALL, "Billing was number one in October, with 29 opened.", "Login was number one in October, with 14 opened."),
        (ALL, "Login opened a record 14 in October.", "Login opened a record 11 in November."),
        (ALL, "Billing closed 25 tickets in October.", "Billing closed 25 tickets per day in October."),
        (TOTALS, "Billing closed 56 in total.", "There are 56 in total."),
        (TOTALS, "Billing closed exactly 56.", "Billing closed over 56."),
        (TOTALS, "Billing closed 56.", "Teams other than Billing closed 56."),
        (TOTALS, "Billing's count is 56.", "Billing's count is not 56."),
        (CITIES, "The average wait in Tainan is 6.25.", "The average wait is 6.25."),
        (ALL, "Billing closed 25 tickets in October.", "Billing closed 25 urgent tickets in October."),
        (ALL, "Billing has 29 tickets.", "Billing has 25 tickets."),
        (ALL, "Billing closed 25 in October 2026.", "Billing closed 25 in October 2025."),
        (WIDE, "Billing closed 25 in October.", "Billing closed 25 in October 2025."),
        (ALL, "Login closed a third of October's tickets.", "Login closed half of October's tickets."),
        (ALL, "Billing closed twice as many as Login in October.", "Login closed twice as many as Billing in October."),
        (ALL, "Login came second in October, with 12 closed.", "Billing came second in October, with 25 closed."),
        (TOTALS, "The Login team closed 21.", "Marketing closed 21."),
        (DAYS, "Revenue was 800 on Wednesday, November 4.", "Revenue was 800 on Monday."),
        (DAYS, "週三的營收是 800。", "週一的營收是 800。"),
    ],
)
def test_one_cell_cannot_stand_for_more_or_other_than_itself(sql, true, false):
    assert checked(true, sql).untraced == []
    assert checked(false, sql).untraced
