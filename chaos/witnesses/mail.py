"""The mail server. Its moments are `smtp mail`, `smtp rcpt`, `smtp data`, `smtp body`, `smtp kept` and `smtp quit`."""

import asyncio
import email
import re
from typing import Any

from chaos.orders import CUSTOMERS, number_in
from chaos.record import Effect, Record
from chaos.witnesses.traps import DROP, Reply, Traps
from tests.support.smtp import Smtp


class MailServer(Smtp):
    def __init__(self, record: Record, traps: Traps) -> None:
        super().__init__()
        self.record, self.traps = record, traps
        # While this is set, every caller is kept waiting before it has sent anything.
        self.is_stalled = False

    async def handle_RCPT(self, server: Any, session: Any, envelope: Any, address: str, options: Any) -> Any:
        session.is_action = address.endswith(CUSTOMERS)
        if buyer := re.match(r"buyer(\d+)@", address):
            self.record.note_sign(int(buyer[1]))
        return await super().handle_RCPT(server, session, envelope, address, options)

    async def fault(self, phase: str, server: Any) -> Reply:
        while phase == "mail" and self.is_stalled:
            await asyncio.sleep(0.1)
        # Notices far outnumber actions, so they are spared once they can be told apart.
        is_action = getattr(server.session, "is_action", True)
        effect = self._keep(is_action) if phase == "kept" else None
        moment = f"smtp {phase}"
        if not (is_action and self.traps.armed[moment]):
            return None
        slot = email.message_from_bytes(server.envelope.content or b"").get("Subject", "")
        reply = await asyncio.to_thread(self.traps.reach, moment, server.session.peer[1], slot)
        if reply == DROP:
            if effect:
                effect.confirmed = False
            server.transport.abort()
            raise asyncio.CancelledError
        return reply

    def _keep(self, is_action: bool) -> Effect | None:
        message = self.messages.pop()
        if not is_action:
            self.record.notices.append(str(message["Message-ID"]))
            return None
        content = {
            **{name: [one.addr_spec for one in getattr(message[name], "addresses", [])] for name in ("to", "cc")},
            "subject": str(message["Subject"]),
            "body": message.text,
            "envelope": message.recipients,
        }
        self.record.effects.append(effect := Effect(str(message["Subject"]), content, "mail"))
        self.record.note_sign(number_in(effect.slot))
        return effect
