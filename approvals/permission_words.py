"""Nothing is sent for a permission, so it has its own words for the reasons that speak of sending."""

from django.utils.translation import gettext_noop

from approvals.reasons import Reason

INSTEAD = {
    "Nobody approved it before its deadline. Nothing was sent.": gettext_noop(
        "Nobody approved it before its deadline, so the agent was not allowed to do it."
    ),
    "The approval lapsed before it could be sent. Nothing was sent.": gettext_noop(
        "The approval lapsed before the agent used it."
    ),
    "Withdrawn by %(who)s. Nothing was sent.": gettext_noop("Withdrawn by %(who)s. It was never used."),
    "This was already approved, and is being sent.": gettext_noop(
        "This was already approved, and the agent is using it."
    ),
    "This has expired. Nothing was sent.": gettext_noop("This has expired. It was never used."),
    "This may already have been sent. Settle its outcome instead.": gettext_noop(
        "The agent may already have done this. Settle its outcome instead."
    ),
}


def reworded(reason: str) -> str:
    if isinstance(reason, Reason) and (template := INSTEAD.get(reason.recipe["template"])):
        return Reason(template, **reason.recipe["values"])
    return reason
