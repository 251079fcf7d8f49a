import gzip
import json
import time
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.sources import carry_out, ics, rows, workbook
from workflows import stand_ins
from workflows.definitions.evidence import reread
from workflows.sources import library, limits
from workflows.sources.links import google
from workflows.sources.links.addresses import is_public
from workflows.sources.links.downloads import download, parse
from workflows.sources.lookups.queries import run_query
from workflows.sources.models import Blob
from workflows.support.refusals import Invalid, NotAllowed, Refused

SHEET = "https://docs.google.com/spreadsheets/d/abc-1/edit?gid=0#gid=0"
TOTAL = "SELECT sum(n) FROM live"


@pytest.fixture(autouse=True)
def _real_time():
    yield
    stand_ins.reset_clock()


@pytest.fixture
def fetch(private_site, tmp_path):
    def get(page, allowed=("127.0.0.1",)):
        private_site.pages["/file"] = page
        download(f"{private_site.url}/file", tmp_path / "file", allowed)
        return (tmp_path / "file").read_bytes()

    return get


def test_only_public_addresses_are_public():
    private = "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 255.255.255.255"
    private += " ::1 :: fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::"
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["8.8.8.8", "2606:4700::1", "64:ff9b::808:808"]))


def test_a_private_host_is_not_contacted_until_it_is_allowed(fetch, private_site):
    with pytest.raises(Invalid, match="private address"):
        fetch("a,b", allowed=[])
    assert private_site.requests == []
    assert fetch("a,b") == b"a,b"


def test_a_redirect_is_checked_like_the_link(fetch, private_site):
    private_site.pages["/inner"] = "secret"
    with pytest.raises(Invalid, match="localhost is a private address"):
        fetch(lambda to: to.reply(status=302, Location=f"http://localhost:{private_site.server_port}/inner"))
    assert len(private_site.requests) == 1
    assert fetch(lambda to: to.reply(status=307, Location="/inner")) == b"secret"
    with pytest.raises(Invalid, match="too many times"):
        fetch(lambda to: to.reply(status=302, Location="/file"))


def test_only_web_links_are_taken():
    for link in [
        "file:///data.csv",
        "ftp://example.com/a",
        "example.com/a",
        "http://",
        "http://a:99999/",
        "http://a/\x00",
    ]:
        with pytest.raises(Invalid):
            parse(link)
    assert parse(" webcal://example.com/a.ics ") == "https://example.com/a.ics"


