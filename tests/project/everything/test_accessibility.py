"""Every page in Chromium: in English on a light desktop, and in Chinese on a dark phone."""

import json
from pathlib import Path

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.conf import settings

from tests.project.everything.routes import PAGES

SCREENS = {
    "en": {"viewport": {"width": 1280, "height": 800}, "color_scheme": "light", "locale": "en-GB"},
    "zh-hant": {"viewport": {"width": 390, "height": 844}, "color_scheme": "dark", "locale": "zh-TW"},
}
# Whoever sees the most of a page.
VISITORS = ["stranger", "member", "admin"]
FAULTS = Path(__file__).with_name("faults.js").read_text()


def addresses_by_visitor():
    found = {who: [] for who in VISITORS}
    for visit in PAGES:
        visitors = ["admin"] if visit.address.startswith("/inbox/") else VISITORS
        who = next((who for who in visitors if who in visit.allowed), None)
        if visit.method == "GET" and who:
            found[who].append(visit.address)
    return found


@pytest.mark.once
@pytest.mark.timeout(600)
@pytest.mark.parametrize("language", SCREENS)
def test_every_page_fits_its_screen_and_axe_finds_nothing_serious(
    live_server, cast, things, new_page, client_for, language
):
    type(cast["admin"]).objects.update(language=language)
    faults, seen, looks = [], 0, []
    for who, addresses in addresses_by_visitor().items():
        page = new_page(**SCREENS[language], base_url=live_server.url)
        page.add_init_script(AXE_SCRIPT)
        if who != "stranger":
            session = client_for(cast[who]).cookies[settings.SESSION_COOKIE_NAME]
            page.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
        for address in addresses:
            if page.request.get(address.format(**things)).body().lstrip().startswith(b"<!doctype"):
                page.goto(address.format(**things))
                assert page.get_attribute("html", "lang") == language
                found = page.evaluate(FAULTS, json.dumps(looks))
                faults += [f"{address} in {language}: {fault}" for fault in found["faults"]]
                looks += found["looks"]
                seen += 1
        page.goto("about:blank")  # Or it would go on polling.

    assert not faults, "\n".join(faults)
    assert seen > 40
    assert len(looks) > 300


def test_faint_text_is_found_among_rows_that_were_measured_before(page):
    def check(last_row, looks):
        rows = f"<p>First row</p><p>Second row</p>{last_row}"
        page.set_content(f"<!doctype html><html lang=en><title>Rows</title><main>{rows}</main>")
        page.evaluate(AXE_SCRIPT)
        return page.evaluate(FAULTS, json.dumps(looks))

    clean = check("<p>Third row</p>", [])
    assert (clean["faults"], len(clean["looks"])) == ([], 1)
    for style in ("color: #ccc", "background: #333", "opacity: 0.2"):
        [fault] = check(f"<p style='{style}'>Third row</p>", clean["looks"])["faults"]
        assert "contrast" in fault
