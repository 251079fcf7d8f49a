"""Why a step ran, was skipped or led where it did, in the reader's language."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from workflows.definitions.shapes import END
from workflows.definitions.steps import ConditionalStep, Step
from workflows.definitions.workflow import Workflow
from workflows.translator import for_reader


def explain(
    reasons: list[dict[str, Any]], workflow: Workflow | None, scope: Sequence[str], of: Step | None
) -> list[str]:
    def label(name: str) -> str:
        step = workflow.find(scope, name) if workflow else None
        return str(step.label) if step else _("End") if name == END else name

    sentences = []
    for reason in reasons:
        match reason:
            case {"kind": "condition"} if isinstance(of, ConditionalStep) and of.explanation:
                sentences.append(str(of.explanation))
            case {"kind": "condition", "holds": True}:
                sentences.append(_("Ran, because its condition held.") + _grounds(reason))
            case {"kind": "condition"}:
                sentences.append(_("Skipped, because its condition did not hold.") + _grounds(reason))
            case {"kind": "route", "to": target}:
                sentences.append(_("Its route chose “%(step)s”.") % {"step": label(target)} + _grounds(reason))
            case {"kind": "exhausted", "step": step, "visits": visits, "to": target}:
                message = _("“%(step)s” had reached its limit of %(count)d visits, so the run went to “%(other)s”.")
                sentences.append(message % {"step": label(step), "count": visits, "other": label(target)})
            case {"kind": "guidance", "version": version}:
                sentences.append(_("Claude was given version %(version)d of the guidance.") % {"version": version})
            case {"kind": "note", "text": text}:
                sentences.append(for_reader(text))
    return sentences


def _grounds(reason: dict[str, Any]) -> str:
    read = ", ".join(f"{key} = {value}" for key, value in reason["read"].items())
    grounds = ": ".join(filter(None, [reason["by"].rstrip("."), read]))
    return f" ({grounds})" if grounds else ""
