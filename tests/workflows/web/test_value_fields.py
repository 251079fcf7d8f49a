"""The start form and an action's editor read typed text alike."""

from datetime import date, datetime
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel

from approvals.web.payload_form import Editor
from workflows.web.field_types import field_types
from workflows.web.start_form import InputForm


class Order(BaseModel):
    count: int = 1
    share: float = 0.5
    price: Decimal = Decimal("1.50")
    size: Literal[0, 1] = 1
    gift: bool | None = None
    on: date | None = None
    boxes: list[int] = []
    note: str = " as it was "
    extra: dict[str, int] = {}
    at: datetime | None = None


def editor(name):
    return Editor(name, Order().model_dump(mode="json")[name], field_types(Order)[name], None)


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("count", " 007", 7),
        ("count", "9007199254740993", 9007199254740993),
        ("share", ".25", 0.25),
        ("price", "0.10", "0.10"),
        ("size", "0", 0),
        ("gift", "false", False),
        ("on", "2027-01-31", "2027-01-31"),
        ("boxes", "1\r\n\r\n2", [1, 2]),
        ("note", " as it was ", " as it was "),
        ("note", " new ", "new"),
        ("extra", '{"a": 1}', {"a": 1}),
    ],
)
def test_both_forms_read_the_same_value(name, typed, value):
    form = InputForm(Order, {f"input-{name}": typed})
    assert form.is_valid()
    assert form.input[name] == editor(name).clean(typed) == value


@pytest.mark.parametrize(("name", "typed"), [("count", "many"), ("share", "NaN"), ("boxes", "1,500"), ("extra", "{")])
def test_text_that_is_no_value_is_refused_at_its_field(name, typed):
    assert list(InputForm(Order, {f"input-{name}": typed}).errors) == [name]


def test_a_schedules_stored_input_is_shown_as_it_would_be_typed():
    stored = {"price": Decimal("2.50"), "boxes": [1, 2], "gift": False, "at": "2027-01-31T17:00:00+08:00"}
    form = InputForm(Order, None, stored)
    assert [form[name].value() for name in ("price", "boxes", "gift")] == ["2.50", "1\n2", "false"]
    assert 'value="2027-01-31T09:00"' in str(form["at"])
