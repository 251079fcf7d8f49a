"""A file as people really save it reads as the clean one does, or says what is in the way."""

import io
import random
from datetime import date, datetime, timedelta

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from tests.support.sources import workbook
from tests.support.tables import column, read
from workflows.sources import limits
from workflows.sources.tables.reader import read_tables
from workflows.support.refusals import Invalid

CLEAN = "code,day,city,amount\n007,2024-01-15,臺北,1234.5\n012,2024-02-03,高雄,-20\n113,2024-03-28,恆春碁盤,7\n"
HEADER = ["code", "day", "city", "amount"]
ROWS = [
    ["007", date(2024, 1, 15), "臺北", 1234.5],
    ["012", date(2024, 2, 3), "高雄", -20],
    ["113", date(2024, 3, 28), "恆春碁盤", 7],
]
LINES = CLEAN.splitlines(keepends=True)


SAVED = {
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("1234.5", "1.234,5"),
    "pipes": CLEAN.replace(",", " | "),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "old line ends": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "empty columns": "".join(f",{line.strip()},,\n" for line in LINES),
    "guarded zeros": CLEAN.replace("007", '="007"'),
    "space after a quote": CLEAN.replace("臺北", '"臺北" '),
    "invisible characters": CLEAN.replace("高雄", "高雄\x00"),
    "workbook": workbook(Data=[HEADER, *ROWS]),
}


@pytest.mark.parametrize("way", SAVED)
def test_the_way_a_file_is_saved_changes_nothing(way):
    table = read(SAVED[way])
    assert (table.header, table.rows, table.warnings) == (HEADER, ROWS, [])


def test_google_forms_write_their_zone_with_one_digit():
    values, _told = column("Timestamp", ["2024/03/05 2:03:11 PM GMT+8", "2024/03/05 2:03:11 PM GMT+5:30"])

    assert list(map(str, values)) == ["2024-03-05 06:03:11", "2024-03-05 08:33:11"]


@pytest.mark.parametrize("name", ["月份", "App version", "code"])
def test_the_tenth_month_or_version_is_not_the_first(name):
    assert column(name, ["113.1", "113.10"])[0] == ["113.1", "113.10"]
    assert column(name, ["4.0", "10.0"])[0] == [4, 10]


@pytest.mark.parametrize("name", ["Conversion", "Barcode scans", "Amount due", "Sales per day", "No. of units"])
def test_a_name_does_not_overrule_the_values(name):
    assert column(name, ["12.5", "9.8"]) == ([12.5, 9.8], "")
    assert column(name, ["25101", "58012"]) == ([25101, 58012], "")


def test_a_workbook_may_count_its_days_from_1904():
    book = openpyxl.load_workbook(io.BytesIO(workbook(Data=[["Order date", "n"], [44621, 7]])))
    book.epoch = CALENDAR_MAC_1904
    book.save(file := io.BytesIO())
    assert read(file.getvalue()).rows == [[date(2026, 3, 2), 7]]


def test_one_column_with_decimal_commas_is_not_two():
    assert read("price\n1,5\n2,75\n3\n").rows == [[1.5], [2.75], [3]]


def test_a_duration_of_over_a_day_reads_as_the_sheet_shows_it():
    assert read(workbook(Data=[["job", "took"], ["a", timedelta(hours=30, seconds=5)]])).rows == [["a", "30:00:05"]]


DRESSED = {
    "Sales report": "Sales report\n\n" + CLEAN,
    "Exported": "Exported,2024-04-01\nBy,Finance\nUnit,TWD\n\n" + CLEAN,
    "Last updated": "Data source,Ledger\n\nLast updated,2024-04-01\n\n" + CLEAN,
    "v2": "# made by a tool, v2, on Monday, at noon\n# units: TWD, days\n" + CLEAN,
    "---": LINES[0] + "---,---,---,---\n" + "".join(LINES[1:]),
    "Where": "Which,,Where,\n" + CLEAN,
    "(TWD)": LINES[0] + ",,,(TWD)\n" + "".join(LINES[1:]),
    "金額": LINES[0] + "代號,日期,縣市,金額\n" + "".join(LINES[1:]),
    "Source: the ledger": CLEAN + "\nSource: the ledger\nFigures are provisional\n",
    "說明": CLEAN + "說明:\n以上為暫定數\n",
    "repeated": "".join([*LINES[:2], LINES[0], *LINES[2:]]),
    "合計": CLEAN + '合計,,,"1,221.5"\n',
}


