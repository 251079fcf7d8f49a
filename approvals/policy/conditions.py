"""A rule's conditions: tests on a payload's fields and recipients."""

import operator
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.kinds import addresses
from approvals.kinds.base import Kind
from approvals.proposals.drafts import Draft
from workflows.support.refusals import Invalid

RECIPIENTS = "recipients"
TESTS = {
    "at_most": gettext_lazy("is at most"),
    "below": gettext_lazy("is below"),
    "at_least": gettext_lazy("is at least"),
    "above": gettext_lazy("is above"),
    "is": gettext_lazy("is"),
    "one_of": gettext_lazy("is one of"),
    "not_one_of": gettext_lazy("is not one of"),
    "contains": gettext_lazy("contains"),
    "in_domains": gettext_lazy("is within the domains"),
    "beyond_domains": gettext_lazy("goes beyond the domains"),
}
_COMPARISONS: dict[str, Callable[[Decimal, Decimal], bool]] = {
    "at_most": operator.le, "below": operator.lt, "at_least": operator.ge, "above": operator.gt,
}  # fmt: skip
_NEGATIONS = {"not_one_of": "one_of", "beyond_domains": "in_domains"}


def fields_of(kind: type[Kind]) -> list[str]:
    return [RECIPIENTS, *kind.model_fields]


def check(condition: dict[str, str], kind: type[Kind]) -> None:
    test, value = condition["test"], condition["value"]
    if test not in TESTS or not condition["field"] or not addresses.split(value):
        raise Invalid(_("A condition needs a field, a test and a value."))
    if condition["field"].partition(".")[0] not in fields_of(kind):
        names = {"name": condition["field"], "known": ", ".join(fields_of(kind))}
        raise Invalid(_("This kind has no field “%(name)s”. Its fields are: %(known)s.") % names)
    if test in _COMPARISONS and _number(value) is None:
        raise Invalid(_("“%(value)s” is not a number. Write it like 5000 or 12.5.") % {"value": value})
    if test in ("in_domains", "beyond_domains"):
        addresses.read_domains(value)


def describe(condition: dict[str, str]) -> str:
    return f"{condition['field']} {TESTS[condition['test']]} {condition['value']}"


def all_hold(conditions: list[dict[str, str]], draft: Draft, *, if_unsure: bool) -> bool:
    """`if_unsure` stands in for a field that is missing or can't be compared, so that doubt takes the stricter way."""
    answers = (
        _holds(condition["test"], _read(draft, condition["field"]), condition["value"]) for condition in conditions
    )
    return all(if_unsure if answer is None else answer for answer in answers)


def _read(draft: Draft, path: str) -> Any:
    if path == RECIPIENTS:
        return draft.recipients or None
    value: Any = draft.payload
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _holds(test: str, found: Any, value: str) -> bool | None:
    """None is doubt, as when a list's items disagree. Compared with a number, a list is its length."""
    if found is None or isinstance(found, dict):
        return None
    if found == [] and test not in _COMPARISONS:
        return test in ("in_domains", "not_one_of")
    if test in _NEGATIONS:
        answer = _holds(_NEGATIONS[test], found, value)
        return None if answer is None else not answer
    if test in _COMPARISONS:
        number, limit = _number(len(found) if isinstance(found, list) else found), _number(value)
        return None if number is None or limit is None else _COMPARISONS[test](number, limit)
    if isinstance(found, list):
        answers = {_holds(test, item, value) for item in found}
        return answers.pop() if len(answers) == 1 else None
    if test == "in_domains":
        return "@" in str(found) and addresses.domain_of(str(found)) in addresses.read_domains(value)
    if test == "contains":
        return value.casefold() in str(found).casefold()
    return any(_equal(found, choice) for choice in (addresses.split(value) if test == "one_of" else [value]))


def _equal(found: Any, value: str) -> bool:
    number = _number(found)
    return str(found).casefold() == value.casefold() or (number is not None and number == _number(value))


def _number(value: Any) -> Decimal | None:
    whole, point, fraction = str(value).strip().partition(".")
    first, *groups = whole.split(",")
    # "5,000" is five thousand, but "5,5" could be anything.
    if any(len(group) != 3 for group in groups):
        return None
    try:
        number = Decimal("".join([first, *groups, point, fraction]))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None
