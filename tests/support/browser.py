"""Chromium, driven by Playwright. A console error, a script error or a breach of the content policy fails the test."""

import os

import pytest

from tests.support.cast import PASSWORD
from tests.support.servers import program

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
]
# With no graphics card, drawing one spinner keeps a processor busy.
USUAL = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"}


@pytest.fixture(scope="module")
def browser():
    """Not kept for the session: Playwright's event loop would stop later tests from running their own."""
    from playwright.sync_api import expect, sync_playwright

    # The headless shell is Chromium without its window, which takes most of a second to build for each context.
    path = program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=30_000)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Django mistakes that loop for async code of ours.
        patch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        chromium = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def new_page(browser):
    """Opens pages that share no cookies. It takes Playwright's context options, such as `viewport` and `locale`.

    A test that means to cause an error checks `page.errors`, and clears it.
    """
    pages = []

    def open_page(**options):
        page = browser.new_context(**USUAL | options).new_page()
        page.errors = []

        def note(message):
            # Chromium also logs a form's 4xx reply, which is no fault. A missing file is one.
            refusal = "status of 4" in message.text and "/static/" not in message.location["url"]
            # So does htmx a poll that a click or a new page cut short. One that fails is also logged as sendError.
            cut_short = message.text.startswith(("htmx:afterRequest", "htmx:sendAbort"))
            if message.type == "error" and not (refusal or cut_short):
                page.errors.append(f"{message.text} ({message.location['url']})")

        page.on("console", note)
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        pages.append(page)
        return page

    yield open_page
    errors = [error for page in pages for error in page.errors]
    for page in pages:
        page.context.close()
    assert not errors


@pytest.fixture
def page(new_page):
    return new_page()


def sign_in(page, server, who, password=PASSWORD):
    """Sign in to a `stack` or a `live_server`, as a user or a name from the cast."""
    page.goto(f"{server.url}/login/")
    page.fill("[name=username]", str(who))
    page.fill("[name=password]", password)
    page.press("[name=password]", "Enter")
    page.wait_for_url(lambda url: "/login/" not in url)
    return page


def forget_session(page):
    page.goto("about:blank")  # Or the last page would poll without its cookie.
    page.context.clear_cookies()
