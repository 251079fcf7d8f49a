"""Periods that the data only partly covers, and labels that are almost alike."""

from datetime import date, timedelta

import pytest

from project.flows.ask.labels import near_pairs
from tests.support.ask import data, draft, message, plan
from tests.support.sources import CASES

BY_MONTH = "SELECT strftime(requested_datetime, '%Y-%m') AS month, count(*) AS n FROM tainan_1999 GROUP BY 1 ORDER BY 1"


@pytest.fixture
def tainan(add_source):
    file = CASES / "tables/tainan_1999.csv"
    if not file.exists():
        pytest.skip("needs the shared data")
    add_source(file.name, file.read_bytes())


def test_tainans_fall_of_44_percent_comes_with_the_daily_rate_that_rose(ask, claude, tainan):
    change = {"operation": "percent_change", "of": [{"part": "count", "row": n, "column": "n"} for n in (1, 2)]}
    text = "案件從 900 件降到 505 件，減少 44%，但每日平均從 56.2 件升到 84.2 件。"
    claude.say(plan(data(BY_MONTH), email="寄給"), draft(text, calculations=[change]))
    claude.say(message("ops@example.com", body="案件減少 44%。", calculations=[change]))

    trial = ask("四月到五月的案件量有什麼變化？寄給 ops@example.com")

    assert trial.state["answer"].text == text
    assert trial.warnings == [
        "“tainan_1999” covers these dates only in part, so comparing their totals may mislead. "
        "From 2015-04-01 to 2015-04-30 it covers 16 of 30 days, with 56.2 rows a day. "
        "From 2015-05-01 to 2015-05-31 it covers 6 of 31 days, with 84.2 rows a day."
    ]
    assert trial.pending[0].body == f"案件減少 44%。\n\n{trial.warnings[0]}"


def test_tainans_two_spellings_are_found_only_where_they_matter(ask, tainan):
    def warnings(where):
        return ask("Count", sql=f"SELECT count(*) FROM tainan_1999 WHERE {where};").warnings

    [missed] = warnings("service_name = '髒亂及污染'")
    assert "“髒亂及污染” (rows: 63) and “髒亂及汙染” (rows: 114)" in missed
    assert "髒亂及汙染" in warnings("service_name LIKE '%污染%'")[0]
    assert "妨礙安寧" in warnings("subproject = '妨害安寧'")[0]
    assert warnings("service_name IN ('髒亂及污染', '髒亂及汙染')") == []
    assert warnings("area = '永康區' AND service_name = '路燈故障'") == []


def test_a_filter_on_half_of_a_label_is_not_taken_for_none(ask, add_source):
    add_source("cases.csv", "kind,n\nBilling 帳務,1\nBilling 帳務,2\nLogin,3\nLogin failed,4\n")

    def warnings(where):
        return ask("Count", sql=f"SELECT count(*) FROM cases WHERE {where}").warnings

    assert "“billing” (rows: 0) and “Billing 帳務” (rows: 2)" in warnings("kind = 'billing'")[0]
    assert "“帳務” (rows: 0)" in warnings("\"kind\" IN ('Login', '帳務')")[0]
    assert warnings("kind = 'Login'") == warnings("contains(kind, 'Billing')") == warnings("kind = 'Other'") == []


def test_what_the_import_doubted_reaches_the_answer_and_the_action_that_it_bears_on(ask, claude, add_source):
    add_source("sales.csv", "shop,amount,fee\nA,100,$1\nB,200,€2\nC,50,$4\n")
    claude.say(plan(data("SELECT sum(fee) AS total FROM sales"), email="Email"), draft("It is 7."))
    claude.say(message("ops@example.com", body="It is 7."))

    trial = ask("Email the fees to ops@example.com")

    [warning] = trial.warnings
    assert "mixes units" in warning
    assert warning in trial.pending[0].body
    assert ask("Everything", sql="FROM sales").warnings == [warning]
    assert ask("Shops", sql="SELECT shop, amount FROM sales").warnings == []


def days(first, last, keep=lambda day: True):
    span = (date.fromisoformat(last) - date.fromisoformat(first)).days + 1
    found = (date.fromisoformat(first) + timedelta(days=n) for n in range(span))
    return "day,n\n" + "".join(f"{day},1\n" for day in found if keep(day))


MONTHLY = "SELECT date_trunc('month', day), sum(n) FROM log {} GROUP BY 1"


def test_a_partial_period_is_found_however_the_query_divides_time(ask, add_source):
    add_source("log.csv", days("2026-02-01", "2026-04-10"))
    for sql in [
        MONTHLY.format(""),
        "WITH m AS (SELECT month(day) AS m, count(*) AS n FROM log GROUP BY 1) SELECT max(n) - min(n) FROM m -- range",
        "SELECT count_if(day BETWEEN '2026-03-01' AND '2026-03-31'),"
        " count_if(day BETWEEN '2026-04-01' AND '2026-04-30') FROM log",
        "SELECT day < '2026-04-01', count(*) FILTER (n > 0) FROM log GROUP BY 1",
    ]:
        [warning] = ask("Compare", sql=sql).warnings
        assert warning.endswith("mislead. From 2026-04-01 to 2026-04-30 it covers 10 of 30 days, with 1.0 rows a day.")
    for sql in [MONTHLY.format("WHERE month(day) < 4"), "SELECT day, n FROM log", "SELECT max(day) FROM log"]:
        assert ask("Compare", sql=sql).warnings == []
    assert "From 2026-04-11 to" in ask("Lately", sql="SELECT count(*) FROM log WHERE day > today() - 7").warnings[0]


@pytest.mark.parametrize(
    ("keep", "expected"),
    [
        (lambda day: day.weekday() < 5, []),
        (lambda day: day.day == 1, []),
        (lambda day: not (day.month == 3 and 5 < day.day < 26), ["it covers 11 of 31 days"]),
    ],
    ids=["weekdays", "monthly rows", "an outage"],
)
def test_a_hole_is_a_gap_and_a_weekend_is_not(ask, add_source, keep, expected):
    add_source("log.csv", days("2026-02-01", "2026-05-31", keep))

    warnings = ask("Compare", sql=MONTHLY.format("")).warnings

    assert len(warnings) == len(expected)
    assert all(text in warning for text, warning in zip(expected, warnings, strict=True))


@pytest.mark.parametrize(
    "pair",
    [
        ("Hong Kong", "hong-kong "),
        ("台南市", "臺南市"),
        ("Delivery", "Delivry"),
        ("Cancelled", "Canceled"),
        ("ＶＩＰ", "VIP"),
    ],
)
def test_labels_that_are_almost_alike(pair):
    assert near_pairs([*pair, "Other"]) == [pair]


def test_siblings_are_not_misspellings():
    labels = [
        "Plan A",
        "Plan B",
        "北區門市",
        "南區門市",
        "Male",
        "Female",
        "Q1 2026",
        "Q2 2026",
        "1.5",
        "15",
        "C",
        "C++",
        "中區",
    ]

    assert near_pairs([*labels, "中西區", "已經處理", "未經處理", "Austria", "Australia", "A+", "A-"]) == []
