from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from project.flows.phrases import number
from project.flows.watch import sentences
from project.flows.watch.series import Unjudgeable
from project.flows.watch.terms import Check
from project.flows.watch.verdicts import judge

NOW = datetime(2027, 3, 8, 9, tzinfo=ZoneInfo("Asia/Taipei"))


def found(columns, rows, condition="falls", threshold=10, age=0, **terms):
    check = Check(title="Sales", sql="…", condition=condition, threshold=threshold, **terms)
    result = {"columns": columns.split(), "rows": rows, "truncated": False}
    verdict = judge(check, result, NOW - timedelta(days=age), NOW)
    return sentences.lines(check, verdict, verdict.where(True)), verdict


@pytest.mark.parametrize(
    ("condition", "before", "value", "said"),
    [
        ("falls", 5.0, 4.4, "n fell 12%"),
        ("falls", 0.3, 0.27, "n fell 10%"),
        ("falls", 100, 90.01, None),
        ("falls", 100, 150, None),
        ("falls", -100, -120, "n fell 20%"),
        ("rises", -100, -80, "n rose 20%"),
        ("rises", 0, 3, "n went from 0 to 3"),
        ("changes", 0, 0, None),
        ("changes", 3, 0, "n fell 100%"),
        ("changes", 3, 4, "n rose 33.3%"),
        ("above", 99, 10, None),
        ("above", 0, 10.0001, "n is 10.0001, above 10"),
        ("below", 0, 10, None),
        ("below", 99, -1200, "n is -1,200, below 10"),
    ],
)
def test_each_condition_at_its_edges(condition, before, value, said):
    lines, _ = found("day n", [["2027-03-07", value], ["2027-03-06", before]], condition)

    assert [line[: len(said or "")] for line in lines] == ([said] if said else [])


@pytest.mark.parametrize(
    ("earlier", "later", "unfinished"),
    [
        ("2027-01-01T00:00:00", "2027-02-01T00:00:00", False),
        ("2027-02-01", "2027-03-01", True),
        ("2027-02-22", "2027-03-01", False),
        ("2026/12", "2027/1", False),
        ("2026-Q4", "2027-Q1", True),
        ("2027-W08", "2027-W09", False),
        ("2027-03-07T23:00:00+00:00", "2027-03-08T00:00:00+00:00", False),
        (2025, 2026, False),
        (9, 10, False),
    ],
)
def test_periods_are_put_in_order_however_they_are_written(earlier, later, unfinished):
    rows = [[later, 50], [earlier, 100]]
    [line], verdict = found("at n", rows, period_column="at", stale_after_days=90)

    assert (line.startswith("n fell 50%"), verdict.latest == "unfinished") == (True, unfinished)


def test_dates_still_to_come_are_left_out():
    rows = [["2027-03-06", 10], ["2027-03-07", 5], ["2027-03-09", None]]

    assert found("day n", rows)[0] == ["n fell 50%, from 10 (2027-03-06) to 5 (2027-03-07)"]


def test_half_a_day_can_be_kept_from_looking_like_a_fall():
    rows = [["2027-03-06", 100], ["2027-03-07", 101], ["2027-03-08", 20]]

    assert [len(found("day n", rows, finished_only=choice)[0]) for choice in (False, True)] == [1, 0]


def test_a_thing_with_no_latest_figure_is_not_judged_by_an_older_one():
    rows = [["2027-03-05", "a", 9], ["2027-03-06", "a", 1], ["2027-03-06", "b", 5], ["2027-03-07", "b", 5]]

    assert [(each.name, each.holds) for each in found("day shop n", rows)[1].findings] == [("a", None), ("b", False)]


def test_chosen_columns_override_the_guess():
    rows = [[101, 3, 900], [102, 30, 900]]

    lines, _ = found("shop stock price", rows, "below", figure_column="stock", name_column="shop")

    assert lines == ["101: stock is 3, below 10"]


@pytest.mark.parametrize(
    ("columns", "rows", "options", "problem"),
    [
        ("n", [], {}, "no rows"),
        ("n", [[None]], {}, "is empty"),
        ("orders rate", [[500, None]], {}, "is empty in “rate”"),
        ("n", [["12"]], {}, "column of numbers"),
        ("n", [[True]], {}, "column of numbers"),
        ("n", [[1], [2]], {}, "several rows"),
        ("n n", [[1, 2]], {}, "same name"),
        ("n", [[1]], {"figure_column": "gone"}, "no column called “gone”"),
        ("n", [[1]], {"age": 8}, "last updated on 2027-02-28"),
        ("n", [[1]], {"age": 2, "stale_after_days": 1}, "stale"),
        ("n", [[1]], {"condition": "falls"}, "at least two"),
        ("day n", [["2027-03-02", 1], ["2027-03-03", 1]], {}, "latest period is 2027-03-03"),
        ("month n", [["2026-12", 1], ["2027-01", 1]], {}, "latest period is 2027-01"),
        ("day n", [["2027-04-01", 1]], {}, "future"),
        ("day n", [["2027-03-08", 1]], {"finished_only": True}, "is over yet"),
        ("day n", [["2027-03-07", 1], [None, 1]], {}, "no “day”"),
        ("day n", [["Mar", 1]], {"period_column": "day"}, "in order"),
        ("day n", [[2027, 1], [3, 1]], {"period_column": "day"}, "mixes"),
    ],
)
def test_data_that_says_neither_yes_nor_no(columns, rows, options, problem):
    with pytest.raises(Unjudgeable, match=problem):
        found(columns, rows, **{"condition": "above", **options})


