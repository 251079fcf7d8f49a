"""A kind whose outside call follows a script, and is counted."""

from collections import deque
from decimal import Decimal

from approvals import Kind

calls, script = [], deque()


class Payment(Kind, name="payment", locked=["account"]):
    account: str = "A-1"
    amount: Decimal

    def preview(self):
        return f"Pay {self.amount}"

    def risk(self):
        return "high" if self.amount > 100_000 else "low"

    def execute(self, sending):
        """Each item of the script is called with `sending`, or raised."""
        calls.append((sending.idempotency_key, self.amount))
        step = script.popleft() if script else None
        if isinstance(step, BaseException):
            raise step
        return step(sending) if step else "paid"
