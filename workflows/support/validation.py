"""What pydantic found wrong, as sentences in the reader's language."""

import re
from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _
from pydantic import ValidationError

# What follows the type in such errors as int_parsing, list_type and date_from_datetime_inexact.
WRONG_TYPE = re.compile(r"_(type|parsing|from_|attributes_).*")


def explain(problem: Mapping[str, Any]) -> str:
    kind, limits = problem["type"], problem.get("ctx", {})
    if kind == "value_error" and "error" in limits:
        return str(limits["error"])
    sentences = {
        "missing": _("This is required."),
        "extra_forbidden": _("There is no such field."),
        "literal_error": _("This must be one of: %(expected)s."),
        "enum": _("This must be one of: %(expected)s."),
        "string_too_short": _("This must be at least %(min_length)s characters long."),
        "string_too_long": _("This must be at most %(max_length)s characters long."),
        "too_short": _("This must have at least %(min_length)s items."),
        "too_long": _("This must have at most %(max_length)s items."),
        "greater_than": _("This must be more than %(gt)s."),
        "greater_than_equal": _("This must be at least %(ge)s."),
        "less_than": _("This must be less than %(lt)s."),
        "less_than_equal": _("This must be at most %(le)s."),
        "string_type": _("This must be text."),
        "int": _("This must be a whole number."),
        "float": _("This must be a number."),
        "decimal": _("This must be a number."),
        "bool": _("This must be true or false."),
        "list": _("This must be a list."),
        "dict": _("This must be an object."),
        "model": _("This must be an object."),
        "date": _("This must be a date, such as 2027-01-31."),
        "datetime": _("This must be a time, such as 2027-01-31T09:00:00+08:00."),
    }
    if sentence := sentences.get(kind) or sentences.get(WRONG_TYPE.sub("", kind)):
        return sentence % limits
    return _("This value is not valid: %(why)s.") % {"why": problem["msg"].rstrip(".")}


def explain_all(error: ValidationError) -> str:
    """The first few problems, each after the name of its field."""
    found = ((".".join(map(str, problem["loc"]))[:100], explain(problem)) for problem in error.errors()[:5])
    return " ".join(f"{field}: {sentence}" if field else sentence for field, sentence in found)
