import dataclasses
import enum
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, HttpUrl, field_validator

from tests.workflows.engine.script import Script
from workflows import QuestionStep, Step, Workflow
from workflows.support import codec
from workflows.testing import run


class Colour(enum.StrEnum):
    RED = "red"


class Line(BaseModel):
    price: Decimal = Field(alias="Price")
    on: date | None = None

    @field_validator("price")
    @classmethod
    def add_tax(cls, price):
        return price * 2


@dataclasses.dataclass(frozen=True)
class Basket:
    lines: list


class Point(NamedTuple):
    x: int


def same(a, b):
    return a == b and type(a) is type(b)


scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(st.characters(exclude_categories=["Cs"])),
    st.sampled_from(["$", "\x00", "\ud800"]),
    st.decimals(allow_nan=False),
    st.dates(),
    st.times(),
    st.timedeltas(),
    st.uuids(),
    st.sampled_from([Path("/tmp/報告.csv"), HttpUrl("https://example.com/?a=1")]),
    st.binary(),
    st.datetimes(timezones=st.none() | st.just(UTC)),
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(scalars, inner) | st.sets(st.integers()),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(values)
def test_any_value_comes_back_as_it_went_in(value):
    text = codec.dumps(value)

    assert same(codec.loads(text), value)
    assert b"\x00" not in text.encode()


@pytest.mark.parametrize(
    "value",
    [Colour.RED, Line(Price="1.10", on="2027-01-02"), Basket([Line(Price=1)]), Point(1), {"$": "decimal", "v": "1"}],
)
def test_classes_come_back_without_being_validated_twice(value):
    assert same(codec.loads(codec.dumps(value)), value)


def test_a_time_keeps_its_zone_and_which_of_a_repeated_hour_it_was():
    second = datetime(2027, 11, 7, 1, 30, fold=1, tzinfo=ZoneInfo("America/New_York"))
    back = codec.loads(codec.dumps(second))

    assert (back.tzinfo, back.utcoffset()) == (second.tzinfo, timedelta(hours=-5))


def test_stored_text_cannot_name_just_any_class():
    with pytest.raises(TypeError):
        codec.loads('{"$": "model", "class": "pathlib:Path", "v": {}}')


def local_model():
    class Local(BaseModel):
        pass

    return Local()


def contains_itself():
    value = []
    value.append(value)
    return value


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: {"deep": [object()]}, "can't be stored"),
        (local_model, "top of a module"),
        (contains_itself, "contains itself"),
        (lambda: "漢" * 1_700_000, "larger than 5 MB"),
    ],
)
def test_a_value_that_cannot_be_stored_fails_its_step_by_name(make, cause):
    step = Script(make(), key="report")
    trial = run(Workflow("w", [Step("a", step, retries=2)]))

    assert (trial.status, step.calls) == ("failed", 1)
    assert "“report”" in trial.error
    assert cause in trial.error


@pytest.mark.django_db
def test_a_value_changed_in_place_survives_a_wait():
    def change(state):
        state.get("basket").lines.append("tea")
        state.input["seen"] = True

    def read(state):
        state.result = state.input

    steps = [Step("a", Script(Basket([]), key="basket")), Step("b", change), QuestionStep("q", "?"), Step("c", read)]
    trial = run(Workflow("w", steps), answers={"q": "yes"})

    assert (trial.state["basket"], trial.result) == (Basket(["tea"]), {"seen": True})


@pytest.mark.django_db
def test_a_failed_attempts_change_in_place_is_dropped():
    tries = []

    def change(state):
        state.get("value").append("once")
        tries.append(1)
        if len(tries) == 1:
            raise TimeoutError

    assert run(Workflow("w", [Step("a", Script([])), Step("b", change, retries=1)])).state == {"value": ["once"]}


@pytest.mark.django_db
def test_a_step_stores_only_what_it_wrote():
    trial = run(Workflow("w", [Step("a", Script(["big"])), Step("b", lambda s: s.set("n", len(s.get("value"))))]))

    assert trial.run.attempts.get(step="b").output_json == '{"n":1}'


@pytest.mark.django_db
def test_secrets_and_nul_reach_no_stored_error(settings):
    settings.ANTHROPIC_API_KEY = key = "sk-ant-0123456789abcdef"
    trial = run(Workflow("w", [Step("a", Script(f"key={key}")), Step("b", Script(RuntimeError(f"{key}\x00\ud800")))]))

    assert trial.state == {"value": f"key={key}"}
    assert trial.error == "“b” failed: RuntimeError: [secret]\ufffd?"


@pytest.mark.django_db
@pytest.mark.parametrize(
    "slip", [lambda state: setattr(state, "total", 5), lambda state: state.add_evidence(query="q", total=5)]
)
def test_what_nothing_would_store_fails_its_step_by_name(slip):
    assert "total" in run(Workflow("w", [Step("a", slip)])).error


@pytest.mark.django_db
def test_a_key_may_be_any_unicode():
    name = "問題\u3000👩\u200d💻"

    assert run(Workflow("w", [QuestionStep(name, "?")]), answers={name: "a"}).state == {name: "a"}
