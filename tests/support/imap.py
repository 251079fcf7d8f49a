"""A real IMAP server, Dovecot, on loopback. Any user name opens a mailbox of its own, with the one password."""

import grp
import os
import pwd
import shutil
import ssl
import subprocess
import tempfile
from contextlib import contextmanager
from email.message import EmailMessage
from email.utils import make_msgid
from itertools import count
from pathlib import Path

import pytest
import trustme

from tests.support.servers import free_port, is_listening, program, wait_for

SECRET = "open-the-mailbox"
CUSTOMER = "mei@customer.test"
CONFIG = """
protocols = imap
listen = 127.0.0.1
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
mail_location = maildir:{folder}/mail/%n
mail_fsync = never
ssl_cert = <{folder}/tls.pem
ssl_key = <{folder}/tls.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
first_valid_uid = 1
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
passdb {{
  driver = static
  args = password={secret}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%n
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


class Dovecot:
    def __init__(self):
        self.program, self.port, self.tls_port = program("dovecot"), free_port(), free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="countersign-imap-"))
        self.account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        self.names = count(1)
        authority = trustme.CA()
        self.certificate, self.trusted = authority.issue_cert("127.0.0.1"), self.folder / "authority.pem"
        authority.cert_pem.write_to_path(self.trusted)
        self.certificate.private_key_and_cert_chain_pem.write_to_path(self.folder / "tls.pem")
        who = {"user": self.account.pw_name, "group": grp.getgrgid(self.account.pw_gid).gr_name}
        (self.folder / "config").write_text(CONFIG.format(**vars(self), **who, secret=SECRET))
        shutil.chown(self.folder, **who)

    def start(self):
        as_nobody = {"user": self.account.pw_uid, "group": self.account.pw_gid} if os.geteuid() == 0 else {}
        self.process = subprocess.Popen([self.program, "-F", "-c", self.folder / "config"], **as_nobody)
        wait_for(lambda: is_listening(self.port), "Dovecot to start")
        return self

    def remove(self):
        self.process.terminate()
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def server_context(self):
        """For another server that should have the same certificate."""
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.certificate.configure_cert(context)
        return context


class Mailbox:
    def __init__(self, server):
        self.server, self.user = server, f"support{next(server.names)}"
        self.url = f"imap://{self.user}:{SECRET}@127.0.0.1:{server.port}/INBOX"
        self.tls_url = f"imaps://{self.user}:{SECRET}@127.0.0.1:{server.tls_port}/INBOX"

    @contextmanager
    def client(self):
        from imapclient import IMAPClient

        with IMAPClient("127.0.0.1", self.server.port, ssl=False) as client:
            client.login(self.user, SECRET)
            yield client

    def receive(self, *messages, at=None):
        raw = [each if isinstance(each, bytes) else each.as_bytes() for each in messages]
        with self.client() as client:
            client.multiappend("INBOX", [{"msg": each, "date": at} for each in raw] if at else raw)
        return messages[0]

    def flags(self):
        with self.client() as client:
            client.select_folder("INBOX", readonly=True)
            return [set(found) - {b"\\Recent"} for found in client.get_flags(client.search()).values()]

    def renumber(self):
        """As a move to another server does: a new UIDVALIDITY, new numbers, and every message received just now."""
        with self.client() as client:
            before = client.select_folder("INBOX", readonly=True)[b"UIDVALIDITY"]
            kept = [each[b"BODY[]"] for each in client.fetch(client.search(), ["BODY.PEEK[]"]).values()]
        for path in (self.server.folder / "mail" / self.user).iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            elif not path.name.startswith("dovecot-uidvalidity"):
                path.unlink()
        self.receive(*reversed(kept))
        with self.client() as client:
            assert client.select_folder("INBOX", readonly=True)[b"UIDVALIDITY"] != before


def letter(text="Where is my order?", subject="My order", sender=f"Mei Chen <{CUSTOMER}>", **headers):
    """A header's name is written with underscores, as in `Reply_To`. None leaves it out."""
    message = EmailMessage()
    usual = {"From": sender, "To": "support@shop.test", "Subject": subject, "Message_ID": make_msgid(domain="x.test")}
    for name, value in (usual | headers).items():
        if value is not None:
            message[name.replace("_", "-")] = value
    message.set_content(text)
    return message


@pytest.fixture(scope="session")
def dovecot():
    server = Dovecot().start()
    yield server
    server.remove()


@pytest.fixture
def mailbox(dovecot):
    return Mailbox(dovecot)


@pytest.fixture
def watch_mailbox(mailbox, requester, no_workers):
    """Adds a trigger on `mailbox`, in the requester's name."""
    from project.triggers import roster
    from workflows.definitions import registry
    from workflows.triggers.mailboxes.imap import Account

    def add(workflow="reply", url=None, **terms):
        name = workflow if isinstance(workflow, str) else registry.add(workflow, replace=True).name
        terms = {"name": "support", "owner": requester, **terms}
        return roster.add(None, Account.parse(url or mailbox.url), workflow=name, **terms)

    return add


def check_mail():
    """Let the time between two checks pass, and do all that comes of it."""
    from workflows.testing import advance

    advance(61)


@pytest.fixture
def token_service(http_service):
    """An OAuth token address. It gives out `tokens` in turn, and then refuses."""

    def answer(request):
        http_service.bodies.append(request.body)
        if not http_service.tokens:
            return 400, {"error": "invalid_grant", "error_description": f"Not known: {request.body.decode()}"}, {}
        return 200, {"access_token": http_service.tokens.pop(0), "expires_in": 3600}, {}

    http_service.tokens, http_service.bodies, http_service.answer = [], [], answer
    return http_service
