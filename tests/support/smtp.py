"""A real SMTP server on loopback, which fails on request at any phase."""

import asyncio
import email
import email.policy
import socket
import threading
from collections import defaultdict, deque

import pytest
from aiosmtpd.controller import Controller

PHASES = ("mail", "rcpt", "data", "body", "kept", "quit")


class Smtp:
    """`messages` holds what was kept, each with `.recipients`, `.return_path`, `.greeting` and `.text`.

    `fail(phase, how, times=1)` scripts a fault. `how` is a reply such as "451 Busy", or "drop", or "hang" (until
    `release()`, after which the phase goes on normally; `hanging` is set meanwhile). The phases:

    - "mail", "rcpt", "data": that command, so nothing has been received
    - "body": the whole message has arrived, and is not kept
    - "kept": the message is kept, and its 250 is not yet sent
    - "quit"
    """

    def __init__(self, **options):
        self.messages, self.refused, self.faults = [], {}, defaultdict(deque)
        self.hanging, self.released = threading.Event(), threading.Event()
        self.options, self.controller = options, None
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"smtp://127.0.0.1:{self.port}"

    def start(self):
        self.controller = _Controller(
            self, hostname="127.0.0.1", port=self.port, server_hostname="mail", **self.options
        )
        self.controller.start()
        return self

    def stop(self):
        """Refuse connections until `start()`."""
        if self.controller:
            self.controller.stop()
            self.controller = None

    def fail(self, phase, how, times=1):
        assert phase in PHASES
        self.faults[phase].extend([how] * times)

    def refuse(self, address, reply="550 No such user"):
        self.refused[address] = reply

    def release(self):
        self.released.set()

    def to(self, address):
        return [message for message in self.messages if address in message.recipients]

    async def fault(self, phase, server):
        how = self.faults[phase].popleft() if self.faults[phase] else None
        if how == "hang":
            self.hanging.set()
            while not self.released.is_set():
                await asyncio.sleep(0.01)
            return None
        if how == "drop":
            server.transport.abort()
            raise asyncio.CancelledError
        return how

    async def handle_MAIL(self, server, session, envelope, address, options):
        if reply := await self.fault("mail", server):
            return reply
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if reply := await self.fault("rcpt", server) or self.refused.get(address):
            return reply
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if reply := await self.fault("body", server):
            return reply
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        message.recipients, message.return_path = list(envelope.rcpt_tos), envelope.mail_from
        message.greeting = session.host_name
        message.text = message.get_body(("plain",)).get_content().replace("\r\n", "\n").removesuffix("\n")
        self.messages.append(message)
        return await self.fault("kept", server) or "250 Queued"

    async def handle_QUIT(self, server, session, envelope):
        return await self.fault("quit", server) or "221 Bye"


class _Controller(Controller):
    def factory(self):
        server = super().factory()
        accept_data = server._smtp_methods["DATA"]

        # aiosmtpd has no hook between the DATA command and its 354.
        async def data(argument):
            reply = await self.handler.fault("data", server)
            await (server.push(reply) if reply else accept_data(argument))

        server._smtp_methods["DATA"] = data
        return server


@pytest.fixture
def smtp(settings):
    """Also sets EMAIL_URL in this process. Give `smtp.url` to real processes."""
    server = Smtp().start()
    settings.EMAIL_URL = server.url
    yield server
    server.stop()
