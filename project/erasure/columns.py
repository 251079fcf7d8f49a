"""What an erasure does about every column that can hold text. A test fails for one that is in none of these lists."""

from dataclasses import dataclass
from typing import Any

from django.apps import apps


@dataclass(frozen=True)
class Table:
    label: str
    # What its rows are listed under.
    kind: str
    names: str
    # The column that leads to the run, action or source that a row is part of.
    owner: str = "pk"

    @property
    def model(self) -> Any:
        return apps.get_model(self.label)

    @property
    def columns(self) -> list[str]:
        return self.names.split()


# The text is taken out of these.
ERASED = [
    Table("workflows.Run", "runs", "error input_json result_json reference idempotency_key"),
    Table("workflows.Branch", "runs", "item_json label rows_json error", "run"),
    Table("workflows.Attempt", "runs", "output_json warnings_json evidence_json reasons_json error", "run"),
    Table("workflows.Call", "runs", "prompt reply", "attempt__run"),
    Table("workflows.Wait", "runs", "data_json resolution_json", "run"),
    Table("approvals.Action", "actions", "label reference idempotency_key why title recipients"),
    Table("approvals.Version", "actions", "payload_json destination_json grounds_json", "action"),
    Table("approvals.Delivery", "actions", "idempotency_key result_json recipients error", "action"),
    Table("approvals.Decision", "reasons", "reason rule_name", "action"),
    Table("approvals.AuditEntry", "audit", "subject reason rule detail_json"),
    Table("approvals.Batch", "other", "reference"),
    Table("approvals.ChatNotice", "notices", "body"),
    Table("approvals.Reading", "other", "evidence_json"),
    Table("notices.Notice", "notices", "subject body about detail"),
    Table("notices.SavedMail", "mail", "message_id sender to cc subject body attachments problem"),
    Table("triggers.Arrival", "mail", "detail input_json sender sender_name subject message_id thread"),
    Table("triggers.Trigger", "automations", "input_json error"),
    Table("schedules.Schedule", "automations", "title input_json"),
    Table("schedules.Tick", "other", "detail"),
    Table("watch.Pin", "automations", "title sql"),
    Table("workflows.Guidance", "guidance", "text by"),
    Table("todos.Todo", "todos", "title notes idempotency_key"),
    Table("sources.Source", "other", "fetch_error"),
    Table("sources.Import", "other", "filename link sql sheet key corrections_json"),
    Table("sessions.Session", "other", "session_data"),
]

# A version of a source goes whole once it has been replaced. Until then its owner is named.
OF_SOURCES = [
    Table("sources.Version", "versions", "link sql sheet corrections_json notes_json"),
    Table("sources.Original", "versions", "filename key", "version"),
    Table(
        "sources.Table",
        "versions",
        "name folded_name sheet columns_json notes_json excerpt left_out_json",
        "version",
    ),
    Table("sources.Passage", "versions", "heading text", "version"),
]

# Someone chose these, and things depend on them. They are named, for a person to change.
NAMED = [
    Table("accounts.User", "accounts", "username first_name last_name email unconfirmed_email city"),
    Table("accounts.Identity", "accounts", "subject", "user"),
    Table("accounts.SignInRules", "settings", "roles groups"),
    Table("accounts.Token", "settings", "name"),
    Table("auth.Group", "settings", "name"),
    Table("approvals.Switches", "settings", "own_domains senders model"),
    Table("approvals.Policy", "settings", "kind workflow allowed_domains"),
    Table("approvals.Rule", "settings", "name conditions"),
    Table("approvals.Endpoint", "settings", "name url"),
    Table("approvals.ToolServer", "settings", "name place"),
    Table("approvals.Tool", "settings", "name definition_json"),
    Table("triggers.Trigger", "settings", "name place verified_by"),
    Table("sources.Source", "settings", "name folded_name private_columns"),
    Table("sources.AllowedHost", "settings", "host"),
    Table("workflows.Definition", "settings", "shape"),
]

# Read as files, by `files` and `sources`.
BYTES = {"workflows.FilePart": "data", "sources.Chunk": "data"}

# Beside these, a public id and a column with fixed choices are never searched.
EXEMPT = {
    "Who did something is a username, which stays as long as its account, and that account is named": {
        "approvals.AuditEntry": "actor",
    },
    "Hashes, signatures and random ids": {
        "accounts.KeyFingerprint": "digest",
        "accounts.SignInAttempt": "name",
        "accounts.Token": "digest",
        "accounts.User": "password session_salt link_salt",
        "approvals.AuditEntry": "payload_hash previous signature erasure_seal",
        "approvals.AuditHead": "last signature",
        "approvals.Batch": "told",
        "approvals.Decision": "rule_id signature",
        "approvals.Reading": "token",
        "approvals.Strike": "rule_id action_id",
        "approvals.Switches": "stranded",
        "approvals.Version": "payload_hash seal",
        "notices.Notice": "key",
        "sessions.Session": "session_key",
        "sources.Blob": "sha256",
        "submissions.Submission": "key",
        "triggers.Arrival": "link",
        "triggers.Mark": "value",
        "watch.Alert": "key about",
        "workflows.Definition": "digest",
        "workflows.Guidance": "action",
        "workflows.StoredFile": "digest",
    },
    "Encrypted credentials": {
        "accounts.Factor": "secret",
        "approvals.ToolServer": "reach",
        "sources.Import": "encrypted_password",
        "sources.Version": "encrypted_password",
        "triggers.Trigger": "secret",
    },
    "Deleted within a day, and a reply can be decrypted only with the form that it answered": {
        "accounts.SignInAttempt": "address",
        "submissions.Submission": "reply",
        "workflows.Process": "name duty workflows",
    },
    "Names from the code, or from a definition or a group, which are named": {
        "accounts.Identity": "issuer",
        "accounts.Token": "scopes",
        "accounts.User": "time_zone",
        "approvals.Action": "kind workflow step",
        "approvals.AuditEntry": "event status",
        "approvals.Batch": "workflow occasion",
        "approvals.Decision": "signed_in",
        "approvals.Trouble": "destination",
        "auth.Permission": "name codename",
        "contenttypes.ContentType": "app_label model",
        "schedules.Schedule": "workflow cron time_zone managed_at",
        "sources.Table": "range",
        "triggers.Trigger": "workflow",
        "workflows.Attempt": "step kind went_to undo_when",
        "workflows.Branch": "lineage scope step",
        "workflows.Call": "model",
        "workflows.Guidance": "workflow step",
        "workflows.Run": "workflow ending",
        "workflows.Wait": "kind group",
    },
}


def erased_columns(row: Any) -> list[str]:
    return next(table.columns for table in ERASED if table.label == row._meta.label)
