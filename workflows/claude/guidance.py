"""What people have approved for a step's prompts."""

from django.conf import settings

from workflows.definitions.state import State, sheet_of
from workflows.support import past

HEADING = "The team has approved these guidelines. Follow those that apply:"


def guided(state: State, system: str) -> str:
    """The system prompt with its guidance, whose version is noted for the timeline."""
    sheet, then, texts = sheet_of(state), past.current(), []
    for step, (version, text) in sheet.place.guidance().items():
        if then and then.step == step and then.guidance is not None:
            texts.append(then.guidance)
        elif text:
            texts.append(text)
            if (note := {"kind": "guidance", "version": version}) not in sheet.reasons:
                sheet.reasons.append(note)
    return "\n\n".join(filter(None, [system, HEADING, *texts])) if any(texts) else system


def model_for(asked: str | None) -> str:
    then = past.current()
    return (then and then.model) or asked or str(settings.COUNTERSIGN_MODEL)
