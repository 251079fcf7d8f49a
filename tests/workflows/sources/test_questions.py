"""Every doubt warns on the results that it bears on, until one click on the preview answers it."""

import html
import io
import json
import re

import openpyxl
import pytest
from django.core.management import call_command

from tests.support.sources import carry_out, rows, upload, workbook
from workflows.sources import library
from workflows.sources.lookups.descriptions import describe_source
from workflows.sources.lookups.queries import run_query
from workflows.testing import drain

REPORT = "Sales\n\nid,item,n\nA1,Tea,531\nA2,Oil,672\nTotal,,1203\n\nSource: the ledger\n"


def warnings_on(sql, user=None, **options):
    found = []
    run_query(user, sql, warn=found.append, **options)
    return found


@pytest.fixture
def press(client_for, requester):
    """Send the preview's form as a browser would, by the `nth` button with this label."""

    def press(source, label, nth=0, page=1):
        client, url = client_for(requester), source.get_absolute_url()
        shown = client.get(url, {"page": page})
        value = re.findall(rf'name="answer" value="([^"]*)"[^>]*>{label}</button>', shown.text)[nth]
        fields = {field.name: field.value() for field in shown.context["table_form"]}
        sent = {name: each for name, each in fields.items() if each is not None and each is not False}
        assert client.post(f"{url}correct/", {**sent, "answer": html.unescape(value)}).status_code == 302
        drain()
        source.refresh_from_db()

    return press


QUESTIONS = {
    "serials": ("Shipped,x\n45321,a\n45333,b\n", "Date", [["2024-01-30", "a"], ["2024-02-11", "b"]]),
    "not serials": ("Visits,x\n45321,a\n45333,b\n", "Number", [[45321, "a"], [45333, "b"]]),
    "no header": ("Ann,Taipei\nBo,Tainan\n", "It is data", [["Ann", "Taipei"], ["Bo", "Tainan"]]),
    "a header": ("fruit,colour\npear,green\n", "It is the header", [["pear", "green"]]),
    "middle cell": ("name,city,team\nAnn,Hue,Ops\nBo,IT\n", "city", [["Ann", "Hue", "Ops"], ["Bo", None, "IT"]]),
    "last cell": (
        "name,city,team\nAnn,Hue,Ops\nBo,Ayr\n",
        "Only the last",
        [["Ann", "Hue", "Ops"], ["Bo", "Ayr", None]],
    ),
    "stray comma": ("name,n\nAnn,1\nLee, Bo,2\nCy,3\n", "Leave these rows out", [["Ann", 1], ["Cy", 3]]),
    "a total": ("firm,n\nBP,20\nShell,9\nTotal,15\n", "Leave these rows out", [["BP", 20], ["Shell", 9]]),
    "a record": ("firm,n\nBP,20\nTotal,15\n", "They are records", [["BP", 20], ["Total", 15]]),
    "sections": ("item,n\na,5\nb,7\n\nSouth\nitem,n\nc,1\nd,9\n", "Separate tables", [["a", 5], ["b", 7]]),
    "codes": ("List,n\nTOP10,1\nTOP20,2\n", "Text", [["TOP10", 1], ["TOP20", 2]]),
    "units": ("item,n\na,$5\nb,€7\n", "It is right as it is", [["a", 5], ["b", 7]]),
    "crore": ("item,n\na,₹12 Cr\nb,500\n", "Number, with Cr for crore", [["a", 120_000_000], ["b", 500]]),
    "credit": ("item,n\na,₹12 Cr\nb,500\n", "It means a credit", [["a", -12], ["b", 500]]),
    "a letter between": ("nameþcity\nAnnþHue\nBoþAyr\n", "It separates the cells", [["Ann", "Hue"], ["Bo", "Ayr"]]),
    "separator": ("item@n\nTea@5\nOil@7\n", "It separates the cells", [["Tea", 5], ["Oil", 7]]),
    "letters": ("name,n\nGyőr,1\n".encode("cp1250"), "Windows-1250", [["Győr", 1]]),
}


@pytest.mark.parametrize("case", QUESTIONS)
def test_a_doubt_is_a_warning_until_the_page_answers_it(add_source, requester, press, case):
    content, answer, expected = QUESTIONS[case]
    source = add_source("t.csv", content, owner=requester)
    assert warnings_on("FROM t")

    press(source, answer)
    assert (rows("FROM t"), warnings_on("FROM t")) == (expected, [])


def test_sections_under_one_header_can_be_joined(add_source, requester, press):
    source = add_source("t.csv", "item,n\na,5\nb,7\n\nSouth\nitem,n\nc,1\nd,9\n", owner=requester)
    press(source, "One table")
    press(source, "Leave these rows out")
    assert (rows("SELECT count(*), sum(n) FROM t"), warnings_on("FROM t")) == ([[4, 22]], [])


def test_a_doubt_about_one_column_bears_only_on_queries_of_it(add_source):
    add_source("t.csv", "day,n\n01/02/2024,5\n")
    assert (len(warnings_on("SELECT max(day) FROM t")), warnings_on("SELECT sum(n) FROM t")) == (1, [])


