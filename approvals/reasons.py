"""Reasons that the system gives. They are stored once, in English, and each reader sees them in their own language."""

from typing import Any

from django.utils.translation import gettext

from workflows import translator
from workflows.support.redaction import storable
from workflows.support.refusals import Refused

LONGEST_VALUE = 2000


class Reason(str):
    """The English sentence, which remembers how it was made. Mark the template with `gettext_noop`."""

    recipe: dict[str, Any]

    def __new__(cls, template: str, **values: Any) -> "Reason":
        texts = {name: storable(str(value))[:LONGEST_VALUE] for name, value in values.items()}
        reason = super().__new__(cls, template % texts)
        reason.recipe = {"template": template, "values": texts}
        return reason


def to_stored(reason: str) -> dict[str, Any]:
    return reason.recipe if isinstance(reason, Reason) else {"text": storable(reason)}


def for_reader(stored: dict[str, Any]) -> str:
    if "template" in stored:
        values = {
            name: translator.for_reader(text) if name == "why" else text for name, text in stored["values"].items()
        }
        return str(gettext(stored["template"]) % values)
    return str(stored.get("text", ""))


def translated(reason: str) -> str:
    return for_reader(to_stored(reason))


def refuse(kind: type[Refused], reason: str) -> Refused:
    """A refusal in the reader's language, which keeps the English reason for the audit trail."""
    refusal = kind(translated(reason))
    vars(refusal)["reason"] = reason
    return refusal


def reason_of(refusal: Refused) -> str:
    return vars(refusal).get("reason") or str(refusal)
