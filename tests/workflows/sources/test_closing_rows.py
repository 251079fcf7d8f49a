"""Rows that follow from the records otherwise than as the sum of them all."""

import io

import openpyxl
import pytest

from tests.support.tables import read

AMOUNTS = [412, 735, 268, 590, 341, 877]
PLAIN = "item,n|" + "|".join(f"item {name},{n}" for name, n in zip("abcdef", AMOUNTS, strict=True))
DATED = "day,area,n|" + "|".join(f"2024-01-1{at},{'NS'[at % 2]},{n}" for at, n in enumerate(AMOUNTS))


def filtered(last, hidden):
    book = openpyxl.Workbook()
    for row in [("item", "n"), *zip("abcdef", AMOUNTS, strict=True), *last]:
        book.active.append(row)
    for row in hidden:
        book.active.row_dimensions[row].hidden = True
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("label", ["Shown", None])
def test_a_total_of_the_visible_rows_is_left_out_and_the_hidden_rows_stay(label):
    table = read(filtered([(label, 412 + 268 + 877)], hidden=[3, 5, 6]))
    assert ([row[1] for row in table.rows], table.doubts) == (AMOUNTS, [])
    assert "filtered out in the sheet are counted (3 in all)" in " ".join(table.warnings)


def test_a_total_of_one_visible_row_is_asked_about_and_a_filter_alone_is_not():
    assert read(filtered([("Shown", 735)], hidden=[2, 4, 5, 6, 7])).doubts == ["totals"]
    assert read(filtered([], hidden=[3, 5])).doubts == []


@pytest.mark.parametrize(
    "text",
    [
        f"{PLAIN}|Offset,-3223",
        f"{DATED}|2024-01-31,Swept,-3223",
        f"{DATED}|,Shown,1021",
        f"{DATED}|,Net,1181",
        f"{PLAIN}|Mittelwert,537.17",
        f"{PLAIN}|Median,501",
        f"{PLAIN}|Min,268|Max,877",
        f"{PLAIN}|Sum,3223|Count,6",
        f"{PLAIN}|Total,3223|Highest,877",
        f"{DATED}|,Count,6",
    ],
    ids=lambda text: text.rpartition("|")[2],
)
def test_a_closing_row_is_asked_about_and_the_answer_leaves_the_records(text):
    text = text.replace("|", "\n")
    [question] = [note for note in read(text).table.notes if note.level != "info"]
    table = read(text, drop_rows=question.lines)
    assert (question.code, [row[-1] for row in table.rows], table.doubts) == ("totals", AMOUNTS, [])


@pytest.mark.parametrize(
    "text",
    [
        "account,n|Cash,531|Fees,-531|Rent,1200|Tax,77|Bank,-1277",
        "account,n|Cash,5310|Sales,-9120|Rent,4200|Loan,-390",
        f"{PLAIN}|item g,877",
        f"{DATED}|,N,93",
    ],
    ids=["journal", "trial balance", "the greatest again", "no date"],
)
def test_ordinary_last_records_raise_no_question(text):
    table = read(text.replace("|", "\n"))
    assert (len(table.rows), table.doubts) == (text.count("|"), [])


@pytest.mark.parametrize(
    "text", ["name,desk,score|Ann,x1,5|Bo,x2,7|Cy,x3,2|,,9", "a,n,,b,m|x,412,,p,5|y,735,,q,7|Total,1147,,r,9"]
)
def test_a_row_that_may_hold_a_record_is_not_left_out_unasked(text):
    table = read(text.replace("|", "\n"))
    assert (table.left_out, table.doubts) == ([], ["totals"])


def test_prices_that_come_again_in_the_last_rows_are_no_statistics():
    prices = [9.99, 29.97, 4.5, 29.97, 4.5, 4.5, 29.97, 4.5]
    assert read("item,price\n" + "".join(f"item {at},{price}\n" for at, price in enumerate(prices))).doubts == []