def test_accepting_one_doubt_does_not_accept_the_next_files(add_source, requester, press):
    press(add_source("t.csv", "item,n\na,$5\nb,€7\n", owner=requester), "It is right as it is")
    add_source("t.csv", "item,n\na,$5\nb,£7\n", owner=requester)
    assert "mixes units" in warnings_on("FROM t")[0]


def test_every_row_left_out_is_listed_and_one_click_puts_it_back(add_source, requester, press):
    source = add_source("t.csv", REPORT, owner=requester)
    listed = describe_source(source)["tables"][0]["left_out"]
    assert [(row["line"], row["reason"]) for row in listed] == [(1, "above"), (6, "total"), (8, "note")]

    press(source, "Put back", nth=1)
    assert (rows("SELECT sum(n) FROM t"), warnings_on("FROM t")) == ([[2406]], [])
    press(source, "Put back")
    assert rows("SELECT id FROM t") == [["Sales"], ["A1"], ["A2"], ["Total"]]
    press(source, "Leave out", nth=1)
    assert rows("SELECT sum(n) FROM t") == [[1203]]


def test_rows_left_out_past_the_first_thousand_are_on_later_pages(add_source, requester, press, client_for):
    def export(prefix):
        return "id,kind\n" + "".join(f"{prefix}{line},x\n" for line in range(2, 1154))

    source = add_source("t.csv", export("a-"), owner=requester, range="A1:B3", header_row=1)
    carry_out(library.append(None, source, upload(export("b-"), "more.csv"), "id"))
    assert "(2,300)" in client_for(requester).get(source.get_absolute_url()).text

    press(source, "Put back", nth=49, page=22)
    press(source, "Put back", nth=-1, page=23)
    assert rows("SELECT id FROM t WHERE length(id) > 3") == [["a-1153"], ["b-1153"]]


def test_an_answer_follows_its_rows_wording_into_the_next_file_not_its_number(add_source):
    source = add_source("t.csv", "firm,n\nBP,20\nShell,9\nTotal,15\n")
    carry_out(library.correct(None, source, "", {"drop_rows": [4]}))
    add_source("t.csv", "firm,n\nBP,20\nShell,9\nEni,4\nTotal,15\n")
    assert (rows("SELECT sum(n) FROM t"), warnings_on("FROM t")) == ([[33]], [])


def test_a_row_left_out_of_an_appended_file_can_be_put_back(add_source, requester, press):
    source = add_source("t.csv", "id,item,n\nB1,Tea,1\nB2,Tea,7\nB3,Tea,2\nB4,Tea,4\nB5,Tea,9\n", owner=requester)
    carry_out(library.append(None, source, upload(REPORT, "more.csv"), "id"))
    assert rows("SELECT sum(n) FROM t") == [[1226]]
    press(source, "Put back", nth=1)
    assert rows("SELECT sum(n) FROM t") == [[2429]]


def test_a_hidden_sheet_is_read_only_when_asked_for(add_source, requester, press):
    book = openpyxl.load_workbook(
        io.BytesIO(workbook(Pay=[["who", "n"], ["Ann", 9]], Data=[["item", "n"], ["Tea", 4]]))
    )
    book["Pay"].sheet_state, book.active = "veryHidden", 1
    book.save(file := io.BytesIO())
    source = add_source("t.xlsx", file.getvalue(), owner=requester)
    assert [table.sheet for table in source.current.tables.all()] == ["Data"]

    press(source, "Read the hidden sheets too")
    add_source("named.xlsx", file.getvalue(), sheet="Pay")
    assert rows("FROM t UNION ALL FROM t_pay UNION ALL FROM named") == [["Tea", 4], ["Ann", 9], ["Ann", 9]]


@pytest.mark.django_db(transaction=True)
def test_the_command_warns_on_a_result_and_takes_the_answer(tmp_path):
    def sources(*arguments):
        call_command("sources", *arguments, "--json", stdout=(said := io.StringIO()), stderr=io.StringIO())
        return json.loads(said.getvalue())

    (path := tmp_path / "t.csv").write_bytes("name,city,team\nAnn,Győr,Ops\nBo,IT\n".encode("cp1250"))
    sources("add", str(path))
    assert len(sources("query", "FROM t")["warnings"]) == 2

    sources("add", str(path), "--encoding", "windows-1250", "--missing-cell", "B3")
    expected = {"columns": ["name", "city", "team"], "rows": [["Ann", "Győr", "Ops"], ["Bo", None, "IT"]]}
    assert sources("query", "FROM t") == expected


@pytest.mark.parametrize(
    "content",
    [
        "item,amount,side\na,500,Dr\nb,120,Cr\nc,75,Dr\n",
        "side,amount,left\n收入,500,1500\n支出,120,1380\n支出,75,1305\n收入,31,1336\n",
    ],
    ids=["marks", "running balance"],
)
def test_unsigned_amounts_warn_on_results_that_ignore_their_side(add_source, content):
    add_source("t.csv", content)
    [warning] = warnings_on("SELECT sum(amount) FROM t")
    assert "adds debits and credits together" in warning
    assert warnings_on("SELECT side, sum(amount) FROM t GROUP BY 1") == []
