"""Real public files, with answers computed independently. They are not in the repository."""

import json
from datetime import date

import pytest

from tests.support.sources import CASES, hits, rows
from workflows.sources.imports import import_run
from workflows.sources.lookups.agenda import find_events

pytestmark = [pytest.mark.skipif(not CASES.is_dir(), reason="needs ../shared"), pytest.mark.once]

SQL = {
    "boston_311": [
        "SELECT count(*) FROM t WHERE case_status = 'Open'",
        "SELECT reason, count(*) FROM t GROUP BY 1 ORDER BY 2 DESC LIMIT 1",
        "SELECT source, count(*) FROM t GROUP BY 1",
        "SELECT count(*) FROM t WHERE open_dt::DATE = '2022-01-03'",
        "SELECT count(*) FROM t WHERE ontime = 'OVERDUE'",
    ],
    "tainan_1999": [
        "SELECT count(*) FROM t",
        "SELECT service_name, count(*) FROM t GROUP BY 1 ORDER BY 2 DESC LIMIT 1",
        "SELECT strftime(requested_datetime, '%Y-%m'), count(*) FROM t GROUP BY 1",
        "SELECT count(*) FROM t WHERE area = '永康區' AND service_name = '路燈故障'",
        "SELECT area, count(*) FROM t GROUP BY 1 ORDER BY 2 DESC LIMIT 1",
    ],
    "twse_0050_roc109_big5": [
        "SELECT count(*) FROM t WHERE year(日期) = 2020 AND month(日期) = 3",
        "SELECT sum(成交金額) FROM t",
        "SELECT strftime(日期, '%Y-%m'), sum(成交股數) FROM t GROUP BY 1",
        "SELECT (year(日期) - 1911) || strftime(日期, '/%m/%d'), 收盤價 FROM t ORDER BY 2 DESC LIMIT 1",
        "SELECT avg(收盤價) FROM t WHERE month(日期) = 7",
    ],
    "tw_office_calendar_2025_big5": [
        "SELECT count(*) FROM t WHERE 是否放假 = 2",
        "SELECT strftime(西元日期, '%Y-%m'), count(*) FROM t WHERE 是否放假 = 0 GROUP BY 1",
        "SELECT count(*) FROM t WHERE 備註 = '補假'",
    ],
    "defra_cereal_yields": [
        'SELECT Wheat FROM t WHERE "Year (a)" = 2010',
        'SELECT "Year (a)", Wheat FROM t ORDER BY 2 DESC LIMIT 1',
        'SELECT avg(Barley) FROM t WHERE "Year (a)" BETWEEN 2010 AND 2017',
        """SELECT "2000" FROM t WHERE column_B = 'England'""",
    ],
    "openapc_charles_university_semicolon": [
        "SELECT sum(euro) FROM t",
        "SELECT max(euro) FROM t",
        "SELECT count(*) FROM t WHERE euro > 2000",
        "SELECT sum(euro) FROM t WHERE is_hybrid",
    ],
}


def cases(path):
    return [json.loads(line) for line in (CASES / path).read_text().splitlines()]


def test_every_table_question_gets_its_answer(add_source):
    loaded = None
    for case in cases("tables/questions.jsonl"):
        name, _dash, number = case["id"].rpartition("-")
        if loaded != (loaded := (case["file"], case.get("sheet", ""))):
            add_source(
                "t." + case["file"].rpartition(".")[2], (CASES / "tables" / case["file"]).read_bytes(), sheet=loaded[1]
            )
        found, answer = rows(SQL[name][int(number) - 1]), case["answer"]
        got = {str(label): value for label, value in found} if isinstance(answer, dict) else found[0][0]
        expected = {answer["label"]: answer["value"]} if case["kind"] == "top" else answer
        assert got == pytest.approx(expected, abs=case.get("tolerance", 0), rel=0), case["id"]


def test_every_phrase_in_a_text_layer_is_found_on_its_page(add_source):
    questions = cases("documents/questions.jsonl")
    added = {
        name: add_source(name, (CASES / "documents" / name).read_bytes()) for name in {q["file"] for q in questions}
    }
    for case in questions:
        source = added[case["file"]]
        assert source.current.size == case["pages"]
        if case["text_layer"]:
            best = hits(case["phrase"])[0]
            assert (best["source"], best["page"]) == (source.name, case["page"])
            assert "".join(case["phrase"].split()) in "".join(best["text"].split())
        else:
            assert "have no text" in import_run.warnings(source.current)[0]


def test_every_calendar_date_matches(add_source):
    days = cases("calendars/expected.jsonl")
    added = {
        name: add_source(name, (CASES / "calendars" / name).read_bytes()) for name in {day["file"] for day in days}
    }
    for day in days:
        evidence = find_events(
            None, added[day["file"]].name, date.fromisoformat(day["date"]), day["timezone"], warn=None
        )
        keys = ("summary", "all_day", "start", "end")
        assert [{key: event[key] for key in keys} for event in evidence.result["events"]] == day["events"]


@pytest.mark.parametrize(("language", "least"), [("zh-TW", 0.96), ("en", 0.85)])
def test_the_first_hit_is_the_passage_that_a_question_was_written_for(add_source, language, least):
    passages, questions = cases(f"retrieval/{language}/passages.jsonl"), cases(f"retrieval/{language}/questions.jsonl")
    add_source("wiki.md", "\f".join(f"# {passage['title']}\n\n{passage['text']}" for passage in passages))
    right = sum(
        passages[hits(each["question"], limit=1)[0]["page"] - 1]["id"] == each["passage_id"] for each in questions
    )
    print(f"{language}: recall@1 {right}/{len(questions)}")
    assert right / len(questions) >= least
