"""A real IMAP server, with the one mailbox that Countersign reads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.message import EmailMessage

import psutil

from tests.support.imap import Dovecot, Mailbox
from tests.support.servers import wait_for
from tests.support.stack import is_alive


class MailboxServer:
    def __init__(self) -> None:
        self.dovecot, self.lock = Dovecot().start(), threading.Lock()
        self.mailbox = Mailbox(self.dovecot)

    def deliver(self, *messages: EmailMessage) -> None:
        """It waits while the server is stopped."""
        with self.lock:
            self.mailbox.receive(*messages)

    @contextmanager
    def stopped(self) -> Iterator[None]:
        with self.lock:
            family = psutil.Process(self.dovecot.process.pid).children(recursive=True)
            self.dovecot.process.terminate()
            self.dovecot.process.wait()
            for process in family:  # Or else they would go on serving whoever is connected.
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            wait_for(lambda: not any(map(is_alive, family)), "Dovecot to end")
            yield
            self.dovecot.start()

    def renumber(self) -> bool:
        """As a move to another server does, after which every message looks new. False if it made no difference."""
        before = self._numbering()
        with self.stopped():
            folder = self.dovecot.folder / "mail" / self.mailbox.user
            for index in [*folder.glob("dovecot-uidlist*"), *folder.glob("dovecot.*")]:
                index.unlink()
        return self._numbering() != before

    def _numbering(self) -> int:
        with self.lock, self.mailbox.client() as client:
            return int(client.select_folder("INBOX", readonly=True)[b"UIDVALIDITY"])

    def stop(self) -> None:
        self.dovecot.remove()
