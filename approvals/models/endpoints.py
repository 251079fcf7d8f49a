import base64
from contextlib import suppress
from urllib.parse import urlsplit

from django.db import models
from django.utils.translation import gettext_lazy as _

from approvals import signing
from approvals.statuses import Risk
from workflows.support import clock
from workflows.support.ids import PublicIdField
from workflows.support.refusals import Invalid


def require_web_address(url: str) -> None:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.split() == [url]:
            return
    raise Invalid(_("Give the whole address, starting with https:// or http://."))


def host_of(url: str) -> str:
    """All that pages show of an address, since its path is often the credential."""
    return urlsplit(url).netloc.rpartition("@")[2]


class Endpoint(models.Model):
    """An address that an admin registered. It is added and removed, never edited."""

    class Use(models.TextChoices):
        ACTIONS = "actions", _("Webhook actions")
        SLACK = "slack", _("Notices, in Slack's format")
        NOTICES = "notices", _("Notices, as signed JSON")

    public_id = PublicIdField()
    name = models.CharField(max_length=100, unique=True)
    url = models.CharField(max_length=2000)
    use = models.CharField(max_length=16, choices=Use, default=Use.ACTIONS)
    risk = models.CharField(max_length=8, choices=Risk, default=Risk.MEDIUM)
    # The admin's word that it acts once on each `webhook-id`.
    deduplicates = models.BooleanField(default=False)

    @property
    def host(self) -> str:
        return host_of(self.url)

    @property
    def secret(self) -> str:
        """Derived, so that the database holds nothing with which to forge a call."""
        return "whsec_" + base64.b64encode(bytes.fromhex(signing.sign("endpoint", self.public_id))).decode()


class ChatNotice(models.Model):
    """A message still to be posted. The row goes once it has been, or has been given up."""

    public_id = PublicIdField()
    endpoint = models.ForeignKey(Endpoint, models.CASCADE, related_name="+")
    # What it asks people to decide on. It is not posted once that is closed.
    action = models.ForeignKey("approvals.Action", models.CASCADE, null=True, related_name="+", db_index=False)
    body = models.JSONField()
    tries = models.IntegerField(default=0)
    due_at = models.DateTimeField(default=clock.now, db_index=True)
