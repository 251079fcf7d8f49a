import io
from datetime import datetime

import openpyxl
import pytest

from approvals import ActionStep, Email, testing
from project.backups import unused_files
from project.backups.retention import prune
from workflows import File, PermanentError, Step, Workflow
from workflows.files.store import FilePart, StoredFile
from workflows.models import Attempt

DATA = bytes(range(256)) * 20_000
TABLE = {
    "columns": ["=name", "phone", "due", "paid", "amount", "id", "tags"],
    "types": ["VARCHAR", "VARCHAR", "DATE", "TIMESTAMP", "DOUBLE", "BIGINT", "VARCHAR[]"],
    "rows": [
        ['=HYPERLINK("http://x.test")', "0912", "2026-03-01", "2026-03-01T09:30:00", -12.5, 10**17 + 1, ["甲"]],
        ["http://x.test", "2026-03-01", "1850-01-01", None, 0, 7, None],
    ],
}


def keeping(data, **options):
    def keep(state):
        state.set("copies", [File("a.bin", data), File("b.bin", data)])

    def use(state):
        state.result = state.get("copies")[1]

    return Workflow("keeping", [Step("keep", keep), Step("use", use), *options.get("then", [])])


def test_a_file_in_the_state_is_stored_once_and_outside_it(db):
    trial = testing.run(keeping(DATA))

    assert (trial.result.name, trial.result.size, trial.result.read()) == ("b.bin", len(DATA), DATA)
    assert StoredFile.objects.count() == 1
    assert max(len(attempt.output_json) for attempt in Attempt.objects.all()) < 500


def test_a_result_is_downloaded_only_by_those_who_may_see_the_run(requester, outsider, client_for):
    trial = testing.run(keeping(b"<script>alert(1)</script>"), user=requester)
    link = f"{trial.run.get_absolute_url()}files/{trial.result.digest}/"
    theirs = testing.run(keeping(b"other"), user=outsider).run.get_absolute_url()

    assert link in client_for(requester).get(trial.run.get_absolute_url()).text
    assert client_for(requester).get(link).content == b"<script>alert(1)</script>"
    assert client_for(outsider).get(link).status_code == 403
    assert client_for(outsider).get(f"{theirs}files/{trial.result.digest}/").status_code == 404


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("../../etc/passwd", "passwd"),
        ("C:\\Users\\me\\發票 1.pdf", "發票 1.pdf"),
        ("a\r\nBcc: x.txt", "a Bcc: x.txt"),
        ("invoice\u202efdp.exe", "invoicefdp.exe"),
        ("=?utf-8?Q?a=2Eexe?=", "=_utf-8?Q?a=2Eexe?="),
        ("..", "file"),
        ("x" * 300 + ".exe", "x" * 129 + "…" + "x" * 16 + ".exe"),
    ],
)
def test_a_name_is_only_a_name(given, name):
    assert File(given, b"").name == File(name, b"").name == name


def test_a_file_past_the_limit_fails_its_step_by_name(db):
    assert "“a.bin” is larger than the limit of 20 MB" in testing.run(keeping(bytes(20_000_001))).error


def test_retention_deletes_a_file_only_once_nothing_names_it(db):
    send = ActionStep(
        "send", lambda state: Email(to="a@b.test", subject="s", body="", attachments=[File("c", b"sent")])
    )
    testing.run(keeping(b"shared"))
    testing.run(keeping(b"old"))
    waiting = testing.run(keeping(b"shared", then=[send]))

    prune(0)
    assert unused_files.delete(1) == 0
    assert unused_files.delete(0) == 1
    assert sorted(map(bytes, FilePart.objects.values_list("data", flat=True))) == [b"sent", b"shared"]

    waiting.decide(testing.approve())
    prune(0)
    assert (unused_files.delete(0), FilePart.objects.count()) == (2, 0)


def test_a_workbook_keeps_text_as_text_and_each_value_exact():
    file = File.from_table("overdue.XLSX", TABLE)
    sheet = openpyxl.load_workbook(io.BytesIO(file.read())).active

    day, moment = datetime.fromisoformat("2026-03-01"), datetime.fromisoformat("2026-03-01T09:30")
    assert [list(row) for row in sheet.values] == [
        TABLE["columns"],
        ['=HYPERLINK("http://x.test")', "0912", day, moment, -12.5, "100000000000000001", '["甲"]'],
        ["http://x.test", "2026-03-01", "1850-01-01", None, 0, 7, None],
    ]
    assert not any(cell.data_type == "f" or cell.hyperlink for row in sheet for cell in row)
    assert File.from_table("overdue.XLSX", TABLE) == file


def test_a_csv_file_opens_in_a_spreadsheet_and_runs_nothing():
    lines = File.from_table("overdue.csv", TABLE).read().decode().splitlines()

    assert lines[0].startswith('\ufeff"\'=name",')
    assert lines[1].startswith("\"'=HYPERLINK(")
    assert ',"-12.5",' in lines[1]


@pytest.mark.parametrize(
    ("name", "table", "problem"),
    [("a.csv", TABLE | {"truncated": True}, "cut at row 2"), ("a.pdf", TABLE, "must end in"), ("a.csv", [], "query")],
)
def test_a_spreadsheet_that_would_be_wrong_is_refused(name, table, problem):
    with pytest.raises(PermanentError, match=problem):
        File.from_table(name, table)
