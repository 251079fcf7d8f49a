"""Stands between the product and a server of the test's own, and can go silent as a firewall does."""

import select
import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, to_port):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port, self.to_port = self.listener.getsockname()[1], to_port
        self.is_silent, self.era, self.sockets = False, 0, [self.listener]
        threading.Thread(target=self._accept, daemon=True).start()

    def go_silent(self):
        """Whatever is open now, or is opened before `mend`, stays open and is never heard from again."""
        self.is_silent, self.era = True, self.era + 1

    def mend(self):
        self.is_silent = False

    def close(self):
        for each in self.sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                self.sockets.append(client := self.listener.accept()[0])
                if not self.is_silent:
                    self.sockets.append(server := socket.create_connection(("127.0.0.1", self.to_port)))
                    threading.Thread(target=self._carry, args=(client, server, self.era), daemon=True).start()

    def _carry(self, client, server, era):
        with suppress(OSError, ValueError):
            while (ready := select.select([client, server], [], [])[0][0]) and era == self.era:
                if not (data := ready.recv(65536)):
                    client.close()
                    server.close()
                    return
                (server if ready is client else client).sendall(data)
