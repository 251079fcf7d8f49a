"""No private cell reaches Claude through an import's notes, or by standing under another name."""

import json

import pytest

from tests.support.sources import carry_out, workbook
from workflows.sources import library
from workflows.sources.lookups.descriptions import describe
from workflows.sources.lookups.queries import run_query
from workflows.testing import drain


def told_to_claude(source):
    source.refresh_from_db()
    told = [describe(None, for_claude=True)]
    if not source.is_withheld:
        told.append(run_query(None, f"FROM {source.name}", warn=told.append, for_claude=True).result)
    return json.dumps(told, ensure_ascii=False)


@pytest.mark.parametrize(
    "content",
    [
        "Secret\n\nwho,n\nAnn,5\nBo,6\n\nNote: Secret\n",
        "who,n\nAnn,531\nBo,672\nSecret,1203\n",
        "who,n\nAnn,5\nBo,6\nSecret subtotal,1\n",
        "who,n\nSecret,5\nsecret,6\n",
        "who,n\nAnn,5\n\nSecret,\nBo,6\n",
        "who,n\nSecret é,5\n".encode("cp1252"),
        "who,n\nSecret Győr,5\n".encode("cp1250"),
        "n,team,who\n5,Ops,Ann\n6,Secret\n7,IT,Cy\n",
        "team,who,city\nOps,Ann,Hue\nIT, East,Secret,Ayr\nHR,Cy,Hue\n",
    ],
    ids=["around", "total", "doubt", "alike", "heading", "encoding", "encodings", "short row", "long row"],
)
def test_no_note_or_stray_cell_carries_a_private_value(add_source, content):
    source = add_source("t.csv", content)
    assert "Secret" in told_to_claude(source)

    library.keep_private(None, source, ["who"])
    assert "Secret" not in told_to_claude(source)


def test_answering_for_a_short_row_ends_the_hold(add_source):
    source = add_source("t.csv", "n,team,who\n5,Ops,Ann\n6,Secret\n7,IT,Cy\n")
    library.keep_private(None, source, ["who"])
    carry_out(library.correct(None, source, "", {"missing_cells": {3: "B"}}))
    assert ("Ops" in told_to_claude(source), "Secret" in told_to_claude(source)) == (True, False)


@pytest.mark.parametrize(
    ("sent", "held", "hidden"),
    [
        ({"answer": "date-dmy:day"}, True, True),
        ({"type_0": "text"}, True, True),
        ({}, True, True),
        ({"private_1": "on"}, False, True),
        ({"marks_checked": "yes"}, False, False),
    ],
)
def test_only_checking_the_marks_lifts_the_hold_on_a_renamed_column(
    add_source, client_for, requester, sent, held, hidden
):
    library.keep_private(requester, add_source("t.csv", "day,salary\n01/02/2024,7\n", owner=requester), ["salary"])
    source = add_source("t.csv", "day,pay\n01/02/2024,987654\n", owner=requester)

    client_for(requester).post(
        f"{source.get_absolute_url()}correct/", {"version": 2, "header_row": 1, "range": "A1:B2", **sent}
    )
    drain()
    assert ("987654" not in told_to_claude(source), source.is_withheld) == (hidden, held)


def test_a_page_opened_before_a_column_was_marked_does_not_unmark_it(add_source, client_for, requester):
    source, client = add_source("t.csv", "who,n\nAnn,7\n", owner=requester), client_for(requester)
    seen = client.get(source.get_absolute_url()).context["table_form"]["seen"].value()
    library.keep_private(requester, source, ["who"])

    client.post(f"{source.get_absolute_url()}correct/", {"version": 1, "header_row": 1, "range": "A1:B2", "seen": seen})
    assert "Ann" not in told_to_claude(source)


def test_repeating_an_old_mark_lifts_no_hold(add_source):
    library.keep_private(None, add_source("t.csv", "who,salary,n\nAnn,7,1\n"), ["salary", "who"])
    source = add_source("t.csv", "who,pay,n\nAnn,7,1\n")
    library.add_private(None, source, ["who"])
    assert add_source("t.csv", "who,pay,n\nAnn,7,1\n").is_withheld


def test_a_column_renamed_on_one_sheet_is_held_although_another_sheet_keeps_the_name(add_source):
    def book(name):
        return workbook(Now=[["who", name], ["Ann", 7]], Before=[["who", "salary"], ["Ann", 6]])

    library.keep_private(None, add_source("t.xlsx", book("salary")), ["salary"])
    assert [add_source("t.xlsx", book(name)).is_withheld for name in ("pay", "pay", "salary")] == [True, True, False]
