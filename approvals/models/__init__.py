from approvals.models.actions import Action, locked
from approvals.models.audit import AuditEntry, AuditHead
from approvals.models.batches import Batch
from approvals.models.endpoints import ChatNotice, Endpoint
from approvals.models.policies import OUTSIDE, Policy, Rule, Strike, Switches
from approvals.models.records import Decision, Delivery, Version
from approvals.models.tools import Reading, Tool, ToolServer
from approvals.models.troubles import Trouble

__all__ = [
    "OUTSIDE",
    "Action",
    "AuditEntry",
    "AuditHead",
    "Batch",
    "ChatNotice",
    "Decision",
    "Delivery",
    "Endpoint",
    "Policy",
    "Reading",
    "Rule",
    "Strike",
    "Switches",
    "Tool",
    "ToolServer",
    "Trouble",
    "Version",
    "locked",
]
