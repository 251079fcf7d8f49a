import io
import shutil
from datetime import timedelta

import pytest
from django.db import connection

from tests.support.sources import carry_out, hits, rows, upload, workbook
from workflows import stand_ins, testing
from workflows.engine import runs
from workflows.sources import blobs, library, limits, sandbox
from workflows.sources.imports import builder, import_run, versions
from workflows.sources.models import Blob, Chunk, Source, Version
from workflows.support.refusals import Conflict, Invalid, NotAllowed

MONDAY = "id,state,amount\n001,open,10\n002,open,20\n"


@pytest.fixture(autouse=True)
def _real_time():
    yield
    stand_ins.reset_clock()


def appended(source, content, key="id"):
    source.refresh_from_db()
    return carry_out(library.append(None, source, upload(content, "more.csv"), key))


def test_an_import_is_a_run_that_shows_its_warnings(requester):
    file = upload("Report\n\n" + MONDAY, "orders.csv")
    trial = carry_out(library.replace(requester, library.create(requester, "orders", file), file), requester)
    assert (trial.status, trial.result["version"]) == ("completed", 1)
    assert trial.warnings == ["The header is in row 3. What is above it is left out: “Report”."]


def test_a_failed_import_leaves_the_previous_version(add_source):
    source = add_source("orders.csv", MONDAY)
    trial = carry_out(library.replace(None, source, upload('id,x\n1,"open\n', "orders.csv")))
    assert trial.status == "failed"
    assert "Line 2" in trial.error
    assert rows("SELECT sum(amount) FROM orders") == [[30]]
    assert Version.objects.count() == 1


def test_every_sheet_becomes_a_table_unless_one_is_chosen(add_source):
    book = workbook(Sales=[["a", "b"], [1, 2]], **{"Q1 returns": [["a", "b"], [3, 4]]})
    add_source("shop.xlsx", book)
    add_source("only.xlsx", book, sheet="q1 RETURNS")
    assert rows("FROM shop UNION ALL FROM shop_q1_returns UNION ALL FROM only") == [[1, 2], [3, 4], [3, 4]]
    with pytest.raises(Conflict):
        library.create(None, "SHOP_q1_returns", upload(MONDAY, "x.csv"))
    with pytest.raises(AssertionError, match="The sheets are: Sales, Q1 returns"):
        add_source("other.xlsx", book, sheet="Q2")


def test_corrections_survive_a_replacement_in_another_format(add_source):
    source = add_source("visits.csv", "day,zip\n01/02/2024,100\n")
    carry_out(library.correct(None, source, "", {"types": {"day": "date-dmy"}}))
    carry_out(library.correct(None, source, "", {"types": {"zip": "text"}}))
    assert rows("FROM visits") == [["2024-02-01", "100"]]

    add_source("visits.xlsx", workbook(March=[["day", "zip"], ["05/03/2024", 200]]))
    assert rows("FROM visits") == [["2024-03-05", "200"]]


def test_a_range_picks_a_table_and_says_what_it_cuts_off(add_source):
    cells = "a,b,,c,d\n1,2,,3,4\n5,6,,7,8\n"
    add_source("sides.csv", cells, range="D1:E")
    assert rows("FROM sides") == [[3, 4], [7, 8]]
    source = add_source("sides.csv", cells, range="A1:B2")
    assert rows("FROM sides") == [[1, 2]]
    assert "below the chosen range A1:B2" in import_run.warnings(source.current)[0]


def test_the_header_row_and_the_totals_can_be_overruled(add_source):
    add_source("plain.csv", "x,y\nfruit,colour\napple,red\n", header_row=2)
    assert rows("SELECT colour FROM plain") == [["red"]]
    add_source("kept.csv", MONDAY + "Total,,30\n", totals="keep")
    assert rows("SELECT count(*) FROM kept") == [[3]]
    add_source("dropped.csv", MONDAY + "小計,,30\n003,open,1\n小計,,1\n", totals="drop")
    assert rows("SELECT sum(amount) FROM dropped") == [[31]]


def test_appending_updates_known_keys_and_adds_the_rest(add_source):
    source = add_source("orders.csv", MONDAY)
    tuesday = "Amount,ID,state\n20.5,002,paid\n30,100,open\n"
    assert "Rows added: 1. Rows updated: 1." in appended(source, tuesday).warnings[0]
    assert "Rows added: 0." in appended(source, tuesday).warnings[0]
    appended(source, "id,state,amount\n200,open,1\n")
    expected = [["001", "open", 10], ["002", "paid", 20.5], ["100", "open", 30], ["200", "open", 1]]
    assert rows("FROM orders") == expected

    carry_out(library.correct(None, source, "", {"types": {"amount": "text"}}))
    assert rows("SELECT amount FROM orders") == [["10"], ["20.5"], ["30"], ["1"]]


def test_an_appended_day_inherits_the_order_of_dates(add_source):
    source = add_source("days.csv", "id,day\n1,31/01/2024\n")
    appended(source, "id,day\n2,01/02/2024\n")
    assert rows("SELECT max(day) FROM days") == [["2024-02-01"]]


@pytest.mark.parametrize(
    ("content", "key", "cause"),
    [
        ("id,state,amount\n003,a,1\n003,b,2\n", "id", "In this file, several rows have 003"),
        ("id,state,amount\n003,a,1\n,b,2\n", "id", "no usable “id”"),
        ("id,state\n002,paid\n", "id", "lacks columns that the table has: amount"),
        ("id,state,amount\n003,new,1\n", "state", "In the table, several rows have open"),
    ],
)
def test_an_append_that_would_lose_something_is_refused(add_source, content, key, cause):
    assert cause in appended(add_source("orders.csv", MONDAY), content, key).error
    assert rows("SELECT sum(amount) FROM orders") == [[30]]


