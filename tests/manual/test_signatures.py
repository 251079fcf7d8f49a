"""The reference gives every public name, with the parameters and defaults that it really has."""

import dataclasses
import inspect
import re
from datetime import timedelta

import pytest
from pydantic import BaseModel

import approvals
import approvals.testing
import workflows
import workflows.testing
from approvals import Kind, Sending
from tests.support.stack import ROOT
from workflows import State

MODULES = [workflows, approvals, workflows.testing, approvals.testing]
# Authors are handed these and never call them, so the manual gives their members, under these names.
HANDED = {State: "state", Kind: "kind", Sending: "sending", workflows.testing.Trial: "trial"}
HANDED |= {approvals.testing.Trial: "trial"}
# Only the engine and the shipped kinds use these.
INTERNAL = {"state.check_budget", "sending.pass_point_of_no_return"}
INTERNAL |= {"kind.call_seconds", "kind.can_compensate", "kind.card_template", "kind.kind_label", "kind.kind_name"}
INTERNAL |= {"kind.locked_fields", "kind.marks_point_of_no_return", "kind.result_template"}


class AsTyped:
    def __init__(self, default):
        self.default = default

    def __repr__(self):
        if isinstance(self.default, timedelta):
            return repr(self.default).removeprefix("datetime.")
        return repr(self.default).replace("'", '"').replace("<factory>", "...")


def signature(name, thing):
    """As the manual prints it: with defaults, and without `self` or annotations."""
    is_plain_error = inspect.isclass(thing) and not inspect.isfunction(thing.__init__)
    if not callable(thing) or is_plain_error:
        return name
    parameters = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else AsTyped(each.default))
        for each in inspect.signature(thing).parameters.values()
        if each.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def members(cls):
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    set_at_start = re.findall(r"^ +self\.(\w+)(?::.*)? = ", inspect.getsource(cls), re.M)
    for name in {*dir(cls), *fields, *set_at_start} - set(dir(BaseModel)):
        if not name.startswith("_") and (shown := f"{HANDED[cls]}.{name}") not in INTERNAL:
            yield signature(shown, getattr(cls, name, None))


def public(module):
    for name in module.__all__:
        thing = getattr(module, name)
        yield from [name, *members(thing)] if thing in HANDED else [signature(name, thing)]


@pytest.fixture(scope="module")
def printed():
    """Each signature block of the reference on one line, and each code span."""
    text = "\n".join(page.read_text() for page in (ROOT / "docs/reference").glob("*.md"))
    blocks = "\n".join(re.findall(r"^```text\n(.*?)^```", text, re.S | re.M))
    return {*re.sub(r"\n +", " ", blocks).splitlines(), *re.findall(r"`([^`\n]+)`", text)}


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_every_public_name_is_printed_with_its_real_signature(module, printed):
    assert [line for line in public(module) if line not in printed] == []


def test_every_member_that_is_printed_exists(printed):
    def names(lines):
        return {found[0] for line in lines if (found := re.match(r"(state|kind|sending|trial)\.\w+", line))}

    assert names(printed) == names(line for cls in HANDED for line in members(cls))
