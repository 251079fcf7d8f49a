"""Checking a payload, and sealing it into a version. A first draft and an edit pass through the same checks."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _
from pydantic import ValidationError

from approvals import signing
from approvals.kinds import addresses, registry
from approvals.kinds.base import Kind
from approvals.models import Action, Version
from approvals.models.shared_evidence import stowed
from approvals.statuses import Risk
from workflows.support import prepared
from workflows.support.coroutines import call
from workflows.support.errors import PermanentError
from workflows.support.people import User
from workflows.support.redaction import storable
from workflows.support.refusals import Invalid, Refused
from workflows.support.validation import explain_all

LARGEST_BYTES = 1_000_000
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


@dataclass(frozen=True)
class Draft:
    kind: str
    payload: dict[str, Any]
    destination: dict[str, Any] = field(default_factory=dict)
    title: str = ""
    recipients: list[str] = field(default_factory=list)
    risk: str = Risk.HIGH


def check(kind_name: str, payload: Any, requester: User) -> Draft:
    """Raises `Invalid`. The kind's own code runs here, so no transaction should be open."""
    kind = registry.get(kind_name)
    require_storable(without_contents(payload))
    try:
        model = kind.model_validate_json(json.dumps(payload))
        model._destination = json.loads(json.dumps(call(model.resolve, requester)))
    except ValidationError as error:
        raise Invalid(storable(explain_all(error))) from None
    except (ValueError, PermanentError) as error:
        raise Invalid(storable(str(error))) from None
    if (risk := call(model.risk)) not in Risk.values:
        raise Invalid(f"{kind.__name__}.risk() returned {risk!r}. It must be one of: {', '.join(Risk.values)}.")
    draft = Draft(kind_name, dump(model), model.destination, str(call(model.preview)), _recipients(model), str(risk))
    require_storable(draft.payload)
    model_from(draft)
    return draft


def dump(model: Kind) -> dict[str, Any]:
    return model.model_dump(mode="json", round_trip=True, warnings=False)


def require_storable(value: Any) -> None:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError):
        raise Invalid(_("That holds a number that is not finite, or is nested too deeply.")) from None
    if len(text.encode(errors="replace")) > LARGEST_BYTES:
        raise Invalid(_("That is larger than the limit of 1 MB."))
    if UNSTORABLE.search(text) or "\\u0000" in text.replace("\\\\", ""):
        raise Invalid(_("That holds a NUL or a broken character, which cannot be sent."))


def without_contents(payload: Any) -> Any:
    """A file that is given whole has a limit of its own, and is not stored in the payload."""

    def bare(value: Any) -> Any:
        return value["name"] if isinstance(value, dict) and value.keys() == {"name", "content"} else value

    if not isinstance(payload, dict):
        return payload
    return {name: list(map(bare, value)) if isinstance(value, list) else bare(value) for name, value in payload.items()}


def add_version(action: Action, draft: Draft, grounds: dict[str, Any], cause: str, author: User | None) -> Version:
    """Make the draft the action's current version, under the action's present number. The caller saves the action."""
    payload_json = signing.to_text(draft.payload)
    version = Version(
        action=action,
        number=action.version,
        cause=cause,
        author=author,
        payload_json=payload_json,
        destination_json=signing.to_text(draft.destination),
        grounds_json=signing.to_text(stowed(grounds) if action.batch_id else grounds),
        payload_hash=signing.digest(payload_json),
        risk=draft.risk,
        widens=bool(author and author.pk in grounds.get("also_asked_by", [])),
    )
    version.seal = version.expected_seal()
    prepared.insert(version)
    action.current = version
    action.title = " ".join(storable(draft.title).split())[:300]
    action.recipients = storable(", ".join(draft.recipients))
    vars(action).update(marks(draft))
    return version


def marks(draft: Draft) -> dict[str, Any]:
    """The columns by which lists mark and filter an action."""
    return {"risk": draft.risk, "goes_outside": bool(addresses.outside(draft.recipients))}


def widens(before: Draft, after: Draft) -> bool:
    """Whether an edit asks for something new, and does not only reword what was asked for."""
    added = {one.casefold() for one in after.recipients} - {one.casefold() for one in before.recipients}
    is_riskier = Risk.values.index(after.risk) > Risk.values.index(before.risk)
    return bool(added) or after.destination != before.destination or is_riskier


def model_from(draft: Draft) -> Kind:
    """The payload as its kind. Raises `Invalid` if the kind is gone, or would read it as some other payload."""
    try:
        model = registry.get(draft.kind).model_validate_json(json.dumps(draft.payload))
    except ValidationError as error:
        raise Invalid(storable(explain_all(error))) from None
    read = dump(model)
    if any(not _same(read.get(name), value, model, name) for name, value in draft.payload.items()):
        raise Invalid(_("This kind's validators change the payload each time they read it, so it cannot be signed."))
    model._destination = draft.destination
    return model


def model_of(version: Version) -> Kind:
    return model_from(Draft(version.action.kind, version.payload, version.destination))


def why_unfinished(draft: Draft) -> str:
    try:
        return model_from(draft)._unfinished()
    except Invalid:
        return ""


def draft_of(version: Version, *, with_risk: bool = True) -> Draft:
    """The stored version again, for a policy to judge. One that can't be read has no recipients, and is never sent.

    Its risk is worked out afresh, since that depends on more than the payload: on who is outside, for one.
    """
    action = version.action
    try:
        model = model_of(version)
        recipients, risk = _recipients(model), str(call(model.risk)) if with_risk else Risk.HIGH
    except (Refused, LookupError):
        recipients, risk = [], version.risk
    return Draft(action.kind, version.payload, version.destination, action.title, recipients, risk)


def _recipients(model: Kind) -> list[str]:
    return [str(recipient) for recipient in call(model.recipients)]


def _same(read: Any, stored: Any, model: Kind, name: str) -> bool:
    if isinstance(getattr(model, name, None), set | frozenset):
        return sorted(read, key=repr) == sorted(stored, key=repr)
    return bool(read == stored)
