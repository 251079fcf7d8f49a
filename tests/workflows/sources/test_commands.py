import json

import pytest
from django.core.management import CommandError, call_command

from tests.support.sources import ics
from workflows.sources.models import Source

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def sources(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder with these files, and gives each line of JSON that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, files=None):
        for name, content in (files or {}).items():
            (tmp_path / name).write_text(content)
        call_command("sources", *arguments, "--json")
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


def test_a_table_is_added_corrected_appended_and_queried(sources):
    daily = ["add", "day.csv", "--name", "每日 銷售", "--append", "id"]
    sources(*daily, "--type", "day=date-mdy", "--private", "id", files={"day.csv": 'id,day,n\n1,01/02/2024,"1,200"\n'})
    [source] = sources(*daily, files={"day.csv": "id,day,n\n2,01/03/2024,0.5\n"})

    assert (source["version"], source["owner"], source["private_columns"]) == (2, None, ["id"])
    assert sources("query", 'SELECT max(day) AS last, sum(n) AS n FROM "每日 銷售"') == [
        {"columns": ["last", "n"], "rows": [["2024-01-03", 1200.5]]}
    ]


def test_search_prints_a_line_for_each_text(sources):
    sources("add", "Guide.txt", files={"Guide.txt": "Apples are red.\fLemons are yellow."})
    lemons, nothing = sources("search", "lemon", "zebra")
    assert [(hit["source"], hit["page"], hit["text"]) for hit in lemons["hits"]] == [("guide", 2, "Lemons are yellow.")]
    assert nothing == {"hits": []}


def test_events_are_given_in_the_zone_asked_for(sources):
    sources(
        "add", "c.ics", "--name", "team", files={"c.ics": ics("SUMMARY:Call|DTSTART:20240101T230000Z|DURATION:PT1H")}
    )
    call = {
        "summary": "Call",
        "start": "2024-01-02T07:00:00+08:00",
        "end": "2024-01-02T08:00:00+08:00",
        "all_day": False,
    }
    assert sources("events", "team", "--date", "2024-01-02", "--tz", "Asia/Taipei") == [{"events": [call]}]
    with pytest.raises(CommandError, match="no time zone called"):
        sources("events", "team", "--tz", "Taiwan/")
    sources("remove", "TEAM")
    assert sources("list") == [{"sources": []}]


def test_a_failure_is_a_plain_sentence_and_leaves_nothing_behind(sources, caplog):
    for arguments, cause in [
        (["add", "missing.csv"], "can't be read"),
        (["add", "bad.pdf"], "^This file is damaged"),
        (["add", "ok.csv", "--type", "a=money"], "type is one of"),
        (["add", "ok.csv", "--range", "3"], "like A3:F20"),
        (["query", "DELETE FROM t"], "Only one SELECT"),
        (["events", "nobody"], "no source called"),
    ]:
        with pytest.raises(CommandError, match=cause):
            sources(*arguments, files={"bad.pdf": "no", "ok.csv": "a,b\n1,2\n"})
    assert not Source.objects.exists()
    assert caplog.messages == []
