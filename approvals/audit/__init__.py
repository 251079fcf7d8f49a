"""The audit trail: a chain of entries, each signed together with the one before it."""

from approvals.audit.chain import record

__all__ = ["record"]
