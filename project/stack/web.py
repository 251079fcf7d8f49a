"""The web server, and the address that it answers at."""

import errno
import resource
import socket
import threading
import time
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from project.accounts import first_admin
from project.config import environment
from workflows.runtime import heartbeat
from workflows.support.refusals import Invalid

THREADS = 16
# Each agent that waits has one.
CONNECTIONS = 4000
# Above the limit on uploads, so that a file a little too large gets the page's explanation.
LARGEST_REQUEST = 512 * 1024 * 1024
FINISH_SECONDS = 3
EVERY_INTERFACE = ("0.0.0.0", "::")


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise Invalid(
                f"Port {port} is already in use. Stop what is using it, or choose another with --port."
            ) from error
        raise Invalid(f"Can't listen on {host}, port {port}: {error}. Check --host and --port.") from error
    if not environment.text("COUNTERSIGN_URL"):
        _point_links_at("127.0.0.1" if host in EVERY_INTERFACE else host, listener.getsockname()[1])
    return listener


def _point_links_at(host: str, port: int) -> None:
    settings.COUNTERSIGN_URL = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    settings.KNOWN_HOSTS.append(host)
    draft = settings.LAST_URL_FILE.with_suffix(f".{port}")
    draft.write_text(settings.COUNTERSIGN_URL)
    draft.replace(settings.LAST_URL_FILE)


def greeting(listener: socket.socket) -> str:
    lines = [f"Countersign is at {settings.COUNTERSIGN_URL}"]
    host, port = listener.getsockname()[:2]
    if host in EVERY_INTERFACE and not environment.text("COUNTERSIGN_URL"):
        lines.append(
            f"Other devices can reach it on port {port} of this machine. Set COUNTERSIGN_URL so that links lead there."
        )
    if first_admin.is_needed():
        lines.append(f"Create the first admin with this one-time link:\n\n    {first_admin.link()}\n")
    return "\n".join(lines)


def serve(listener: socket.socket, threads: int, stop: threading.Event) -> bool:
    """Answer until told to stop. False if the server gave up first. The process must exit straight after."""
    from waitress.server import create_server

    from project.stack.web_threads import Channel, Threads

    pool = Threads(threads)
    application = pool.serving(get_wsgi_application())
    get_resolver().check()  # Imports every view now, rather than during the first requests.
    server = create_server(
        application,
        sockets=[listener],
        _dispatcher=pool,
        ident="Countersign",
        connection_limit=_room_for_connections(),
        asyncore_use_poll=True,
        max_request_body_size=LARGEST_REQUEST,
        # Behind TLS, a request counts as secure unless the proxy says that it was not.
        url_scheme="https" if settings.BEHIND_TLS else "http",
        clear_untrusted_proxy_headers=not settings.BEHIND_TLS,
    )
    server.channel_class = Channel
    serving = threading.Thread(target=server.run, name="web", daemon=True)
    serving.start()
    while serving.is_alive() and not stop.wait(0.5):
        pass
    _finish_requests(server)
    return stop.is_set()


def _room_for_connections() -> int:
    """Each is an open file, and may need another for a large body. Many systems allow few until they are asked."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * CONNECTIONS if most == resource.RLIM_INFINITY else min(2 * CONNECTIONS, most)
    if 0 <= allowed < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
    return wanted // 2


def _finish_requests(server: Any) -> None:
    """Answer what has been asked, and send the answers. Waitress's own shutdown drops requests that await a thread."""
    server.accepting = False
    heartbeat.stopping.set()  # which ends long polls
    deadline = time.monotonic() + FINISH_SECONDS
    while time.monotonic() < deadline and any(
        channel.requests or channel.total_outbufs_len for channel in list(server.active_channels.values())
    ):
        time.sleep(0.02)
