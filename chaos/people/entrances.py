"""The ways in which an order reaches Countersign. A webhook's call and a message are each delivered twice."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial

from standardwebhooks import Webhook

from chaos.installation import Installation
from chaos.orders import CUSTOMERS, Order
from chaos.people.api import Api, together
from chaos.witnesses.mailbox import MailboxServer
from tests.support.imap import letter


class Entrances:
    def __init__(self, target: Installation, api: Api, post: MailboxServer) -> None:
        self.api, self.post = api, post
        add = partial(target.stack.manage, "triggers", "add", "--workflow=order", "--owner=requester", "--json")
        add("post", "--mailbox", post.mailbox.url, "--every=2", "--hourly-cap=100000")
        self.hook = json.loads(add("hook", "--webhook").stdout)

    def place(self, order: Order) -> None:
        """Safe to repeat."""
        if order.way == "mailbox":
            sender, message_id = f"buyer{order.number}@{CUSTOMERS}", f"<{order.number}@{CUSTOMERS}>"
            message = letter(json.dumps(asdict(order)), f"Order {order.number}", sender, Message_ID=message_id)
            self.post.deliver(message, message)
        elif order.way == "webhook":
            together(*[partial(self._call_hook, order)] * 2)
        else:
            body = {"workflow": "order", "input": asdict(order), "idempotency_key": str(order.number)}
            self.api.call("requester", "/runs", body)

    def _call_hook(self, order: Order) -> None:
        name, body, now = f"order-{order.number}", json.dumps(asdict(order)), datetime.now(UTC)
        headers = {
            "webhook-id": name,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(self.hook["secret"]).sign(name, now, body),
        }
        self.api.request(self.hook["path"], body, headers)
