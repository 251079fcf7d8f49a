"""Links behind a proxy. Names are looked up in a table here, and the proxy reaches only this test's own site."""

import socket
import ssl
import threading
from urllib.parse import urlsplit

import pytest
import trustme

from tests.support.sources import Site, SiteHandler
from workflows.sources.links import addresses
from workflows.sources.links.downloads import download
from workflows.support.refusals import Invalid


class ProxyHandler(SiteHandler):
    """Answers for every host itself, inside a tunnel too."""

    def do_CONNECT(self):
        self.server.asked.append(self.path)
        self.reply()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as tunnel:
            SiteHandler(tunnel, self.client_address, self.server)

    def do_GET(self):
        self.server.asked.append(self.path)
        self.path = urlsplit(self.path).path
        super().do_GET()


@pytest.fixture
def proxy(monkeypatch, tmp_path):
    def look_up(host, *arguments, real=socket.getaddrinfo, **options):
        if host not in ("127.0.0.1", "known.example"):
            raise socket.gaierror
        return real("127.0.0.1", *arguments, **options)

    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    with Site() as server:
        server.RequestHandlerClass, server.asked, server.pages = ProxyHandler, [], {"/a.csv": "a,b"}
        server.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("files.example", "known.example").configure_cert(server.tls)
        monkeypatch.setattr(socket, "getaddrinfo", look_up)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        monkeypatch.setenv("HTTPS_PROXY", server.url)
        monkeypatch.setenv("http_proxy", server.url.removeprefix("http://"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(tmp_path):
    def get(link, *allowed):
        download(link, tmp_path / "file", allowed)
        return (tmp_path / "file").read_text()

    return get


def test_a_host_that_only_the_proxy_knows_must_prove_its_name(proxy, fetch):
    assert (fetch("https://files.example/a.csv"), proxy.asked) == ("a,b", ["files.example:443"])
    with pytest.raises(Invalid, match="CERTIFICATE_VERIFY_FAILED"):
        fetch("https://impostor.example/a.csv")


@pytest.mark.parametrize("link", ["http://files.example/a.csv", "https://intranet/a.csv"])
def test_a_host_that_cannot_be_checked_is_not_asked_for(proxy, fetch, link):
    with pytest.raises(Invalid, match="may be a private address"):
        fetch(link)
    assert proxy.asked == []


def test_an_allowed_host_is_asked_for_by_name(proxy, fetch):
    assert (fetch("http://files.example/a.csv", "files.example"), proxy.asked) == (
        "a,b",
        ["http://files.example/a.csv"],
    )


def test_over_plain_http_the_proxy_is_given_the_address_that_was_checked(proxy, fetch, monkeypatch, private_site):
    monkeypatch.setattr(addresses, "is_public", lambda address: True)
    port = private_site.server_port

    assert fetch(f"http://known.example:{port}/a.csv") == "a,b"
    assert (proxy.asked, proxy.requests[0].headers["Host"]) == ([f"{private_site.url}/a.csv"], f"known.example:{port}")

    monkeypatch.setenv("NO_PROXY", ".example")
    private_site.pages["/a.csv"] = "direct"
    assert fetch(f"http://known.example:{port}/a.csv") == "direct"


def test_a_private_address_is_refused_after_a_redirect_too_and_is_reached_directly_once_allowed(
    proxy, fetch, private_site
):
    private_site.pages["/inner"] = "direct"
    proxy.pages["/moved"] = lambda to: to.reply(status=302, Location=f"{private_site.url}/inner")

    for link in (f"https://known.example:{private_site.server_port}/inner", "https://files.example/moved"):
        with pytest.raises(Invalid, match="is a private address"):
            fetch(link)

    assert (proxy.asked, private_site.requests) == (["files.example:443"], [])
    assert fetch(f"{private_site.url}/inner", "127.0.0.1") == "direct"


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(proxy, fetch, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"ftp://me:hunter2@127.0.0.1:{proxy.server_port}")

    with pytest.raises(Invalid, match="HTTPS_PROXY") as refusal:
        fetch("https://files.example/a.csv")
    assert "hunter2" not in str(refusal.value)