@pytest.mark.parametrize("mentioned", DRESSED)
def test_what_surrounds_a_table_is_left_out_and_mentioned(mentioned):
    table = read(DRESSED[mentioned])
    assert (table.header, table.rows) == (HEADER, ROWS)
    assert mentioned in " ".join(table.warnings)


def test_a_narrow_table_is_found_under_lines_as_wide_as_itself():
    table = read("Account,Main\nExported,Monday\n\nday,amount\n2024-01-01,5\n2024-01-02,6\n")
    assert (table.header, table.table.range) == (["day", "amount"], "A4:B6")


@pytest.mark.parametrize("last", ["Bo,,", "#3,,", "Source code,IT,", "注射室,,", ",," + "a long remark " * 4 + "too"])
def test_a_sparse_last_row_is_data(last):
    assert read(f"name,team,phone\nAnn,Ops,x1\n{last}\n").rows[-1] == [cell or None for cell in last.split(",")]


def test_an_amount_that_looks_like_a_year_starts_no_new_table():
    assert len(read("item,n\nTea,59\nOil,153\n\nRice,1950\nSalt,7\n\nTea,80\nOil,2011\n").rows) == 6


def test_a_header_merged_over_two_rows_names_each_column():
    cells = [["Region", 2023, None, 2024], [None, "Men", "Women", "Men", "Women"], ["N", 1, 2, 3, 4], ["S", 5, 6, 7, 9]]
    table = read(workbook(merge=["A1:A2", "B1:C1", "D1:E1"], Data=cells))
    assert (table.header, table.rows) == (["Region", "2023 Men", "2023 Women", "2024 Men", "2024 Women"], cells[2:])


def test_zeros_that_a_cell_format_adds_are_kept():
    book = openpyxl.load_workbook(io.BytesIO(workbook(Data=[["zip", "n"], [2134, 7], [10001, 8]])))
    book.active["A2"].number_format = book.active["A3"].number_format = "00000"
    book.save(file := io.BytesIO())
    assert read(file.getvalue()).rows == [["02134", 7], ["10001", 8]]


def test_a_compact_roc_date_may_have_a_time():
    assert column("日期", ["1090102 13:05"])[0] == [datetime.fromisoformat("2020-01-02 13:05")]


def test_a_table_without_a_header_keeps_its_first_row():
    table = read("".join(LINES[1:]))
    assert table.rows == ROWS
    assert "looks like data" in table.warnings[0]


def test_years_and_month_numbers_can_be_a_header():
    assert read("region,2023,2024\nNorth,5,6\nSouth,7,8\n").header == ["region", "2023", "2024"]
    assert read("region,1,2,3\nNorth,5,6,9\nSouth,7,8,1\n").header == ["region", "1", "2", "3"]