def test_a_download_stops_at_the_size_limit(fetch, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    for page in (
        "x" * 1001,
        lambda to: to.reply(Content_Length="1001"),
        lambda to: to.reply(gzip.compress(b"x" * 5000), Content_Encoding="gzip"),
    ):
        with pytest.raises(Invalid, match="larger than"):
            fetch(page)


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_trickle_does_not_outlast_the_time_limit(fetch, monkeypatch, start):
    def trickle(to):
        to.wfile.write(start)
        for _ in range(20_000):
            to.wfile.write(b"x")
            time.sleep(0.02)

    monkeypatch.setattr(limits, "FETCH_SECONDS", 0.3)
    with pytest.raises(Invalid, match="took more than"):
        fetch(trickle)


def test_a_linked_table_is_fetched_again_when_old_and_always_for_a_recheck(add_source, linked_site, requester):
    linked_site.pages["/t.csv"] = "k,n\na,1\n"
    add_source("live", link=f"{linked_site.url}/t.csv")
    evidence = run_query(requester, TOTAL, warn=pytest.fail)
    assert reread(requester, evidence).version == "1"
    assert Blob.objects.count() == 2

    linked_site.pages["/t.csv"] = "k,n\na,2\n"
    assert rows(TOTAL) == [[1]]
    assert reread(requester, evidence).result["rows"] == [[2]]

    linked_site.pages["/t.csv"] = "k,n\na,3\n"
    stand_ins.move_clock(timedelta(minutes=61))
    assert rows(TOTAL) == [[3]]


def test_a_dead_link_gives_the_old_copy_with_a_warning_but_fails_a_recheck(add_source, linked_site, requester):
    linked_site.pages["/t.csv"] = "k,n\na,1\n"
    add_source("live", link=f"{linked_site.url}/t.csv")
    linked_site.pages["/t.csv"] = "<!DOCTYPE html>Sign in"
    stand_ins.move_clock(timedelta(minutes=61))
    warnings = []

    evidence = run_query(requester, TOTAL, warn=warnings.append)
    run_query(requester, TOTAL, warn=warnings.append)

    assert evidence.result["rows"] == [[1]]
    assert ["could not be fetched again" in warning for warning in warnings] == [True, True]
    assert len(linked_site.requests) == 2
    with pytest.raises(Refused, match="web page"):
        reread(requester, evidence)


def test_a_link_is_tried_again_and_known_by_its_content(add_source, linked_site):
    def busy_once(to):
        linked_site.pages["/feed"] = ics("SUMMARY:x|DTSTART:20240101T010000Z")
        to.reply(status=503)

    linked_site.pages["/feed"] = busy_once
    assert add_source("team", link=f"{linked_site.url}/feed?token=1").kind == "calendar"


def test_a_shared_google_sheet_is_read_and_an_unshared_one_explained(add_source, linked_site, monkeypatch, requester):
    monkeypatch.setattr(google, "DOCS", linked_site.url)
    export = "/spreadsheets/d/abc-1/export"
    linked_site.pages[export] = lambda to: to.reply("<p>Sign in", Content_Type="text/html; charset=utf-8")
    with pytest.raises(AssertionError, match="not shared"):
        add_source("live", link=SHEET)

    linked_site.pages[export] = lambda to: to.reply(status=307, Location="/content")
    linked_site.pages["/content"] = workbook(Tab=[["k", "n"], ["a", 4]])
    add_source("live", link=SHEET)
    evidence = run_query(requester, TOTAL, warn=pytest.fail)
    assert evidence.result["rows"] == [[4]]

    linked_site.pages["/content"] = workbook(Tab=[["k", "n"], ["a", 4]], Unused=[])
    assert reread(requester, evidence).version == "1"


def test_a_private_google_sheet_is_read_as_the_service_account(
    linked_site, monkeypatch, settings, tmp_path, admin, requester
):
    from cryptography.hazmat.primitives import serialization as form
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048).private_bytes(
        form.Encoding.PEM, form.PrivateFormat.PKCS8, form.NoEncryption()
    )
    account = {
        "private_key": key.decode(),
        "client_email": "reader@example.com",
        "token_uri": f"{linked_site.url}/token",
    }
    (tmp_path / "key.json").write_text(json.dumps(account))
    settings.GOOGLE_SERVICE_ACCOUNT_FILE = str(tmp_path / "key.json")
    monkeypatch.setattr(google, "API", linked_site.url)
    linked_site.pages["/token"] = json.dumps({"access_token": "granted", "expires_in": 3600})
    linked_site.pages["/v4/spreadsheets/abc-1"] = lambda to: to.reply(status=403)
    link = library.Link(SHEET, service_account=True)
    with pytest.raises(NotAllowed):
        library.create(requester, "live", link)
    source = library.create(admin, "live", link)
    assert "Share this Google Sheet with reader@example.com" in carry_out(library.replace(admin, source, link)).error

    tabs = [{"properties": {"title": title}} for title in ("Bo's", "Empty")]
    linked_site.pages["/v4/spreadsheets/abc-1"] = json.dumps({"sheets": tabs})
    ragged = [["k", "n", "note"], ["007", 1.234], [], ["b", 2, "x"]]
    linked_site.pages["/v4/spreadsheets/abc-1/values:batchGet"] = json.dumps({"valueRanges": [{"values": ragged}, {}]})
    carry_out(library.replace(admin, source, link))

    assert rows("FROM live") == [["007", 1.234, None], ["b", 2, "x"]]
    last = linked_site.requests[-1]
    assert last.headers["Authorization"] == "Bearer granted"
    assert parse_qs(urlsplit(last.path).query)["ranges"] == ["'Bo''s'", "'Empty'"]
