"""A value comes back in every detail as it was stored, or is refused. Equality is too forgiving to tell."""

import dataclasses
import enum
import sys
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque, namedtuple
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import cached_property
from pathlib import Path, PurePosixPath
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from dateutil import tz
from django.utils.safestring import SafeString
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict, PrivateAttr, RootModel, TypeAdapter

from tests.workflows.engine.script import Script
from workflows import QuestionStep, Step, Workflow
from workflows.support import codec
from workflows.testing import run

NEW_YORK = ZoneInfo("America/New_York")
Pair = namedtuple("Pair", "a b")


class Rights(enum.IntFlag):
    READ = 1
    WRITE = 2


class Order(BaseModel):
    model_config = ConfigDict(extra="allow")
    lines: list = []
    note: str | None = None
    _seen: int = PrivateAttr(0)

    def model_post_init(self, context):
        self.lines.append("postage")


class Names(RootModel[list]):
    pass


@dataclasses.dataclass
class Sum:
    parts: object

    def __post_init__(self):
        self.count = 1

    @cached_property
    def lock(self):
        return object()


def seen(order):
    order._seen += 1
    return order


def portrait(value):
    """All that a step could tell about a value."""
    if isinstance(value, BaseModel):
        inside = [dict(value), value.__pydantic_private__, sorted(value.model_fields_set)]
    elif dataclasses.is_dataclass(value):
        inside = [vars(value)]
    elif isinstance(value, dict):
        inside = [*value.items(), repr(getattr(value, "default_factory", None))]
    elif isinstance(value, list | tuple | deque):
        inside = [*value, getattr(value, "maxlen", None)]
    elif isinstance(value, set | frozenset):
        inside = sorted(value, key=repr)
    else:
        return type(value), repr(value)
    return type(value), [portrait(each) for each in inside]


zones = st.sampled_from([None, UTC, NEW_YORK, ZoneInfo("Australia/Lord_Howe"), timezone(timedelta(hours=1), "CET")])
# The hour that is skipped, and the hour that is repeated.
changes = st.sampled_from(["2027-03-14T02:30", "2027-11-07T01:30"]).map(datetime.fromisoformat)
simple = st.one_of(
    st.none() | st.booleans() | st.integers() | st.floats() | st.decimals(),
    # The default alphabet is the same, but takes seconds to work out on a new machine.
    st.text(st.characters(exclude_categories=["Cs"]), max_size=3),
    st.datetimes(timezones=zones) | st.times(timezones=zones) | st.dates() | st.timedeltas(),
    st.builds(datetime.replace, changes, tzinfo=zones, fold=st.integers(0, 1)),
    st.sampled_from([Rights.READ | Rights.WRITE, SafeString("<b>"), Path("a"), NEW_YORK, b"\0"]),
)
keys = st.sampled_from(["$", "v", "a", 1, (1, 2), date(2027, 1, 2), None])


def containers(inner):
    items, pairs = st.lists(inner, max_size=3), st.dictionaries(keys, inner, max_size=3)
    return st.one_of(
        items | items.map(tuple) | items.map(Names) | st.builds(deque, items, st.none() | st.integers(0, 5)),
        pairs | pairs.map(OrderedDict) | pairs.map(Counter) | st.frozensets(keys),
        st.builds(defaultdict, st.sampled_from([None, int, list, Counter]), pairs),
        st.builds(Pair, inner, inner) | st.builds(Sum, inner),
        st.builds(Order, lines=items, extra=inner).map(seen),
    )


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.recursive(simple, containers, max_leaves=5))
def test_a_value_comes_back_in_every_detail(value):
    text = codec.dumps(value)

    assert portrait(codec.loads(text)) == portrait(value)
    codec.plain(text)


def subclass(parent, *arguments):
    return type("Special", (parent,), {})(*arguments)


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        *((subclass(kind), f"plain {kind.__name__}") for kind in (str, int, float, list, dict, tuple, set, bytes)),
        *((subclass(kind), f"plain {kind.__name__}") for kind in (Counter, deque, Decimal, time, timedelta)),
        (subclass(datetime, 2027, 1, 2), "plain datetime"),
        (np.float64(1), "plain float"),
        (defaultdict(lambda: 1), "default must be one of"),
        (datetime(2027, 1, 2, tzinfo=tz.gettz("Europe/London")), "ZoneInfo"),
        (time(9, tzinfo=tz.gettz("Europe/London")), "ZoneInfo"),
        (namedtuple("Pair", "c")(1), "top of a module"),
        (ChainMap(), "no stored form"),
        (PurePosixPath("a"), "no stored form"),
    ],
    ids=lambda each: each if type(each) is str else "",
)
def test_what_would_come_back_changed_fails_its_step_by_name(value, cause):
    trial = run(Workflow("w", [Step("a", Script({"deep": [value]}, key="report"))]))

    assert "“report”" in trial.error
    assert cause in trial.error


def test_a_fixed_offset_of_any_library_keeps_its_offset():
    for moment in (
        TypeAdapter(datetime).validate_json('"2027-01-02T03:04+08:00"'),
        datetime(2027, 1, 2, tzinfo=tz.UTC),
    ):
        assert codec.loads(codec.dumps(moment)).isoformat() == moment.isoformat()


def test_what_a_class_works_out_and_keeps_is_not_stored():
    assert (value := Sum(1)).lock

    assert vars(codec.loads(codec.dumps(value))) == {"parts": 1, "count": 1}


def test_values_stored_without_the_details_still_open():
    second = codec.loads('{"$":"datetime","v":"2027-11-07T01:30:00-05:00","zone":"America/New_York"}')
    order = codec.loads(f'{{"$":"model","class":"{__name__}:Order","v":{{"lines":[1]}}}}')

    assert (second.hour, second.fold) == (1, 1)
    assert (order.lines, order.note, order._seen) == ([1], None, 0)


@pytest.mark.django_db
def test_a_value_whose_class_has_gone_fails_the_step_that_reads_it_by_name(monkeypatch):
    steps = [Step("a", Script(Sum(1), key="report")), QuestionStep("q", "?"), Step("b", lambda s: s.get("report"))]
    trial = run(Workflow("w", steps))
    monkeypatch.delattr(sys.modules[__name__], "Sum")

    assert "“report” can't be read back" in trial.answer("yes").error
