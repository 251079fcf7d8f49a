"""The Ask page: the builder, the sample, and what an answer shows."""

import re
from html import unescape
from urllib.parse import parse_qs, urlsplit

import pytest

from project.ask.sample import suggestions
from project.flows.ask.charts import chart
from tests.support.ask import BY_CATEGORY, DEFINITION, data, documents, draft, plan
from workflows.engine.earlier_runs import state_of
from workflows.models import Run
from workflows.testing import drain, run

pytestmark = pytest.mark.usefixtures("no_workers")


@pytest.fixture
def browsing(client_for, requester):
    return client_for(requester)


def asked(client, way, **fields):
    """The finished page."""
    reply = client.post(f"/ask/?by={way}", fields)
    assert reply.status_code == 302, re.findall(r'class="errorlist".*?</ul>', reply.text)
    drain()
    return client.get(reply.url)


def rows(page):
    return page.context["turn"].parts[0]["evidence"].result["rows"]


def test_without_a_key_the_page_offers_the_builder_and_no_question_box(browsing, company):
    page = browsing.get("/ask/").text

    assert 'name="measure"' in page
    assert 'name="question"' not in page
    assert "Claude is not set up" in page


def test_the_builder_filters_groups_and_measures(browsing, add_source):
    add_source(
        "sales.csv",
        'when,"shop ""name""",total: NT$\n2026-01-05 09:00,O\'Neil,10\n'
        "2026-02-07 18:30,O'Neil,20\n2026-02-08 10:00,Wu,\n",
    )
    shop, total = 'shop "name"', "total: NT$"

    def build(**fields):
        return rows(asked(browsing, "builder", table="sales", **{"measure": "count", **fields}))

    assert build(group=f"value:{shop}") == [["O'Neil", 2], ["Wu", 1]]
    assert build(measure=f"sum:{total}", group="month:when", column1=shop, value1="O'Neil") == [
        ["2026-01", 10],
        ["2026-02", 20],
    ]
    assert build(column1="when", test1="max", value1="2026-02-07", column2=total, test2="min", value2="15") == [[1]]
    assert build(column1=shop, test1="has", value1="' OR true --") == [[0]]
    assert build(measure="rows", column1=total, test1="empty") == [["2026-02-08T10:00:00", "Wu", None]]


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"column1": "id", "value1": "1 OR true"}, "Write the number like"),
        ({"column1": "opened", "value1": "03/04/2026"}, "Write the date like"),
        ({"column1": "category"}, "Give a value"),
        ({"column1": "nothing"}, "Select a valid choice"),
        ({"measure": "rows", "group": "value:category"}, "Choose a measure"),
    ],
)
def test_the_builder_says_what_is_wrong(browsing, company, fields, problem):
    reply = browsing.post("/ask/?by=builder", {"table": "tickets", "measure": "count", **fields})

    assert (reply.status_code, Run.objects.filter(workflow="ask").count()) == (422, 0)
    assert problem in reply.text


def test_one_click_loads_the_sample_once_and_every_suggestion_works(browsing):
    assert "Nothing to ask about yet" in browsing.get("/ask/").text

    browsing.post("/ask/sample/")
    assert "Loading the sample" in browsing.post("/ask/sample/", follow=True).text
    drain()
    assert "Try these on the sample" in browsing.post("/ask/sample/", follow=True).text

    assert [(run.status, run.warnings) for run in Run.objects.all()] == [("completed", [])] * 3
    for suggestion in suggestions(has_claude=False):
        turn = asked(browsing, suggestion["way"], **suggestion["fields"]).context["turn"]
        assert (turn.answer.missing, len(turn.parts)) == ([], 1)


def test_the_sample_never_replaces_a_source_of_the_same_name(browsing, add_source):
    mine = add_source("sample_tickets.csv", "n\n1\n")

    browsing.post("/ask/sample/")
    drain()

    assert mine.current_id == type(mine).objects.get(pk=mine.pk).current_id


def test_each_figure_links_to_its_row_and_each_quotation_to_its_page(browsing, company, claude):
    claude.say(plan(data(), documents()), draft(f"Login has 12. <script>x</script> Billing is {DEFINITION}."))

    page = asked(browsing, "words", question="Count <b>and</b> define").text

    [(row, figure), (passage, quotation)] = re.findall(r'class="traced" href="([^"]+)"[^>]*>([^<]+)', page)
    assert (figure, quotation) == ("12", DEFINITION)
    assert re.search(rf'<tr id="{row[1:]}"><td[^>]*>Login</td>', page)
    assert "any question about an invoice" in browsing.get(unescape(passage)).text
    assert "<script>x" not in page
    assert "<b>and" not in page


def test_an_answer_leads_to_a_watch_on_its_query(browsing, company):
    page = asked(browsing, "sql", sql=BY_CATEGORY, question="Tickets & more").text

    link = unescape(re.search(r'href="([^"]+)"[^\n]*Watch this', page)[1])

    assert parse_qs(urlsplit(link).query) == {"sql": [BY_CATEGORY], "title": ["Tickets & more"]}
    assert BY_CATEGORY in browsing.get(link).text


def test_a_follow_up_shows_under_its_earlier_turn(browsing, company, claude):
    first = asked(browsing, "sql", sql=BY_CATEGORY, question="First").context["turn"].run
    claude.say(plan(data()), draft("Login has 12."))

    page = asked(browsing, "words", question="Second", follows=first.public_id)

    assert re.findall(r'<h2 class="verbatim">(\w+)', page.text) == ["First", "Second"]
    assert [each["question"] for each in browsing.get("/ask/").context["recent"]] == ["Second"]


