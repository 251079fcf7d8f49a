"""Tables that would give a wrong figure with nothing to show for it, unless they are read closely or asked about."""

import io

import openpyxl
import pytest

from tests.support.tables import column, read
from workflows.support.refusals import Invalid

SALES = [412, 735, 268, 590, 341, 877, 153, 629, 484, 706, 295, 918]
MONTHS = [f"month {name},{sales}" for name, sales in zip("abcdefghijkl", SALES, strict=True)]
QUARTERS = [f"Q{at // 3 + 1},{sum(SALES[at : at + 3])}" for at in (0, 3, 6, 9)]
YEAR = f"FY26,{sum(SALES)}"


def lines(text):
    return text.replace("|", "\n")


@pytest.mark.parametrize(
    "rows", [MONTHS + QUARTERS, QUARTERS + MONTHS, [*MONTHS, *QUARTERS, YEAR], [YEAR, *QUARTERS, *MONTHS]]
)
def test_a_summary_that_looks_like_the_records_and_stands_apart_from_them_is_asked_about(rows):
    text = "\n".join(["period,sales", *rows])
    assert read(text).doubts == ["totals"]
    assert [row[1] for row in read(text, totals="drop").rows] == SALES


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        (["CHF 1'200.–", "Fr. 50.--", "CHF 3.50", "-7.-"], [1200, 50, 3.5, -7]),
        (["1.200,- €", "50,-", "3,50"], [1200, 50, 3.5]),
        (["Rs. 1,500/-", "Rs. 20/-"], [1500, 20]),
        (["12.50-", "3.00"], [-12.5, 3]),
    ],
)
def test_a_dash_for_no_cents_is_not_a_minus(written, numbers):
    assert column("Amount", written)[0] == numbers


def test_a_code_after_a_dollar_sign_tells_currencies_apart():
    assert "mixes units (CAD, USD)" in column("Amount", ["$10 USD", "$25 CAD"])[1]


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("Shipped", ["45101", "0", "46001"]),
        ("Date", ["45101", "45230", "2958465"]),
        ("Born", ["25101", "29230", "31001"]),
        ("Seen", ["45101,5", "45230,25", "46001,75"]),
    ],
)
def test_serials_are_asked_about_when_old_or_timed_or_beside_a_mark_for_no_date(name, written):
    assert "a number, or the date" in column(name, written)[1]


@pytest.mark.parametrize("name", ["Per day", "每日"])
def test_a_daily_rate_is_not_a_date(name):
    assert column(name, ["45101", "25230"])[0] == [45101, 25230]


@pytest.mark.parametrize(
    "text",
    [
        "Ann,Mexico City|Bo,Paris|Cy,Rome",
        "王小明,業務部門|李大同,會計部門|陳美麗,人事部門",
        "iPhone,Apple|Galaxy,Samsung|Pixel,Google",
        "Ann,n/a|Bo,5|Cy,7",
        "Rent,2000|Food,450|Car,730",
    ],
)
def test_a_first_record_is_not_taken_for_the_header_unasked(text):
    assert read(lines(text)).doubts == ["header_unsure"]


@pytest.mark.parametrize("text", ["Item,2026|Food,450|Car,730", "First name,Last name|Bo,Chu|Cy,Day"])
def test_a_plain_header_is_not_asked_about(text):
    assert read(lines(text)).doubts == []


def test_a_first_record_of_one_two_three_stays():
    assert len(read(lines("name,jan,feb,mar|a,1,2,3|b,4,6,9|c,7,8,2")).rows) == 3


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("name,qty,price,note|a,2,10,|b,12,|c,4,11,x|d,5,9,", "short_rows"),
        ("name,qty,amount,|Ann,1,50,|Bo,60,|Cy,3,70,", "short_rows"),
        ("name,jan,feb,mar|a,9,2,3|b,4,6|c,7,8,|d,1,5,|e,3,3,4", "short_rows"),
        ("name,amount,note|Ann,50,|Bo,1,200,|Cy,70,", "long_rows"),
    ],
)
def test_a_shifted_row_is_asked_about_although_lines_end_in_empty_cells(text, doubt):
    assert read(lines(text)).doubts == [doubt]
    assert read(lines(text), keep_rows=[3]).doubts == []


@pytest.mark.parametrize("start", ["Statement for Lee, Ann\n", "<style>\n" + "td{a:b;c:d}\n" * 500 + "</style>"])
def test_a_web_page_is_refused_whatever_stands_before_its_table(start):
    with pytest.raises(Invalid, match="web page"):
        read(start + "<table border=1>\n<tr><td>a</td></tr>\n<tr><td>1,200</td></tr></table>")


