"""Questions that a run asks of people: the kind of wait, and answering one."""

from decimal import InvalidOperation
from typing import Any

import pydantic
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from workflows.definitions import registry
from workflows.definitions.pauses import QuestionStep
from workflows.definitions.values import encode
from workflows.engine import access, retries, wait_kinds, waits
from workflows.engine.masks import Mask
from workflows.models import Wait
from workflows.runtime import outages
from workflows.support import clock
from workflows.support.coroutines import call
from workflows.support.errors import PermanentError
from workflows.support.people import User
from workflows.support.redaction import for_database, storable, without_keys
from workflows.support.refusals import Conflict, Invalid, NotAllowed
from workflows.support.validation import explain_all
from workflows.translator import for_reader

MAX_ANSWER = 10_000


class Question(wait_kinds.WaitKind):
    name = "question"
    template = "workflows/question.html"

    def open(self, wait: Wait) -> None:
        wait.group = wait.data.get("group", "")
        wait.assignee_id = None if wait.group else wait.run.requester_id
        wait.save(update_fields=["group", "assignee"])

    def describe(self, wait: Wait) -> str:
        return _("Waiting for an answer from %(person)s.") % {"person": wait.group or wait.assignee}

    def context(self, wait: Wait, user: User) -> dict[str, Any]:
        is_theirs = may_answer(user, wait)
        return {
            "may_answer": wait.status == Wait.Status.OPEN and is_theirs,
            "hidden": not is_theirs and not access.sees_values(user, wait.run),
        }


def asked_of_their_group(user: User) -> QuerySet[Wait] | None:
    groups = list(user.groups.values_list("name", flat=True))
    return Wait.objects.filter(kind="question", group__in=groups) if groups else None


def shown(wait: Wait) -> str:
    return for_reader(Mask(wait.run).text(wait.data["question"]))


def waiting_for(user: User) -> QuerySet[Wait]:
    asked = Wait.objects.filter(kind="question", status=Wait.Status.OPEN).select_related("run", "assignee")
    theirs = Q(assignee=user) | Q(group__in=user.groups.values("name"))
    if user.is_admin:
        theirs |= Q(attempt__kind="undo")
    return asked.none() if user.is_auditor else asked.filter(theirs).order_by("id")


def may_answer(user: User, wait: Wait) -> bool:
    if user.is_auditor:
        return False
    if user.is_admin and wait.data.get("admins"):
        return True
    return user.groups.filter(name=wait.group).exists() if wait.group else wait.assignee_id == user.pk


def answer(wait: Wait, user: User, text: str) -> None:
    if not may_answer(user, wait):
        raise NotAllowed(_("This question is for %(person)s.") % {"person": wait.group or wait.assignee})
    if wait.status == Wait.Status.OPEN and not (wait.due_at and wait.due_at <= clock.now()):
        text, choices = for_database(text).replace("\r\n", "\n").strip(), [one.strip() for one in wait.data["choices"]]
        choice = choices.index(text) if text in choices else None
        if choices and choice is None and not wait.data.get("allow_other"):
            raise Invalid(_("Choose one of: %(choices)s.") % {"choices": ", ".join(choices)})
        if waits.resolve(wait, {"text": text, "value": _value(wait, text), "choice": choice, "by": str(user)}):
            return
    wait.refresh_from_db()
    if wait.resolution:
        raise Conflict(_("%(by)s has already answered: %(text)s") % wait.resolution)
    raise Conflict(_("This question is closed: its deadline passed or its run ended."))


def _value(wait: Wait, text: str) -> Any:
    if not text or len(text) > MAX_ANSWER:
        raise Invalid(_("Give an answer of at most %(limit)d characters.") % {"limit": MAX_ANSWER})
    workflow = registry.find(wait.run.workflow)
    if workflow is None and wait.attempt.kind == QuestionStep.kind:
        message = _("The answer can't be checked, because this server does not have the workflow “%(name)s”.")
        raise Conflict(f"{message % {'name': wait.run.workflow}} {registry.advice()}")
    step = workflow.find(wait.attempt.branch.scope, wait.attempt.step) if workflow else None
    if not isinstance(step, QuestionStep) or step.validate is None or wait.attempt.kind != step.kind:
        return text
    try:
        value = call(step.validate, text)
        encode(step.key, value)
    except Exception as error:
        if outages.is_outage(error):
            raise
        raise Invalid(_complaint(error)) from None
    # Django's validators, and many like them, only check.
    return text if value is None else value


def _complaint(error: Exception) -> str:
    """For the person answering. Those of `int`, `float` and `Decimal` are not written for people."""
    if isinstance(error, ValidationError):
        return " ".join(error.messages)
    if isinstance(error, pydantic.ValidationError):
        return explain_all(error)
    if str(error).startswith("invalid literal for int()"):
        return _("That is not a whole number.")
    if isinstance(error, InvalidOperation) or str(error).startswith("could not convert string to float"):
        return _("That is not a number.")
    if isinstance(error, ValueError | PermanentError | Invalid):
        return storable(str(error))
    return _("That answer could not be checked. %(cause)s") % {"cause": retries.describe(error, without_keys)}
