"""Single sign-on in a browser, through a provider that others wrote. It needs an environment of its own."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from tests.support.browser import forget_session
from tests.support.servers import free_port, wait_for


@pytest.fixture
def issuer():
    url = f"http://localhost:{(port := free_port())}"
    command = [Path(os.environ["INSTALLS"]) / "provider/bin/oidc-provider-mock", "--port", str(port)]

    def is_up():
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{url}/.well-known/openid-configuration").is_success

    with subprocess.Popen(command, env={"AUTHLIB_INSECURE_TRANSPORT": "1"}) as process:
        try:
            yield wait_for(is_up, "the provider") and url
        finally:
            process.terminate()


def test_an_invitation_is_taken_up_and_an_unverified_address_is_not(stack, issuer, page):
    client = {"COUNTERSIGN_OIDC_CLIENT_ID": "countersign", "COUNTERSIGN_OIDC_CLIENT_SECRET": "a secret of some length"}
    stack.start("web", COUNTERSIGN_OIDC_ISSUER=issuer, **client)
    link = stack.manage("users", "add", "mei", "--role", "reviewer", "--email", "mei@example.com").stdout.split()[-1]
    httpx2.put(f"{issuer}/users/stranger", json={"email": "mei@example.com", "email_verified": False})
    page.route("**/*", lambda route: route.continue_() if route.request.url.startswith("http://") else route.fulfill())

    def sign_on(address, subject):
        forget_session(page)
        page.goto(address)
        page.get_by_text("Continue with single sign-on").click()
        page.locator("input[name=sub]:visible").fill(subject)
        page.keyboard.press("Enter")
        page.wait_for_url(f"{stack.url}/**")

    sign_on(f"{stack.url}/inbox/", "stranger")
    assert "No account here belongs to that sign-on" in page.inner_text("main")
    sign_on(link, "mei-at-work")
    sign_on(f"{stack.url}/settings/", "mei-at-work")
    assert "mei · Reviewer" in page.inner_text("main")
