"""A small file that asks for a great deal is refused by name, and costs nobody else anything."""

import io
import os
import threading
import time
import zipfile
from datetime import date
from functools import partial

import docx
import pytest
from django.utils import translation

from tests.support.sources import hits, ics, workbook
from workflows.sources import limits, sandbox
from workflows.sources.calendars.ics import Calendar
from workflows.sources.lookups import agenda
from workflows.support.refusals import Invalid

EVERY_SECOND = ";".join(
    f"BY{unit}={','.join(map(str, range(count)))}" for unit, count in [("HOUR", 24), ("MINUTE", 60), ("SECOND", 60)]
)
# Within the limit for one day, but slow to follow through the years.
OFTEN = EVERY_SECOND.partition(";")[0] + f";BYMINUTE={','.join(map(str, range(40)))}"


def rewritten(data, parts):
    """An Office file with the text of some parts changed."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file := io.BytesIO(), "w", 8) as new:
        stored = {name: old.read(name) for name in old.namelist()}
        for name, content in (stored | {name: parts[name](stored.get(name, b"").decode()) for name in parts}).items():
            new.writestr(name, content)
    return file.getvalue()


def empty_paragraphs():
    docx.Document().save(file := io.BytesIO())
    many = "<w:body>" + "<w:p/>" * 5_000_000
    return rewritten(file.getvalue(), {"word/document.xml": lambda xml: xml.replace("<w:body>", many)})


def one_string_in_every_row():
    rows = '<row><c t="s"><v>0</v></c></row>' * 40_000 + "</sheetData>"
    parts = {
        "xl/sharedStrings.xml": lambda xml: f"<sst><si><t>{'x' * 30_000}</t></si></sst>",
        "xl/worksheets/sheet1.xml": lambda xml: xml.replace("</sheetData>", rows),
    }
    return rewritten(workbook(Sheet=[["note"]]), parts)


@pytest.mark.parametrize(("name", "make"), [("a.docx", empty_paragraphs), ("a.xlsx", one_string_in_every_row)])
def test_a_file_past_the_cap_on_memory_is_refused_and_the_next_is_read(add_source, monkeypatch, name, make):
    monkeypatch.setattr(limits, "READ_MEMORY_BYTES", 400 * limits.MEGABYTE)
    with pytest.raises(AssertionError, match="takes more than 400 MB of memory"):
        add_source(name, make())

    add_source("b.md", "Lemons are yellow.")
    assert hits("lemons")


def test_a_calendar_past_a_cap_is_not_added(add_source, monkeypatch):
    with pytest.raises(AssertionError, match="more than 1,000 events in a day"):
        add_source("a.ics", ics(*["DTSTART:20200101T000000Z|DURATION:P99999D"] * 1001))
    with pytest.raises(AssertionError, match="more than 1,000 events in a day"):
        add_source("c.ics", ics(f"DTSTART:20200101T000000Z|RRULE:FREQ=DAILY;{EVERY_SECOND}"))
    monkeypatch.setattr(limits, "CALENDAR_SECONDS", 0.5)
    with pytest.raises(AssertionError, match=r"takes more than 0\.5 seconds.*repeats very often"):
        add_source("b.ics", ics(f"DTSTART:20200101T000000Z|RRULE:FREQ=DAILY;{OFTEN}"))


def test_a_calendar_that_passes_a_cap_later_holds_up_no_other_and_is_not_tried_again(
    add_source, requester, outsider, monkeypatch
):
    day = date(2190, 1, 1)
    heavy = add_source("a.ics", ics(f"DTSTART:21400101T000000Z|RRULE:FREQ=DAILY;{OFTEN}"), owner=requester)
    add_source("b.ics", ics("SUMMARY:Lunch|DTSTART:21900101T120000Z"), owner=outsider)
    with agenda._reader(agenda.blobs.local(heavy.current.originals.get().blob)).turn:
        assert agenda.find_events(outsider, day=day, warn=print).result["events"][0]["summary"] == "Lunch"

    for seconds in (0.3, 0.4):
        monkeypatch.setattr(limits, "CALENDAR_SECONDS", seconds)
        with pytest.raises(Invalid, match=r"a: Reading this file takes more than 0\.3 seconds"):
            agenda.find_events(requester, day=day, warn=print)


def test_a_slow_call_holds_up_no_other():
    pool, ended = sandbox.Pool(at_once=2), []

    def slow():
        with pytest.raises(TimeoutError):
            pool.call(partial(time.sleep, 60), 100 * limits.MEGABYTE, 2)
        ended.append("slow")

    (thread := threading.Thread(target=slow)).start()
    ended.append(pool.call(os.getpid, 100 * limits.MEGABYTE, 10))
    thread.join()

    assert ended[0] not in ("slow", os.getpid())
    assert ended[1] == "slow"


def test_a_sandbox_has_none_of_our_environment(monkeypatch):
    monkeypatch.setenv("EMAIL_URL", "smtp://me:hunter2@mail.test")

    assert sandbox.Pool(1).call(partial(os.getenv, "EMAIL_URL"), 100 * limits.MEGABYTE, 10) is None


def test_a_readers_refusal_comes_back_in_the_callers_language():
    with translation.override("zh-hant"), pytest.raises(Invalid, match="行事曆"):
        sandbox.read_file(Calendar, b"Not a calendar")
