import json
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import Field, JsonValue

from approvals import signing
from approvals.kinds import http
from approvals.kinds.base import Kind, Sending
from approvals.models import Endpoint
from workflows.support import clock
from workflows.support.errors import PermanentError
from workflows.support.people import User
from workflows.support.refusals import Invalid


class Webhook(Kind, name="webhook", label=gettext_lazy("Webhook"), locked=["endpoint"]):
    """Posts `body` as JSON to the registered endpoint of that name."""

    endpoint: str = Field(max_length=2000, description="The name under which an admin registered it.")
    body: dict[str, JsonValue]

    def resolve(self, requester: User) -> dict[str, Any]:
        endpoint = self._registered()
        if not endpoint:
            raise Invalid(
                _("No endpoint is registered as “%(name)s”. An admin can add one on the policy page.")
                % {"name": self.endpoint[:100]}
            )
        return _identity(endpoint)

    def preview(self) -> str:
        return _("Call %(endpoint)s") % {"endpoint": self.endpoint}

    def recipients(self) -> list[str]:
        return [self.endpoint]

    def risk(self) -> str:
        return endpoint.risk if (endpoint := self._registered()) else "high"

    def consequence(self) -> str:
        return _("Approve and call %(endpoint)s") % {"endpoint": self.endpoint}

    def execute(self, sending: Sending) -> dict[str, Any]:
        endpoint = self._registered()
        if not endpoint or _identity(endpoint) != self.destination:
            raise PermanentError(_("The endpoint was removed or replaced after this was proposed."))
        return {"status": post_signed(endpoint, sending.idempotency_key, self.body)}

    def is_safe_to_repeat(self) -> bool:
        endpoint = self._registered()
        return bool(endpoint and endpoint.deduplicates and _identity(endpoint) == self.destination)

    def _registered(self) -> Endpoint | None:
        return Endpoint.objects.filter(name=self.endpoint, use=Endpoint.Use.ACTIONS).first()


def post_signed(endpoint: Endpoint, message_id: str, body: Any) -> int:
    """Signed as Standard Webhooks: the same id on every try, with a fresh timestamp."""
    from standardwebhooks import Webhook as Signer

    text, now = json.dumps(body), clock.now()
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signer(endpoint.secret).sign(message_id, now, text),
    }
    response = http.request("POST", endpoint.url, content=text, headers=headers, read_reply=False)
    http.expect_success(response)
    return response.status_code


def _identity(endpoint: Endpoint) -> dict[str, str]:
    return {"host": endpoint.host, "fingerprint": signing.sign("address", endpoint.public_id, endpoint.url)[:16]}
