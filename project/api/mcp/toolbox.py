"""The tools that a token is offered, and the shape of their replies."""

import json
from typing import Any

from django.http import Http404
from django.utils.translation import gettext as _
from ninja.responses import NinjaJSONEncoder
from pydantic import ValidationError

from approvals.tools.client import Answer
from project.api.mcp import own_tools, relayed_tools
from workflows.support.errors import PermanentError, TemporaryError
from workflows.support.refusals import Refused
from workflows.support.validation import explain_all
from workflows.web.request import Request


def listing(request: Request) -> list[dict[str, Any]]:
    own = [tool.definition for tool in own_tools.TOOLS.values() if set(tool.scopes) & set(request.auth.scopes)]
    return [*own, *relayed_tools.listing(request)]


def call(request: Request, name: str, arguments: dict[str, Any]) -> dict[str, Any] | None:
    """None if there is no such tool. A refusal is a result, so that the model reads it."""
    try:
        if own := own_tools.TOOLS.get(name):
            answer = _structured(own.function(request, own.arguments.model_validate(arguments)))
        elif not (relayed := relayed_tools.find(name)):
            return None
        elif isinstance(found := relayed_tools.call(request, relayed, arguments), Answer):
            answer = found
        else:
            answer = _structured(found, is_error=not found["is_open"] and found["status"] != "completed")
    except ValidationError as error:
        answer = Answer.saying(explain_all(error), is_error=True)
    except Http404:
        answer = Answer.saying(_("There is nothing with that id."), is_error=True)
    except (Refused, PermanentError, TemporaryError) as refusal:
        answer = Answer.saying(str(refusal), is_error=True)
    return {**answer.result, "isError": answer.is_error}


def _structured(value: dict[str, Any], is_error: bool = False) -> Answer:
    text = json.dumps(value, ensure_ascii=False, cls=NinjaJSONEncoder)
    return Answer({**Answer.saying(text, is_error).result, "structuredContent": json.loads(text)}, is_error)