def test_group_names_tell_repeated_columns_apart():
    table = read(",North,,South,\nday,sold,returned,sold,returned\n2024-01-01,1,2,3,4\n2024-01-02,5,6,7,8\n")
    assert table.header == ["day", "North sold", "North returned", "South sold", "South returned"]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["1,200", "35", "4,882,015"], [1200, 35, 4882015]),
        (["1480,396", "3142,53"], [1480.396, 3142.53]),
        (["1 234,5", "1\xa0000"], [1234.5, 1000]),
        (["12.5%", "7%", "-0.1 %"], [0.125, 0.07, -0.001]),
        (["NT$1,200", "(NT$45.10)", "NT$-3", "-NT$4"], [1200, -45.1, -3, -4]),
        (["45.10-", "−3", "+0.70", "１２．５"], [-45.1, -3, 0.7, 12.5]),
        (["1.5萬", "2億", "300"], [15000, 200000000, 300]),
        (["1.2E+03", "5e-2", ".5"], [1200, 0.05, 0.5]),
        (["3", "n/a", "-", "#DIV/0!", "0"], [3, None, None, None, 0]),
        (["TRUE", "false"], [True, False]),
        (["ZAR 1,200.50", "3 ZAR"], [1200.5, 3]),
        (["₴25,000.00", "-₴4"], [25000, -4]),
        (["Rs. 1,25,000.50", "Rs.30"], [125000.5, 30]),
        (["Rp 15.000", "Rp 1.250.000"], [15000, 1250000]),
        (["500.00 Cr", "120.50 Dr", "Dr 3.00", "4.00 (CR)"], [500, -120.5, -3, 4]),
        (["120.00", "30.00 CR"], [120, -30]),
    ],
)
def test_numbers_as_people_write_them(written, expected):
    assert column("value", written)[0] == expected


@pytest.mark.parametrize(
    "codes",
    [
        ["007", "120"],
        ["4111111111111111111", "5"],
        ["+886912345678"],
        ["1.2.3", "1.10"],
        ["3A", "5B"],
        ["XYZ 12", "XYZ 13"],
        ["20240101"],
    ],
)
def test_codes_are_not_mistaken_for_quantities_or_dates(codes):
    assert list(map(str, column("value", codes)[0])) == codes


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("when", ["2020/1/2", "2020.01.02", "2020年1月2日", "2 Jan 2020", "January 2nd, 2020", "02-Jan-20"]),
        ("when", ["109/01/02", "民國109年1月2日", "109.1.2", "中華民國 109 年 1 月 2 日", "2020/01/02(四)"]),
        ("when", ["02.01.2020"]),
        ("交易日期", ["1090102", "20200102"]),
        ("OrderDate", ["43832"]),
    ],
)
def test_dates_as_people_write_them(name, written):
    assert column(name, written)[0] == [date(2020, 1, 2)] * len(written)


def test_roc_years_before_100_follow_the_later_ones():
    assert column("when", ["99/12/01", "100/01/02"])[0] == [date(2010, 12, 1), date(2011, 1, 2)]


def test_times_keep_their_half_of_the_day():
    written = ["2020/1/2 下午 3:04:05", "2020-01-02 3:04:05 PM", "2020-01-02T15:04:05.0", "2020/1/2 上午 12:30"]
    assert column("at", written)[0] == [
        *[datetime.fromisoformat("2020-01-02 15:04:05")] * 3,
        datetime.fromisoformat("2020-01-02 00:30"),
    ]


def test_times_in_several_zones_are_made_comparable():
    values, warnings = column("at", ["2020-01-02T08:00:00+08:00", "2020-01-02T00:00:00Z", "2020-01-01 18:30-0530"])
    assert set(values) == {datetime.fromisoformat("2020-01-02")}
    assert "UTC" in warnings


def test_one_telling_date_settles_the_order():
    assert column("when", ["01/02/2024", "13/02/2024"])[0][0] == date(2024, 2, 1)
    assert column("when", ["01/02/2024", "2/13/2024"])[0][0] == date(2024, 1, 2)


def test_a_two_digit_year_is_never_placed_silently():
    values, warnings = column("when", ["24/01/15", "24/01/28", "24/02/03"])
    assert values[0] == date(2024, 1, 15)
    assert "is read as 2024-01-15" in warnings


def test_a_truly_ambiguous_column_stays_as_written_and_asks():
    values, warnings = column("when", ["01/02/2024", "03/04/2024"])
    assert values == ["01/02/2024", "03/04/2024"]
    assert "day or the month first" in warnings
    values, warnings = column("price", ["1.234", "5.678"], separator=";")
    assert values == ["1.234", "5.678"]
    assert "decimals or thousands" in warnings