def test_two_appends_at_once_both_count(add_source, monkeypatch):
    source = add_source("orders.csv", MONDAY)
    slow, quick = (library.append(None, source, upload(f"id,state,amount\n{n},a,1\n", "d.csv"), "id") for n in (8, 9))

    def overtaken(*arguments):
        monkeypatch.undo()
        builder.build(*arguments)
        versions.apply(quick)

    monkeypatch.setattr(versions, "build", overtaken)
    versions.apply(slow)
    assert rows("SELECT id FROM orders") == [["001"], ["002"], ["9"], ["8"]]


def test_a_repeated_or_overtaken_import_does_not_undo_a_newer_one(add_source):
    source = add_source("orders.csv", MONDAY)
    late, done = (library.replace(None, source, upload("id,amount\n1,1\n", "old.csv")) for _ in range(2))
    versions.apply(done)
    add_source("orders.csv", MONDAY)

    assert versions.apply(done).number == 3
    assert "A newer file" in carry_out(late).error
    assert rows("SELECT sum(amount) FROM orders") == [[30]]


def test_another_run_with_the_same_input_changes_nothing(add_source, requester, outsider):
    source = add_source("orders.csv", MONDAY, owner=requester)
    waiting = library.replace(requester, source, upload("a,b\n1,2\n", "x.csv"))
    assert testing.run("import_source", {"import": waiting.public_id}, user=outsider).status == "failed"
    assert rows("SELECT sum(amount) FROM orders") == [[30]]


def test_an_import_cancelled_while_it_reads_is_not_published(add_source, admin, monkeypatch):
    request = library.replace(admin, add_source("orders.csv", MONDAY), upload("a,b\n1,2\n", "x.csv"))

    def cancelled(*arguments):
        builder.build(*arguments)
        runs.cancel(request.run, admin)

    monkeypatch.setattr(versions, "build", cancelled)
    assert carry_out(request, admin).status == "cancelled"
    assert rows("SELECT sum(amount) FROM orders") == [[30]]


@pytest.mark.django_db(transaction=True)
def test_no_transaction_is_open_while_a_file_is_read(add_source, monkeypatch):
    seen, read = [], sandbox.read_file
    monkeypatch.setattr(sandbox, "read_file", lambda *given: seen.append(connection.in_atomic_block) or read(*given))
    add_source("orders.csv", MONDAY)
    assert seen == [False]


def test_a_machine_with_an_empty_cache_answers_from_the_database(add_source, monkeypatch):
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 100)
    add_source("orders.csv", MONDAY)
    add_source("guide.md", "Refunds take five days.")
    shutil.rmtree(blobs.cache_folder())
    assert rows("SELECT sum(amount) FROM orders") == [[30]]
    assert hits("refund")[0]["source"] == "guide"


def test_replaced_and_deleted_data_leaves_the_database_and_the_disk(add_source):
    add_source("orders.csv", MONDAY)
    source = add_source("orders.csv", MONDAY + "003,open,5\n")
    stand_ins.move_clock(timedelta(days=2))
    versions.clear_out()
    assert (Version.objects.count(), Blob.objects.count()) == (1, 2)
    assert rows("SELECT sum(amount) FROM orders") == [[35]]

    library.delete(None, source)
    assert not Chunk.objects.exists()
    assert [path for path in blobs.cache_folder().iterdir() if path.is_file()] == []


def test_only_the_owner_or_an_admin_changes_a_source(add_source, requester, approver, auditor, admin):
    source = add_source("orders.csv", MONDAY, owner=requester)
    for user in (approver, auditor):
        for change in (
            lambda user: library.replace(user, source, upload(MONDAY, "x.csv")),
            lambda user: library.append(user, source, upload(MONDAY, "x.csv"), "id"),
            lambda user: library.correct(user, source, "", {"header_row": 2}),
            lambda user: library.share(user, source, everyone=True, groups=[], people=[]),
            lambda user: library.keep_private(user, source, []),
            lambda user: library.allow_hosts(user, ["example.com"]),
            lambda user: library.delete(user, source),
        ):
            with pytest.raises(NotAllowed):
                change(user)
    library.delete(admin, source)
    assert not Source.objects.exists()


def test_a_file_that_cannot_be_used_is_refused_before_anything_is_stored(requester):
    huge = library.Upload(io.BytesIO(), "big.csv", limits.FILE_BYTES + 1)
    for file, cause in [
        (huge, "larger than 200 MB"),
        (upload("x", "photo.png"), "Use one of"),
        (upload("", "a.csv"), "empty"),
    ]:
        with pytest.raises(Invalid, match=cause):
            library.create(requester, "name", file)
    assert not Source.objects.exists()


def test_a_text_file_is_a_table_only_if_a_spreadsheet_saved_it(add_source):
    add_source("export.txt", "地區\t金額\r\n三重\t5\r\n臺北\t7\r\n".encode("utf-16"))
    assert rows("SELECT sum(金額) FROM export") == [[12]]
    assert add_source("lease.txt", "1.\tThe tenant pays the rent on the first day.\n" * 3).kind == "document"
    assert add_source("poem.txt", "\tRoses\n\tViolets\n").kind == "document"
