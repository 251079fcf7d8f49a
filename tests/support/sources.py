"""Adding sources in a test, small files to add, and a web server to link to."""

import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.stack import ROOT

CASES = ROOT.parent / "shared/data/cases"


def upload(content, filename):
    from workflows.sources.library import Upload

    data = content.encode() if isinstance(content, str) else content
    return Upload(io.BytesIO(data), filename, len(data))


def carry_out(request, user=None):
    """Run an import to its end, and return its Trial."""
    from workflows.runtime.jobs import without_broker
    from workflows.sources.imports import import_run
    from workflows.support.people import command_line_user
    from workflows.testing import Trial

    with without_broker():
        return Trial(import_run.start(user or command_line_user(), request)).proceed()


@pytest.fixture
def add_source(db):
    """`add_source("sales.csv", "day,total\\n…")` adds or replaces the source `sales`, and returns it.

    Without an `owner` everyone may use it. In place of the content, `link=` gives an address.
    """
    from workflows.sources import library
    from workflows.sources.models import Source

    def add(filename, content=None, *, owner=None, link=None, sheet=None, **correction):
        origin = library.Link(link) if link else upload(content, filename)
        name = Path(filename).stem
        source = Source.objects.filter(name=name).first() or library.create(owner, name, origin, everyone=not owner)
        trial = carry_out(library.replace(owner, source, origin, sheet=sheet, correction=correction), owner)
        assert trial.status == "completed", trial.error
        return Source.objects.get(pk=source.pk)

    return add


def rows(sql, user=None, **options):
    from workflows.sources.lookups.queries import run_query

    warnings = []
    result = run_query(user, sql, warn=warnings.append, **options).result
    assert warnings == result.get("doubts", [])
    return result["rows"]


def hits(text, user=None, **options):
    from workflows.sources.lookups.searches import run_search

    return run_search(user, text, warn=pytest.fail, **options).result["hits"]


def workbook(merge=(), **sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
        for cell_range in merge:
            sheet.merge_cells(cell_range)
    book.save(file := io.BytesIO())
    return file.getvalue()


def pdf(*pages, trailer=b""):
    """A PDF with these pages of ASCII text. An empty page has no text layer, like a scan."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for text in pages:
        stream = "BT /F1 9 Tf 12 TL 40 760 Td " + " ".join(f"({line}) '" for line in text.splitlines()) + " ET"
        resources = "/Resources<</Font<</F1 3 0 R>>>>/MediaBox[0 0 612 792]"
        objects.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    file, table = io.BytesIO(), [b"0000000000 65535 f \n"]
    file.write(b"%PDF-1.4\n")
    for number, body in enumerate(objects, 1):
        table.append(b"%010d 00000 n \n" % file.tell())
        file.write(f"{number} 0 obj\n{body}\nendobj\n".encode())
    end = b"trailer<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF" % (len(table), trailer, file.tell())
    return file.getvalue() + b"xref\n0 %d\n" % len(table) + b"".join(table) + end


def ics(*events):
    """A calendar. Each event is its lines, separated by |."""
    blocks = [
        f"BEGIN:VEVENT|{'' if 'UID:' in lines else f'UID:{number}|'}{lines}|END:VEVENT"
        for number, lines in enumerate(events)
    ]
    return "|".join(["BEGIN:VCALENDAR|VERSION:2.0", *blocks, "END:VCALENDAR|"]).replace("|", "\r\n")


class Site(ThreadingHTTPServer):
    """Serves `pages`: a path's bytes or text, or a function that is given the request's handler."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), SiteHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.requests = {}, []

    def handle_error(self, request, client_address):
        """Some tests hang up in the middle of a reply."""


class SiteHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        page = self.server.pages.get(self.path.partition("?")[0])
        if callable(page):
            page(self)
        else:
            self.reply(page or "", 404 if page is None else 200)

    do_POST = do_GET

    def reply(self, body="", status=200, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body.encode() if isinstance(body, str) else body)

    def log_message(self, *args):
        pass


@pytest.fixture
def private_site():
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def linked_site(private_site, db):
    """A site whose host an admin has allowed."""
    from workflows.sources import library

    library.allow_hosts(None, ["127.0.0.1"])
    return private_site