def formatted(*cells, last="last item"):
    book = openpyxl.Workbook()
    book.active.append(["name", "figure"])
    for row, (value, code) in enumerate(cells, 2):
        book.active.append([f"item {row}" if row <= len(cells) else last, value])
        book.active.cell(row, 2).number_format = code
    book.save(file := io.BytesIO())
    return read(file.getvalue())


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ([(100, '""0.00" Dr"'), (40.5, '""0.00" Cr"'), (7, "0.00\\ \\D\\r")], [-100, 40.5, -7]),
        ([(100, '0 "Dr";0 "Cr"'), (-40, '0 "Dr";0 "Cr"')], [100, -40]),
    ],
)
def test_dr_and_cr_count_where_only_the_format_shows_them(cells, numbers):
    assert [row[1] for row in formatted(*cells).rows] == numbers


@pytest.mark.parametrize(
    ("codes", "unit", "doubts"),
    [
        (["0%", "0.0%"], "%", []),
        (['0.0"%"', '0.0"%"'], "", []),
        (["0%", "General"], "", ["mixed_units"]),
        (["#,##0.00\\ [$€-407]", "General"], "€", []),
        (['"$"0.00', "[$£-809]0.00"], "", ["mixed_units"]),
    ],
)
def test_a_format_gives_a_column_its_unit(codes, unit, doubts):
    table = formatted(*zip([0.12, 0.5], codes, strict=True))
    assert ([row[1] for row in table.rows], table.table.columns[1].unit, table.doubts) == ([0.12, 0.5], unit, doubts)


def test_the_format_of_a_row_that_is_left_out_does_not_count():
    table = formatted((0.12, "0%"), (0.53, "0%"), (0.21, "0%"), (0.86, "General"), last="Total")
    assert (table.left_out, table.table.columns[1].unit, table.doubts) == ([5], "%", [])


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        (["₹12 Cr", "₹5 Lakh", "₹70,000"], [120_000_000, 500_000, 70_000]),
        (["1.5 crore", "2 lakhs", "Rs. 3 L", "₹4.5L"], [15_000_000, 200_000, 300_000, 450_000]),
        (["12 Cr", "5 L"], [120_000_000, 500_000]),
        (["12 L", "5 L"], [12, 5]),
        (["0.00", "500.00 Cr", "70.00 Cr"], [0, 500, 70]),
        (["$5 m", "$7 m"], ["$5 m", "$7 m"]),
    ],
)
def test_letters_after_an_amount_are_read_by_the_rest_of_its_column(written, numbers):
    assert column("Amount", written)[0] == numbers


def test_an_amount_that_is_due_is_not_a_date():
    assert column("Rent due", ["15000", "22000", "18500"])[0] == [15000, 22000, 18500]


@pytest.mark.parametrize(
    "text",
    [
        "Ann,Pending|Bo,2024-01-02|Cy,2024-02-03",
        "Ann,pending,12|Bo,2024-01-02,15|Cy,2024-02-03,7",
        "A-100,Open|A-101,51|A-102,72",
        "Ann,absent|Bo,51|Cy,72",
        "Opening,Ann,120|2024-01-02,Bo,15|2024-01-05,Cy,33",
    ],
)
def test_a_first_record_with_a_word_for_a_date_or_a_number_is_asked_about(text):
    assert read(lines(text)).doubts == ["header_unsure"]
    assert len(read(lines(text), header_row=0).rows) == 3


@pytest.mark.parametrize("header", ["Name,Joined", "Task,Due", "who,when", "Customer,Joined"])
def test_a_header_above_dates_is_not_asked_about(header):
    assert read(lines(f"{header}|Bo,2024-01-02|Cy,2024-02-03")).doubts == []


@pytest.mark.parametrize("row", ["{}þ{}", "{}ÿ{}", "{}\x1c{}", "{}\x1d{}", "þ{}þ\x14þ{}þ"])
def test_an_odd_separator_is_read(row):
    table = read("\n".join(row.format(*cells) for cells in [("name", "n"), ("Lee, Ann", 12), ("Bo", 30)]))
    assert (table.header, table.rows) == (["name", "n"], [["Lee, Ann", 12], ["Bo", 30]])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("SYLK", 'ID;PWXL;N;E|P;PGeneral|C;Y1;X1;K"name"|E|'),
        ("SYLK", 'ID;PCALCOOO32|C;X1;Y1;K"name"|E|'),
        ("DIF", 'TABLE|0,1|"EXCEL"|VECTORS|0,2|'),
        ("JSON", '[|{"a":1,"b":2},|{"a":3,"b":4}|]'),
    ],
)
def test_another_format_is_refused_by_name(name, text):
    with pytest.raises(Invalid, match=f"in {name} format"):
        read(text.replace("|", "\r\n"))


def test_a_table_that_starts_as_sylk_does_is_read():
    assert read(lines("ID;Price|C;12|F;30")).rows == [["C", 12], ["F", 30]]


@pytest.mark.parametrize("first", ["South,1937,1937", "East,1937,2011", "South,2019,2020"])
def test_a_record_after_a_blank_row_starts_no_table_though_two_of_its_amounts_look_like_years(first):
    table = read(
        f"region,price,amount\nNorth,310,620\nNorth,45,90\nNorth,7,70\n\n{first}\nSouth,12,48\nSouth,530,1590\n"
    )
    assert (len(table.rows), table.doubts) == (6, [])