def test_another_column_can_settle_an_ambiguous_one():
    table = read("a;b\n1.234;0,5\n5.678;12,25\n")
    assert table.rows[0] == [1234, 0.5]
    assert "1.234 is read as 1234" in table.warnings[0]


def test_a_rare_misfit_is_kept_beside_its_column():
    table = read("n,change\n" + "1,0.5\n" * 19 + "2,X0.00\n")
    assert table.header == ["n", "change", "change (text)"]
    assert table.rows[-1] == [2, None, "X0.00"]
    assert "“X0.00” in row 21" in table.warnings[0]


def test_an_impossible_date_is_not_moved_to_a_possible_one():
    values, warnings = column("when", ["2024-02-30", "2024-02-01", "2024-02-02"])
    assert values[0] == "2024-02-30"
    assert "“2024-02-30” in row 2" in warnings


def test_near_identical_labels_are_pointed_out_and_left_alone():
    labels = ["髒亂及污染", "髒亂及汙染", "台南", "臺南", "New York", "new  york", "Newark"]
    values, warnings = column("kind", labels)
    assert values == labels
    assert [label in warnings for label in labels] == [True] * 6 + [False]


@pytest.mark.parametrize("separator", ["~", "^", ":", "#", "~|~", "\x01", "，"])
def test_an_unusual_separator_is_found(separator):
    assert read((CLEAN + ",,,\n,,,\n,,,\n").replace(",", separator)).rows == ROWS


@pytest.mark.parametrize(
    ("mark", "lines"),
    [
        ("@", ["name site", "Ann a.example", "Bo b.example"]),
        ("/", ["Sales", "", "item amount", "Tea 1,200", "Oil 2,300", "Rice 45"]),
        ("-", ["Ann Hue 5", "Bo Ayr 7"]),
        ("&", ["item amount", "Tea 5", "Oil 7"]),
    ],
)
def test_a_mark_that_may_be_a_separator_is_asked_about(mark, lines):
    file, with_tabs = ("\n".join(lines).replace(" ", each) for each in (mark, "\t"))
    assert [note.values["mark"] for note in read(file).table.notes if note.code == "which_separator"] == [mark]

    answered, expected = read(file, separator=mark), read(with_tabs)
    assert (answered.rows, answered.doubts) == (expected.rows, expected.doubts)


def test_a_mark_in_a_title_is_no_separator():
    assert read("Sales - final\nday,n\n2024-01-01,1\n2024-01-02,2\n2024-01-03,5").doubts == []


def test_a_chosen_separator_gives_way_in_a_file_that_has_another():
    assert read("email,n\nann@a.example,5\n", separator="@").rows == [["ann@a.example", 5]]


@pytest.mark.parametrize("header", [["The place"], []], ids=["header", "none"])
@pytest.mark.parametrize(
    "cells",
    [
        ["10:30", "11:45"],
        ["https://a.example/?b=1", "https://a.example/?b=2"],
        ["Room 1"] * 3,
        ["ann.lee@a.example", "bo.wu@b.example", "cy.ng@a.example"],
        ["2024/01/31", "2024/02/29"],
        ["/srv/ann", "/srv/bo", "/srv/cy"],
        ["docs/a.md", "docs/b.md"],
        [r"C:\Users\ann", r"C:\Users\bo", r"C:\Users\cy"],
    ],
    ids=lambda cells: cells[0],
)
def test_a_mark_within_the_cells_of_one_column_is_no_separator(header, cells):
    table = read("\n".join([*header, *cells]), header_row=len(header), types={"The place": "text", "column_A": "text"})
    assert table.rows == [[cell] for cell in cells]
    assert "which_separator" not in table.doubts


def test_a_stray_separator_is_pointed_out():
    assert "Row 3 has more cells" in read("name,city\nAnn,Taipei\nLee, Bo,Tainan\nCy,Hsinchu\n").warnings[0]


