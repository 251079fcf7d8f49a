"""Loaded by every process that a test starts, which may then reach nothing beyond loopback."""

import sys

LOOPBACK = (None, "127.0.0.1", "::1", "localhost")


def refuse_the_network(event, arguments):
    # Waitress parses its default listening address this way, which looks nothing up.
    if event == "socket.getaddrinfo" and arguments[0] != "0.0.0.0":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in LOOPBACK:
        raise ConnectionRefusedError(f"A test may not connect to {host}.")


sys.addaudithook(refuse_the_network)
