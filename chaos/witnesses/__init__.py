"""The servers outside Countersign. They write what they receive into the record, and hold callers for faults."""

import threading
from contextlib import ExitStack

from chaos.record import Record
from chaos.witnesses.mail import MailServer
from chaos.witnesses.mailbox import MailboxServer
from chaos.witnesses.model import ModelServer
from chaos.witnesses.steps import StepServer
from chaos.witnesses.tasks import TaskServer
from chaos.witnesses.tools import ToolServer
from chaos.witnesses.traps import Traps


class Witnesses:
    def __init__(self, record: Record, stop: threading.Event, cleanup: ExitStack) -> None:
        self.traps = traps = Traps(stop)
        self.mail, self.model = MailServer(record, traps).start(), ModelServer(record, traps)
        self.tasks, self.tools = TaskServer(record, traps), ToolServer(record, traps)
        self.mailbox, steps = MailboxServer(), StepServer(record, traps)
        for server in (self.mail, self.mailbox, self.model, self.tasks, self.tools, steps):
            cleanup.callback(server.stop)
        # The settings that point Countersign at them.
        self.env: dict[str, str] = {
            "EMAIL_URL": self.mail.url,
            "COUNTERSIGN_GITHUB_API_URL": self.tasks.url,
            "COUNTERSIGN_GITHUB_REPOSITORY": "shop/orders",
            "COUNTERSIGN_GITHUB_TOKEN": "for-the-loopback-task-server",
            "CHAOS_STEP_PORT": str(steps.server_port),
            **self.model.env,
        }
