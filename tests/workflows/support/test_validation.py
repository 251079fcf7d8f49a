from datetime import date

import pydantic
import pytest
from django.utils import translation

from workflows.definitions import registry
from workflows.support.validation import explain_all
from workflows.web.start_form import InputForm


class Order(pydantic.BaseModel):
    quantity: int = pydantic.Field(default=1, ge=1)
    due: pydantic.FutureDate = date.max


@pytest.mark.parametrize(
    ("language", "given", "said"),
    [
        ("zh-hant", {"quantity": 0}, "quantity: 必須大於或等於 1。"),
        ("zh-hant", {"quantity": 1.5}, "quantity: 必須是整數。"),
        ("en", {"due": "soon"}, "due: This must be a date, such as 2027-01-31."),
        ("en", {"due": "2001-01-01"}, "due: This value is not valid: Date should be in the future."),
    ],
)
def test_bad_input_is_explained_in_the_readers_language(language, given, said):
    with pytest.raises(pydantic.ValidationError) as caught:
        Order.model_validate(given)
    with translation.override(language):
        assert explain_all(caught.value) == said


@pytest.mark.parametrize("name", ["ask", "watch"])
def test_a_shipped_start_form_has_chinese_labels(name):
    with translation.override("zh-hant"):
        labels = [str(field.label) for field in InputForm(registry.find(name).input, None)]

    assert labels
    assert not [label for label in labels if label.isascii()]
