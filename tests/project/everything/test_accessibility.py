"""Every page in Chromium: in English on a light desktop, and in Chinese on a dark phone."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.conf import settings

from tests.project.everything.routes import PAGES

SCREENS = {
    "en": {"viewport": {"width": 1280, "height": 800}, "color_scheme": "light", "locale": "en-GB"},
    "zh-hant": {"viewport": {"width": 390, "height": 844}, "color_scheme": "dark", "locale": "zh-TW"},
}
# Whoever sees the most of a page.
VISITORS = ["stranger", "member", "admin"]
UNFOLD = "document.querySelectorAll('details').forEach(details => { details.name = ''; details.open = true })"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


def faults_on(page):
    if (extra := page.evaluate(OVERFLOW)) > 0:
        yield f"{extra} px wider than the screen"
    page.evaluate(UNFOLD)
    for violation in Axe().run(page).response["violations"]:
        if violation["impact"] in ("serious", "critical"):
            yield f"{violation['help']}: {[node['html'][:150] for node in violation['nodes'][:3]]}"


@pytest.mark.once
@pytest.mark.timeout(600)
@pytest.mark.parametrize("language", SCREENS)
def test_every_page_fits_its_screen_and_axe_finds_nothing_serious(
    live_server, cast, things, new_page, client_for, language
):
    clients, faults, seen = {who: client_for(user) for who, user in cast.items()}, [], 0
    type(cast["admin"]).objects.update(language=language)
    page = new_page(**SCREENS[language], reduced_motion="reduce")
    for visit in PAGES:
        address = visit.address.format(**things)
        visitors = ["admin"] if address.startswith("/inbox/") else VISITORS
        who = next((who for who in visitors if who in visit.allowed), None)
        if visit.method != "GET" or not who:
            continue
        page.goto("about:blank")  # Or its next poll would find itself signed out.
        page.context.clear_cookies()
        if who != "stranger":
            name = settings.SESSION_COOKIE_NAME
            cookie = {"name": name, "value": clients[who].cookies[name].value, "url": live_server.url}
            page.context.add_cookies([cookie])
        if page.request.get(live_server.url + address).body().lstrip().startswith(b"<!doctype"):
            page.goto(live_server.url + address)
            assert page.get_attribute("html", "lang") == language
            faults += [f"{visit.address} in {language}: {fault}" for fault in faults_on(page)]
            seen += 1

    assert not faults, "\n".join(faults)
    assert seen > 40
