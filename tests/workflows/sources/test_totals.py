"""Rows that add up other rows are left out, records stay, and what can't be told is asked."""

import random

import pytest

from benchmarks.misreads import judge
from tests.support.tables import read

AMOUNTS = random.Random(1).choices(range(10, 999), k=3000)
RECORDS = "".join(f"2024-01-15,item {number},{amount}\n" for number, amount in enumerate(AMOUNTS))


@pytest.mark.parametrize("labels", ["Total,", ",Total", ",", ",Everything", "Kokku,", "-,-"])
@pytest.mark.parametrize("layout", ["{records}{total}", "{total}{records}"], ids=["below", "above"])
def test_a_total_is_found_at_any_size_whatever_its_label(labels, layout):
    table = read("day,item,amount\n" + layout.format(records=RECORDS, total=f"{labels},{sum(AMOUNTS)}\n"))
    assert ([row[2] for row in table.rows], table.doubts) == (AMOUNTS, [])


LEFT_OUT = {
    "small": ("a,n|x,10|y,20|Total,30", [4]),
    "only figures": ("a,n|120,34|250,71|333,18|703,123", [5]),
    "label after": ("n,a|120,x|250,y|333,z|703,Total", [5]),
    "rounded": ("a,n|x,33.3|y,33.3|z,33.3|Total,100.0", [5]),
    "brackets": ('a,b,n|x,k,"1,200"|y,k,(500)|z,k,NT$800|合計,,"1,500"', [5]),
    "nothing left": ("a,b,n|x,k,50|y,k,-50|Total,,0", [4]),
    "average": ("a,b,n|x,k,1200|y,k,2500|z,j,3330|Total,,7030|Average,,2343.33", [5, 6]),
    "pivot": ("area,item,n|N,a,5|,b,7|N Total,,12|S,a,1|,b,3|S Total,,4|Grand Total,,16", [4, 7, 8]),
    "compact pivot": ("label,n|North,1201|a,531|b,670|South,455|a,120|b,335|Grand Total,1656", [2, 5, 8]),
    "unknown words": ("a,n|x,531|y,672|Norden,1203|z,120|w,335|v,17|Süden,472", [4, 8]),
    "group of one": ("a,b,n|x,k,531|y,k,672|,,1203|z,j,120|,,120|,,1323", [4, 6, 7]),
    "two sides": ("day,dr,cr|2024-01-01,100,|2024-01-02,,250|2024-01-03,75,|2024-01-04,20,|,195,250", [6]),
}


@pytest.mark.parametrize("case", LEFT_OUT)
def test_totals_are_left_out_and_listed(case):
    lines, expected = LEFT_OUT[case]
    table = read(lines.replace("|", "\n"))
    assert (table.left_out, table.doubts) == (expected, [])


@pytest.mark.parametrize(
    "lines",
    [
        "a,n|x,10|y,20|z,30",
        "title,key,hours|Login,OPS-1,1|Slow,OPS-2,2|Wrong invoice total,OPS-3,3",
        "title,hours|Login,10|Slow,20|Total Fitness pass,7",
        "day,in,balance|2024-01-01,100,100|2024-01-02,100,200|2024-01-03,200,400|2024-01-04,400,800",
        "a,n" + "|x,5" * 500,
        "day,side,n|2024-01-01,in,5317|2024-01-02,out,1200|2024-01-03,out,5317|2024-01-04,in,1200",
    ],
    ids=["chance", "ends in total", "starts with total", "running balance", "all alike", "two sides"],
)
def test_records_stay_without_a_question(lines):
    table = read(lines.replace("|", "\n"))
    assert (len(table.rows), table.doubts) == (lines.count("|"), [])


def test_among_many_records_without_a_label_none_is_dropped_for_adding_up_by_chance():
    chance, lines = random.Random(2), ["who,count,net,gross"]
    for _ in range(3000):
        count = chance.randint(1, 4)
        net = count * chance.choice([9.99, 4.5, 29.97])
        lines.append(f"{chance.choice(['a', 'b', 'c', '', 'Total'])},{count},{net:.2f},{net * 1.2:.2f}")
    assert read("\n".join(lines)).left_out == []


ASKED = {
    "a company called Total": ("firm,sales|Shell,10|BP,20|Total,15", [4]),
    "a payment of two invoices": (
        "day,what,n|2024-01-01,Bill,531.20|2024-01-02,Bill,672.15|2024-01-03,Paid,1203.35",
        [4],
    ),
    "a country above its regions": ("area,2023,2024|England,701,1103|North,300,502|South,401,601|Wales,150,170", [2]),
    "sums by category": (
        "day,to,n|2024-01-01,N,531|2024-01-02,S,672|2024-01-03,N,120|2024-01-04,S,335||,N,651|,S,1007",
        [7, 8],
    ),
    "a whole sorted among its parts": ("area,n|East,1123|Midlands,871|National,7632|North,2451|West,3187", [4]),
    "a label for all, sorted first": (
        "sex,year,n|Both,2020,2357|Both,2021,2395|F,2020,1112|F,2021,1318|M,2020,1245|M,2021,1077",
        [2, 3],
    ),
    "a key that adds up": ("id,name,n|1001,a,5|1002,b,9|2003,c,4", [4]),
    "a count": ("name,team|Ann,Ops|Bo,IT|Total,2", [4]),
}


@pytest.mark.parametrize("case", ASKED)
def test_what_cannot_be_told_stays_and_is_asked(case):
    lines, expected = ASKED[case]
    table = read(lines.replace("|", "\n"))
    assert (table.left_out, [note.lines for note in table.table.notes if note.code == "totals"]) == ([], [expected])


def test_the_difference_of_two_totals_is_asked_about():
    table = read("line,n\nGoods,5120\nWork,2210\nTotal in,7330\nRent,1200\nPay,3150\nTotal out,4350\nProfit,2980\n")
    assert (table.left_out, [note.lines for note in table.table.notes if note.code == "totals"]) == ([4, 7], [[8]])


def test_an_answer_by_wording_settles_more_rows_than_are_listed(monkeypatch):
    monkeypatch.setattr("workflows.sources.tables.body.LISTED_ROWS", 1)
    file = ASKED["a label for all, sorted first"][0].replace("|", "\n")
    table = read(file, drop_like=[read(file, drop_rows=[2]).table.left_out[0].wording])
    assert (len(table.rows), table.doubts) == (4, [])


def test_subtotals_that_only_repeat_groups_of_one_row_are_asked_about():
    table = read("id,area,n\nA1,x,3731\nx together,,3731\nA2,y,1142\ny together,,1142\nTotal,,4873\n")
    assert (table.left_out, table.doubts) == ([6], ["totals"])


def test_a_total_is_found_while_its_columns_decimal_mark_is_in_question():
    table = read("area;n\nx;663\ny;8.095\nz;5.182\nAltogether;13.940\n")
    assert (table.left_out, table.doubts) == ([5], ["decimal_or_thousands"])


# Records that happen to add up, or to be an average, and a header that is repeated after a few rows.
HARD = [6295, 7908, 10248, 11277, 11525]


def test_no_generated_table_is_silently_misread_and_few_need_a_question():
    verdicts = {seed: judge(seed) for seed in [*range(30), *HARD]}

    assert [seed for seed, verdict in verdicts.items() if verdict.silently_wrong] == []
    assert sum(bool(verdict.asked) for verdict in verdicts.values()) <= 10