def test_a_double_click_asks_once_and_polling_ends_with_the_run(browsing, company):
    [url] = {browsing.post("/ask/?by=search", {"search": "refund", "once": "abc"}).url for _ in range(2)}
    poll = re.search(r'hx-get="(/ask/[^"]+)"', browsing.get(url).text)[1]

    assert browsing.get(poll, headers={"HX-Request": "true"}).status_code == 204
    drain()
    done = browsing.get(poll, headers={"HX-Request": "true"}).text
    assert "Refunds take 14 days" in done
    assert "hx-get" not in done


def test_only_those_who_may_see_the_run_see_its_answer(browsing, company, client_for, outsider, auditor):
    url = asked(browsing, "sql", sql=BY_CATEGORY).request["PATH_INFO"]

    assert client_for(outsider).get(url).status_code == 403
    assert client_for(auditor).get(url).status_code == 200
    assert client_for(auditor).post("/ask/?by=sql", {"sql": BY_CATEGORY}).status_code == 403
    assert client_for(auditor).post("/ask/sample/").status_code == 403


def test_odd_results_are_shown_and_a_huge_one_is_refused(browsing, company):
    odd = "SELECT [id], {'a': id}, id > 1, 1e300 * id AS big, NULL, id / 0 AS nan, opened::TIMESTAMP, '' FROM tickets"
    assert len(rows(asked(browsing, "sql", sql=odd))) == 43

    assert "too large to answer from" in asked(browsing, "sql", sql="SELECT repeat(owner, 9000) FROM tickets").text
    assert "cut at row 1,000" in asked(browsing, "sql", sql="FROM tickets a, tickets b").text
    assert state_of(Run.objects.latest("id"))["answer"].missing == []


def result(columns, types, *rows):
    return {"columns": columns.split(), "types": types.split(), "rows": list(rows), "truncated": False}


def test_a_chart_is_drawn_only_where_it_reads_better():
    bars = chart(result("market change", "VARCHAR DOUBLE", ["Taiwan", 30.0], ["Hong Kong", -10.0]))["bars"]
    assert [(bar["x"], bar["width"]) for bar in bars] == [("25.00%", "75.00%"), ("0.00%", "25.00%")]

    [line] = chart(result("year n", "BIGINT BIGINT", [2026, 40], [2024, 0], [2025, 10]))["lines"]
    assert [(dot["x"], dot["y"]) for dot in line["dots"]] == [
        ("0.00%", "100.00%"),
        ("50.00%", "75.00%"),
        ("100.00%", "0.00%"),
    ]

    assert chart(result("name n", "VARCHAR BIGINT", ["one row", 1])) is None
    assert chart(result("name id", "VARCHAR BIGINT", ["a", 1], ["b", 2])) is None
    assert chart(result("name n", "VARCHAR BIGINT", *([f"label {n}", n] for n in range(40)))) is None


def test_the_builder_shows_and_filters_a_percent_column_as_percents(browsing, add_source):
    add_source("rates.csv", "shop,rate,tiny\nA,12.5%,0.00007\nB,4%,0.00000002\nC,0.007%,1\n")

    def build(**fields):
        return asked(browsing, "builder", table="rates", **{"measure": "rows", **fields})

    for typed in ("5", "5%"):
        assert [row[0] for row in rows(build(column1="rate", test1="min", value1=typed))] == ["A"]
    page = build()
    for shown in (page.text, page.context["turn"].run.result):
        assert all(figure in shown for figure in ("12.5%", "0.007%", "0.00007", "0.00000002"))
        assert not re.search(r"\de-0\d", shown)
    assert ">12.5%<" in build(measure="mean:rate", group="value:shop").text
    assert "%<" not in build(measure="distinct:rate").text
    assert 'value="12.5%"' in browsing.get("/ask/", {"by": "builder", "table": "rates", "column1": "rate"}).text


def test_each_figures_row_and_column_stand_under_the_answer(browsing, company, claude):
    claude.say(plan(data()), draft("Login has 12."))

    page = asked(browsing, "words", question="Count them")

    assert "<dt>12</dt><dd>Login · tickets</dd>" in page.text
    assert "- 12: Login · tickets" in page.context["turn"].run.result


def test_a_unit_stands_only_if_the_cells_were_written_with_it(ask, claude, add_source):
    add_source("shops.csv", "shop,takings,rate\nNorth,€120,12%\nSouth,€80,4%\n")
    claude.say(plan(data("SELECT shop, sum(takings) AS total, avg(rate) AS mean FROM shops GROUP BY 1")))
    claude.default = draft("North took €120. South took $80. North is at 12%. South is at 0.04%.")

    assert ask("How did the shops do?").state["answer"].text.strip() == "North took €120. North is at 12%."


def test_a_figure_is_found_and_printed_as_people_write_it(browsing, add_source, requester):
    source = add_source("r.csv", "shop,rate,dose\na,57.3%,0.00007\nb,10%,20.5\n")
    requester.pins.create(title="Rates", sql="SELECT shop, rate FROM r")

    for column, value in (("rate", "57.3%"), ("dose", "0.00007")):
        page = asked(browsing, "builder", table="r", measure="rows", column1=column, test1="has", value1=value)
        assert [row[0] for row in rows(page)] == ["a"]
    assert ">0.00007<" in browsing.get(source.get_absolute_url()).text
    assert "| a | 57.3% |" in run("daily_brief", user=requester).result
