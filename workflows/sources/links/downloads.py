"""Downloading a link, within limits on where it leads, how large it is and how long it takes."""

import contextlib
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from email.message import Message
from pathlib import Path

import httpx2
from django.utils.translation import gettext as _

from workflows.sources import limits
from workflows.sources.files import too_large
from workflows.sources.links.addresses import Route, Unreachable, route_to
from workflows.support.cutoff import Cutoff
from workflows.support.refusals import Invalid
from workflows.support.tls import for_http

MOST_REDIRECTS = 5
CONNECT_SECONDS = 10


class NotShared(Invalid):
    """The link wants a sign-in."""


@dataclass
class Download:
    filename: str
    content_type: str


def parse(link: str) -> httpx2.URL:
    try:
        url = httpx2.URL(link.strip())
        url = url.copy_with(scheme="https") if url.scheme in ("webcal", "webcals") else url
        if url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 65536:
            return url
    except (httpx2.InvalidURL, UnicodeError):
        pass
    raise Invalid(_("Give a whole link, starting with https://, http:// or webcal://."))


def download(link: str, to: Path, allowed_hosts: Collection[str], headers: dict[str, str] | None = None) -> Download:
    url = parse(link)
    deadline = time.monotonic() + limits.FETCH_SECONDS
    for _hop in range(MOST_REDIRECTS + 1):
        with _get(url, allowed_hosts, headers or {}, deadline) as response:
            if not response.has_redirect_location:
                _check_status(response, url)
                _save(response, to)
                disposition = Message()
                disposition["Content-Disposition"] = response.headers.get("Content-Disposition", "")
                return Download(
                    disposition.get_filename() or url.path.rpartition("/")[2],
                    response.headers.get("Content-Type", "").partition(";")[0].strip().lower(),
                )
            url, headers = parse(str(url.join(response.headers["Location"]))), None
    raise Invalid(_("The link redirects too many times. Use the address that it finally leads to."))


@contextlib.contextmanager
def _get(
    url: httpx2.URL, allowed_hosts: Collection[str], headers: dict[str, str], deadline: float
) -> Iterator[httpx2.Response]:
    name = url.raw_host.decode()
    route = route_to(url.scheme, name, url.port or (443 if url.scheme == "https" else 80), allowed_hosts)
    try:
        with (
            Cutoff(deadline - time.monotonic()) as cutoff,
            _client(route, {**headers, "Host": url.netloc.decode()}, cutoff) as client,
            contextlib.closing(_connect(client, url, route.hosts, cutoff)) as response,
        ):
            yield response
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        if time.monotonic() < deadline:
            raise Unreachable(
                _("%(host)s could not be read (%(cause)s). Check the link, or try later.")
                % {"host": url.host, "cause": str(error) or type(error).__name__}
            ) from error
    # Hanging up can look like the end of the file, so the time is checked even after a success.
    if time.monotonic() >= deadline:
        raise Unreachable(
            _("%(host)s took more than %(seconds)s seconds to answer. Try later, or upload the file.")
            % {"host": url.host, "seconds": limits.FETCH_SECONDS}
        )


def _client(route: Route, headers: dict[str, str], cutoff: Cutoff) -> httpx2.Client:
    tls = for_http()
    try:
        # The route has chosen the proxy, so the client must not choose one for itself.
        return httpx2.Client(trust_env=False, proxy=route.proxy, verify=tls, headers=headers, event_hooks=cutoff.hooks)
    except (ValueError, ImportError):
        raise Unreachable(_("The proxy in HTTPS_PROXY or HTTP_PROXY must look like http://host:port.")) from None


def _connect(client: httpx2.Client, url: httpx2.URL, hosts: list[str], cutoff: Cutoff) -> httpx2.Response:
    timeout = httpx2.Timeout(cutoff.seconds_left, connect=min(cutoff.seconds_left, CONNECT_SECONDS))
    name = url.raw_host.decode()
    pinned = {"sni_hostname": name} if url.scheme == "https" and hosts[0] != name else {}
    request = client.build_request("GET", url.copy_with(host=hosts[0]), timeout=timeout, extensions=pinned)
    try:
        return client.send(request, stream=True)
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        if len(hosts) == 1:
            raise
        return _connect(client, url, hosts[1:], cutoff)


def _check_status(response: httpx2.Response, url: httpx2.URL) -> None:
    details = {"host": url.host, "status": response.status_code}
    if response.status_code in (401, 403):
        raise NotShared(
            _("%(host)s refused access (%(status)s). Share the file with anyone who has the link.") % details
        )
    if response.status_code == 407:
        raise Unreachable(_("The proxy wants a user name and password. Put them in HTTP_PROXY and HTTPS_PROXY."))
    if response.status_code == 429 or response.is_server_error:
        raise Unreachable(_("%(host)s is not working just now (%(status)s). Try later.") % details)
    if response.status_code != 200:
        raise Invalid(_("%(host)s has no file at that link (%(status)s). Check the link.") % details)


def _save(response: httpx2.Response, to: Path) -> None:
    declared = response.headers.get("Content-Length", "")
    if declared.isdecimal() and int(declared) > limits.FILE_BYTES:
        raise too_large(limits.FILE_BYTES)
    with to.open("wb") as file:
        for piece in response.iter_bytes():
            if file.tell() + len(piece) > limits.FILE_BYTES:
                raise too_large(limits.FILE_BYTES)
            file.write(piece)
