"""Stands between the product and a server of the test's own, and can go silent as a firewall does."""

import select
import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, to_port):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port, self.to_port = self.listener.getsockname()[1], to_port
        self.is_silent, self.era, self.stranded = False, 0, []
        threading.Thread(target=self._accept, daemon=True).start()

    def go_silent(self):
        """Whatever is open now, or is opened before `mend`, stays open and is never heard from again."""
        self.is_silent, self.era = True, self.era + 1

    def mend(self):
        self.is_silent = False

    def close(self):
        for each in [self.listener, *self.stranded]:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self.listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        era = self.era
        with suppress(OSError), client:
            if not self.is_silent:
                with socket.create_connection(("127.0.0.1", self.to_port)) as server:
                    for end in (client, server):
                        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    while (ready := select.select([client, server], [], [])[0][0]) and era == self.era:
                        if not (data := ready.recv(65536)):
                            return
                        (server if ready is client else client).sendall(data)
                    self._swallow(client)
            self._swallow(client)

    def _swallow(self, client):
        """Until the client gives up."""
        self.stranded.append(client)
        while client.recv(65536):
            pass
