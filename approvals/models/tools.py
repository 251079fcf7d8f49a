"""The MCP servers that an admin registered, and their tools."""

import json
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils.functional import cached_property

from approvals import signing
from approvals.statuses import Risk
from workflows.support import clock
from workflows.support.ids import PublicIdField

# Between a server's name and its tool's, in the name that an agent calls.
JOINER = "__"


class ToolServer(models.Model):
    """It is added and removed, never edited."""

    public_id = PublicIdField()
    name = models.CharField(max_length=30, unique=True)
    # All that pages show of where it is: a host, or a program's name.
    place = models.CharField(max_length=300)
    # Encrypted: see `approvals.tools.client.Reach`.
    reach = models.TextField()
    checked_at = models.DateTimeField(default=clock.now)

    def get_absolute_url(self) -> str:
        return reverse("tool_server", args=[self.public_id])


class Tool(models.Model):
    server = models.ForeignKey(ToolServer, models.CASCADE, related_name="tools", db_index=False)
    name = models.CharField(max_length=200)
    # As the server last gave it. A JSON column would reorder the arguments.
    definition_json = models.TextField()
    # The admin's marks, which hold for that definition alone.
    reads = models.BooleanField(default=False)
    risk = models.CharField(max_length=8, choices=Risk, default=Risk.HIGH)
    # When it lost its marks, until an admin has looked again.
    changed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["server", "name"]
        constraints = [models.UniqueConstraint(fields=["server", "name"], name="one_tool_per_server_and_name")]

    @cached_property
    def definition(self) -> dict[str, Any]:
        return dict(json.loads(self.definition_json))

    @property
    def full_name(self) -> str:
        return f"{self.server.name}{JOINER}{self.name}"

    @property
    def digest(self) -> str:
        return signing.digest(json.dumps(self.definition, sort_keys=True))[:16]

    @property
    def says_it_reads(self) -> bool:
        return self.definition.get("annotations", {}).get("readOnlyHint") is True


class Reading(models.Model):
    """What a reading tool told an outside agent. It is kept a short while, as evidence for what that agent proposes."""

    token = models.CharField(max_length=32, db_index=True)
    evidence_json = models.TextField()
    created_at = models.DateTimeField(default=clock.now)
