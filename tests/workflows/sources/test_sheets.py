"""Google's API gives errors as sentences, drops leading zeros from stored values, and lists hidden tabs."""

import json
from urllib.parse import parse_qs, urlsplit

from tests.support.sources import carry_out, rows
from workflows.sources import library
from workflows.sources.imports import import_run
from workflows.sources.links import google

VALUES = {
    "UNFORMATTED_VALUE": [["zip", "n"], [501, 1200.5], [10001, "#N/A (Did not find value 'x' in VLOOKUP evaluation.)"]],
    "FORMATTED_VALUE": [["zip", "n"], ["00501", "1.200,50 €"], ["10001", "#N/A"]],
}


def test_a_sheet_reads_as_it_is_shown(linked_site, monkeypatch, settings, admin):
    def values(request):
        [option] = parse_qs(urlsplit(request.path).query)["valueRenderOption"]
        request.reply(
            json.dumps({"valueRanges": [{"values": [["who", "pay"], ["Ann", 9]]}, {"values": VALUES[option]}]})
        )

    settings.GOOGLE_SERVICE_ACCOUNT_FILE = "key.json"
    monkeypatch.setattr(google, "API", linked_site.url)
    monkeypatch.setattr(google, "_sign_in", lambda: ("reader@example.com", "granted"))
    tabs = [{"properties": {"title": "Pay", "hidden": True}}, {"properties": {"title": "Shops"}}]
    linked_site.pages["/v4/spreadsheets/abc"] = json.dumps({"sheets": tabs})
    linked_site.pages["/v4/spreadsheets/abc/values:batchGet"] = values
    link = library.Link("https://docs.google.com/spreadsheets/d/abc/edit", service_account=True)
    source = library.create(admin, "live", link)
    carry_out(library.replace(admin, source, link))

    source.refresh_from_db()
    assert (rows("FROM live"), source.current.tables.count()) == ([["00501", 1200.5], ["10001", None]], 1)
    assert "#N/A in B3" in import_run.warnings(source.current)[0]
