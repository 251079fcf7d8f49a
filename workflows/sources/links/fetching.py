"""Downloading a link, within limits on where it leads, how large it is and how long it takes."""

import contextlib
import socket
import threading
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any

import httpx2
from django.utils.translation import gettext as _

from workflows.refusals import Invalid
from workflows.sources import limits
from workflows.sources.files import too_large
from workflows.sources.links.addresses import Unreachable, resolve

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
    addresses = resolve(name, url.port or (443 if url.scheme == "https" else 80), allowed_hosts)
    sockets: list[socket.socket] = []

    def trace(event: str, info: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            sockets.append(info["return_value"].get_extra_info("socket").dup())

    def hang_up() -> None:
        for each in sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    # A time-out on each read would let a server that sends a byte now and then hold on for ever.
    timer = threading.Timer(deadline - time.monotonic(), hang_up)
    timer.start()
    try:
        # No proxy from the environment: it would look the name up again, unchecked.
        with httpx2.Client(trust_env=False, headers={**headers, "Host": url.netloc.decode()}) as client:
            response = _connect(client, url, addresses, {"sni_hostname": name, "trace": trace}, deadline)
            with contextlib.closing(response):
                yield response
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        if time.monotonic() < deadline:
            raise Unreachable(
                _("%(host)s could not be read (%(cause)s). Check the link, or try later.")
                % {"host": url.host, "cause": str(error) or type(error).__name__}
            ) from error
    finally:
        timer.cancel()
        for each in sockets:
            each.close()
    # Hanging up can look like the end of the file, so the time is checked even after a success.
    if time.monotonic() >= deadline:
        raise Unreachable(
            _("%(host)s took more than %(seconds)s seconds to answer. Try later, or upload the file.")
            % {"host": url.host, "seconds": limits.FETCH_SECONDS}
        )


def _connect(
    client: httpx2.Client, url: httpx2.URL, addresses: list[str], extensions: dict[str, Any], deadline: float
) -> httpx2.Response:
    left = max(deadline - time.monotonic(), 0.01)
    timeout = httpx2.Timeout(left, connect=min(left, CONNECT_SECONDS))
    request = client.build_request("GET", url.copy_with(host=addresses[0]), timeout=timeout, extensions=extensions)
    try:
        return client.send(request, stream=True)
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        if len(addresses) == 1:
            raise
        return _connect(client, url, addresses[1:], extensions, deadline)


def _check_status(response: httpx2.Response, url: httpx2.URL) -> None:
    details = {"host": url.host, "status": response.status_code}
    if response.status_code in (401, 403):
        raise NotShared(
            _("%(host)s refused access (%(status)s). Share the file with anyone who has the link.") % details
        )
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
