import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.sources import ics, rows
from workflows.testing import drain

VISITS = "Visits <script>\n\nid,day,email\n1,01/02/2024,<b>a</b>@example.com\n2,03/04/2024,b@example.com\n"


def test_a_person_uploads_a_file_answers_its_question_and_queries_it(page, stack):
    sign_in(page, stack.start("web", "runs"), "requester").goto(f"{stack.url}/sources/")
    page.set_input_files("[name=file]", {"name": "Web visits.csv", "mimeType": "text/csv", "buffer": VISITS.encode()})
    page.get_by_role("button", name="Add source").click()
    expect(page.get_by_text("have the day or the month first?")).to_be_visible()

    page.get_by_label("Header row").press("Enter")
    expect(page.get_by_text("The columns are saved.")).to_be_visible()
    page.get_by_role("button", name="Date, day first").click()
    expect(page.get_by_role("cell", name="2024-02-01", exact=True)).to_be_visible()

    page.get_by_role("link", name="Query this table").click()
    page.get_by_label("SQL").fill("SELECT monthname(max(day)) FROM web_visits")
    page.get_by_label("SQL").press("Control+Enter")
    expect(page.get_by_role("cell", name="April")).to_be_visible()


def test_the_preview_shows_how_the_file_was_read_as_text(add_source, client_for, requester):
    html = client_for(requester).get(add_source("visits.csv", VISITS).get_absolute_url()).text
    assert "A3:C5" in html
    assert "header in row 3" in html
    assert "&lt;b&gt;a&lt;/b&gt;" in html
    assert "<b>a" not in html
    assert "Visits <script>" not in html
    assert "Save corrections" not in html


def test_saving_the_columns_changes_only_what_was_touched(add_source, client_for, requester):
    source = add_source("visits.csv", VISITS, owner=requester)
    client, url = client_for(requester), f"{source.get_absolute_url()}correct/"
    untouched = {"version": 1, "header_row": 3, "range": "A3:C5"}

    client.post(url, {**untouched, "private_2": "on"})
    source.refresh_from_db()
    assert (source.private_columns, source.imports.count()) == (["email"], 1)

    refused = client.post(url, {**untouched, "range": "nonsense"})
    assert (refused.status_code, 'value="nonsense"' in refused.text) == (422, True)

    client.post(url, {**untouched, "range": "A3:B5"})
    drain()
    add_source("visits.csv", VISITS + "3,05/06/2024,c@example.com\n", owner=requester)
    assert rows("SELECT * FROM visits")[-1] == [3, "05/06/2024"]
    stale = client.post(url, untouched)
    assert (stale.status_code, "nothing was saved" in stale.text, "Save corrections" in stale.text) == (409, True, True)


def test_a_failed_replacement_is_explained_beside_the_version_still_in_use(add_source, client_for, requester):
    url, client = add_source("visits.csv", VISITS, owner=requester).get_absolute_url(), client_for(requester)
    client.post(f"{url}replace/", {"file": SimpleUploadedFile("v.xlsx", b"PK\x03\x04 cut short")})
    assert "waiting for a worker" in client.get(f"{url}progress/").text
    drain()
    assert client.get(f"{url}progress/").headers["HX-Refresh"] == "true"
    html = client.get(url).text
    assert "This file is damaged" in html
    assert "Version 1 is still in use" in html


def test_the_owner_appends_shares_and_deletes(add_source, client_for, requester, outsider):
    url = add_source("visits.csv", VISITS, owner=requester).get_absolute_url()
    owner, other = client_for(requester), client_for(outsider)
    owner.post(f"{url}append/", {"file": SimpleUploadedFile("v.csv", b"id,day,email\n9,x,y\n"), "key": "id"})
    drain()
    assert rows("SELECT count(*) FROM visits") == [[3]]

    assert other.get(url).status_code == 404
    owner.post(f"{url}settings/", {"people": [outsider.public_id]})
    assert other.get(url).status_code == 200
    for change in ("replace", "append", "correct", "settings", "refresh", "delete"):
        assert other.post(f"{url}{change}/").status_code == 403
    owner.post(f"{url}delete/")
    assert owner.get(url).status_code == 404


def test_a_refused_form_keeps_what_was_typed(client_for, requester, admin):
    reply = client_for(requester).post("/sources/", {"name": "rota", "link": "rota.xlsx"})
    assert "Give a whole link" in reply.text
    assert 'value="rota"' in reply.text
    assert client_for(requester).post("/sources/hosts/", {"hosts": "a.example"}).status_code == 403
    assert "is not a host" in client_for(admin).post("/sources/hosts/", {"hosts": "https://a.example/"}).text


def test_a_secret_link_is_shown_only_to_those_who_may_change_it(add_source, linked_site, client_for, requester, admin):
    linked_site.pages["/private-token/basic.ics"] = ics("SUMMARY:Call|DTSTART:20240101T090000Z")
    url = add_source("team", link=f"{linked_site.url}/private-token/basic.ics").get_absolute_url()
    html = client_for(requester).get(url, {"date": "2024-01-01"}).text
    assert "Call" in html
    assert "private-token" not in html
    assert "private-token" in client_for(admin).get(url).text


@pytest.mark.parametrize("odd", ["\x00", "9" * 40, "<x>"])
def test_odd_addresses_never_cause_a_server_error(add_source, client_for, requester, odd):
    client, document = client_for(requester), add_source("guide.md", "Some text.").get_absolute_url()
    calendar = add_source("team.ics", ics("DTSTART:20240101")).get_absolute_url()
    everything = dict.fromkeys(["sql", "params", "q", "source", "passage", "from", "date", "page", "table"], odd)
    for url in ("/sources/", "/sources/query/", "/sources/search/", f"{document}pages/1/", calendar):
        reply = client.get(url, everything)
        assert reply.status_code < 500
        assert "<x>" not in reply.text


def test_the_list_costs_the_same_however_long_it_is(add_source, client_for, requester):
    def cost():
        with CaptureQueriesContext(connection) as queries:
            client.get("/sources/")
        return len(queries)

    client = client_for(requester)
    add_source("first.md", "a", owner=requester)
    before = cost()
    for name in "abc":
        add_source(f"{name}.md", "a", owner=requester)
    assert cost() == before


def test_a_reader_jumps_to_a_page(add_source, client_for, requester):
    url = add_source("book.txt", "one\ftwo\fthree").get_absolute_url()
    assert client_for(requester).get(f"{url}pages/1/", {"to": 9}).url == f"{url}pages/3/"