def test_random_amounts_read_back_exactly_in_either_convention():
    chance = random.Random(5)
    amounts = [chance.randrange(-(10**11), 10**11) // 10 ** chance.randrange(10) / 100 for _ in range(400)]
    english = [f"{amount:,.2f}" for amount in amounts]
    assert column("amount", english)[0] == amounts
    assert column("amount", [text.translate({44: 46, 46: 44}) for text in english])[0] == amounts


def test_every_sheet_and_every_stacked_table_is_read(tmp_path):
    stacked = [["Areas", 2023, 2024], ["North", 1, 2.5], ["South", 3, 4], [], ["Yields", 2023, 2024], ["North", 5, 6]]
    (tmp_path / "f").write_bytes(workbook(Notes=[["About", "us"], ["a", "b"]], Wheat=stacked, Empty=[]))
    tables = read_tables(tmp_path / "f", "f.xlsx", tmp_path)
    assert [(each.sheet, each.range) for each in tables] == [("Wheat", "A1:C3"), ("Notes", "A1:B2"), ("Wheat", "A5:C6")]


def test_a_workbook_tells_what_it_could_not_give():
    cells = [["team", "n"], ["Ops", "#REF!"], [None, "=1+1"], ["Data", 3]]
    table = read(workbook(S=cells, merge=["A2:A3"]))
    assert "#REF! in B2" in " ".join(table.warnings)
    assert "the one in B3" in " ".join(table.warnings)


def test_a_merged_label_reaches_each_of_its_rows():
    table = read(workbook(S=[["team", "n"], ["Ops", 1], [None, 2], ["Data", 3]], merge=["A2:A3"]))
    assert table.rows == [["Ops", 1], ["Ops", 2], ["Data", 3]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n \n", "empty"),
        ('a,b\n1,"open\n2,x\n3,"y"\n', "Line 2 opens a quotation mark"),
        ("<!DOCTYPE html><p>Sign in", "web page"),
        ("<div>\n<table><tr><td>a, b</td></tr></table></div>", "web page"),
        ('<meta charset="utf-8"><table><tr><td>a</td></tr></table>'.encode("utf-16"), "web page"),
        ("MIME-Version: 1.0\nContent-Type: multipart/related\n", "web page"),
        ("Day Item Cost\n2024-01-01 Tea 5\n2024-01-02 Oil 7\n", "spaces as separators"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x01\x02\x03", "not text"),
        (workbook(S=[["a"]])[:900], "damaged"),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        (",".join(map(str, range(1001))), "1,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "file",
)
def test_an_unreadable_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(Invalid, match=cause):
        read(content)


@pytest.mark.parametrize("limit", ["ROWS", "WORKBOOK_CELLS", "UNPACKED_BYTES"])
def test_a_file_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(Invalid, match=r"Split|stray cells"):
        read(SAVED["workbook"])


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("Sales to date", ["45210", "38750"], [45210, 38750]),
        ("Code coverage", ["81.5", "77.25"], [81.5, 77.25]),
        ("n", ["(1,200.50) USD", "85 USD"], [-1200.5, 85]),
        ("n", ["1.200,50 TL", "85,00 TL"], [1200.5, 85]),
        ("n", ["1,200원", "85원"], [1200, 85]),
        ("n", ["د.إ 1,200.50", "د.إ 85"], [1200.5, 85]),
    ],
)
def test_amounts_are_numbers_whatever_their_name_or_currency(name, cells, expected):
    table = read(f"item,{name}\n" + "".join(f'x,"{cell}"\n' for cell in cells))
    assert ([row[1] for row in table.rows], table.doubts) == (expected, [])


def test_money_with_three_digits_after_a_full_stop_is_asked_about():
    assert read("item,n\nTea,120.000 ₫\nRice,85.000 ₫\n").doubts == ["decimal_or_thousands"]


def test_every_column_of_a_wide_table_is_typed_and_described():
    table = read("\n".join(",".join(f"{prefix}{number}" for number in range(120)) for prefix in ("q", "", "-")))
    described = [(each.type, each.min, each.max) for each in table.table.columns]
    assert described == [("BIGINT", -number, number) for number in range(120)]