def test_fridays_figures_are_still_fresh_on_monday():
    assert found("day n", [["2027-03-04", 1], ["2027-03-05", 1]])[0] == []


def test_numbers_are_written_for_people():
    written = [number(value) for value in (0, 100, 1234567.891, 0.000123456, 4.4, -2.5, 1e21)]

    assert written == ["0", "100", "1,234,567.89", "0.0001235", "4.4", "-2.5", "1" + ",000" * 7]


@pytest.mark.parametrize("finished_only", [False, True])
@pytest.mark.parametrize(
    ("column", "dates", "terms", "progress"),
    [
        ("week_ending", "02-21 02-28 03-07", {}, "over"),
        ("WeekEnd", "02-17 02-24 03-03", {}, "over"),
        ("截止日", "02-19 02-26 03-05", {}, "over"),
        ("month", "2026-12-31 01-31 02-28", {}, "over"),
        ("quarter", "2026-06-30 2026-09-30 2026-12-31", {}, "over"),
        ("week", "02-16 02-23 03-02", {"dates_mark": "end"}, "over"),
        ("week", "02-21 02-28 03-07", {}, "unsure"),
        ("week", "02-18 02-25 03-04", {}, "unsure"),
        ("weekending", "02-16 02-23 03-02", {}, "over"),
        ("month", "2026-12-25 01-25 02-25", {}, "unsure"),
        ("month", "2026-12-31 01-29 02-26", {}, "unsure"),
    ],
)
def test_a_fall_in_a_period_that_its_date_ends_is_found(column, dates, terms, progress, finished_only):
    rows = [[f"2027-{day}"[-10:], n] for day, n in zip(dates.split(), [100, 100, 70], strict=True)]

    [line], verdict = found(f"{column} n", rows, finished_only=finished_only, **terms)

    assert (line.startswith("n fell 30%"), verdict.latest) == (True, progress)


@pytest.mark.parametrize("column", ["week_ending", "week"])
def test_a_week_that_ends_on_a_date_still_to_come_is_under_way(column):
    rows = [["2027-02-26", 100], ["2027-03-05", 100], ["2027-03-12", 70], ["2027-03-19", None]]

    assert found(f"{column} n", rows)[1].latest == "unfinished"
    assert "2027-03-12 is left out" in sentences.left_out(found(f"{column} n", rows, finished_only=True)[1])


def test_a_week_whose_row_is_not_filled_in_yet_leaves_the_last_one_to_be_judged():
    assert found("week_ending n", [["2027-02-26", 100], ["2027-03-05", 70], ["2027-03-12", None]])[0]


def test_data_goes_stale_from_the_date_that_ends_its_period():
    with pytest.raises(Unjudgeable, match="stale"):
        found("week_ending n", [["2027-02-14", 100], ["2027-02-21", 70]])


@pytest.mark.parametrize(
    ("column", "dates", "terms", "progress"),
    [
        ("week", "02-19 02-25 03-05", {}, "unsure"),
        ("week", "02-12 02-19 02-26 02-28 03-05", {"dates_mark": "end"}, "over"),
        ("week_ending", "02-05 02-12 02-19 02-26 02-28", {}, "over"),
        ("period_start", "2026-11-09 2026-12-14 01-11 02-08", {}, "unfinished"),
        ("period_end", "2026-11-03 2026-12-08 01-05 02-02", {}, "over"),
        ("week_start", "01-25 02-08 02-22 03-01", {}, "over"),
    ],
)
def test_periods_of_uneven_length_are_not_all_taken_for_the_shortest(column, dates, terms, progress):
    rows = [[f"2027-{day}"[-10:], 100] for day in dates.split()]

    assert found(f"{column} n", rows, **terms)[1].latest == progress


@pytest.mark.parametrize(
    ("earlier", "later"),
    [("Q4 2026", "Q1 2027"), ("Dec 2026", "February 2027"), ("2027年1月", "2027年2月"), ("2026年第4季", "2027年第1季")],
)
def test_periods_as_people_write_them_are_put_in_order_and_not_taken_for_names(earlier, later):
    lines, verdict = found("period n", [[later, 5], [earlier, 50]], "above")

    assert (lines, [each.label for each in verdict.periods]) == ([], [earlier, later])
