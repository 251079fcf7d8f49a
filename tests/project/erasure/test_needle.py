import base64
import gzip
import html
import io
import json
import unicodedata
import zipfile
from decimal import Decimal
from urllib.parse import quote, quote_plus

import pytest
from django.apps import apps
from django.db import models

from project.erasure import columns, contents
from project.erasure.needle import MARK, NO_ADDRESS, Needle
from tests.support.sources import pdf, workbook
from workflows.support import codec
from workflows.support.refusals import Invalid

NOT_TEXT = (models.IntegerField, models.BooleanField, models.DateField, models.DurationField, models.FloatField)
SPELLINGS = [
    str.upper,
    html.escape,
    quote,
    quote_plus,
    lambda text: quote(quote(text)),
    lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: text.replace(" ", "\n").replace("_", "\\_"),
]


def test_every_column_that_can_hold_text_is_erased_named_or_exempt():
    listed = [(table.label, table.names) for table in [*columns.ERASED, *columns.OF_SOURCES, *columns.NAMED]]
    listed += [each for group in [columns.BYTES, *columns.EXEMPT.values()] for each in group.items()]
    fields = [field for model in apps.get_models(include_auto_created=True) for field in model._meta.concrete_fields]
    texts = [field for field in fields if not (field.is_relation or field.choices or isinstance(field, NOT_TEXT))]

    assert sorted(f"{label}.{name}" for label, names in listed for name in names.split()) == sorted(
        f"{field.model._meta.label}.{field.name}" for field in texts if field.name != "public_id"
    ), "Say in project/erasure/columns.py what an erasure does about each column."


@pytest.mark.parametrize("text", ["mei_lin+shop@kestrel.test", "王小明", "Zoë O'Brien", "Дмитрий 𠮷田"])
def test_the_text_is_erased_in_any_case_and_however_it_is_escaped(text):
    needle = Needle(text)

    assert {needle.taken_from(f"To {spell(text)}, with thanks") for spell in SPELLINGS} == {f"To {MARK}, with thanks"}


@pytest.mark.parametrize(
    ("text", "others", "hers"),
    [
        (
            "ann@example.com",
            [
                "joann@example.com",
                "mary.ann@example.com",
                "2ann@example.com",
                "ann@example.com.tw",
                "ann@example.comm",
            ],
            [
                "a\\nann@example.com",
                "?to=%3Cann@example.com",
                "reply-ann@example.com",
                "寄給ann@example.com了",
                "ann@example.com.It",
            ],
        ),
        ("Ann Lee", ["Joann Lee", "Ann Leeds"], ["Ann Lee's", "1Ann Lee2", "to_ann+lee.pdf"]),
        ("48213", ["482137"], ["#48213.", "A48213B"]),
    ],
)
def test_someone_whose_address_or_name_contains_the_text_is_left_alone(text, others, hers):
    needle = Needle(text)

    assert [each for each in others if needle.is_in(each) or contents.holds(each.encode(), needle.pattern)] == []
    assert [each for each in hers if not needle.is_in(each)] == []


def test_stored_values_can_still_be_read_afterwards():
    value = {"0912345678": [912345678, Decimal("912345678.5"), b"tel 912345678", ("912345678@sms.test", 7)]}

    erased = Needle("912345678").taken_from(codec.dumps({"inner": codec.dumps(value)}))

    assert codec.loads(codec.loads(erased)["inner"]) == {f"0{MARK}": [MARK, f"{MARK}.5", b"", (NO_ADDRESS, 7)]}


@pytest.mark.parametrize(
    "text", ["", "  ", "a", "Ann", ".com", "@@@@@@", "的", "status", "Erased", "a\0bcdef", "x" * 301]
)
def test_text_that_could_not_mean_one_person_is_refused(text):
    with pytest.raises(Invalid):
        Needle(text)


def word(*runs):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f"<w:p>{''.join(f'<w:r><w:t>{run}</w:t></w:r>' for run in runs)}</w:p>")
    return file.getvalue()


@pytest.mark.once
def test_the_text_is_found_inside_files():
    latin, chinese = Needle("Mei Kestrel").pattern, Needle("王小明").pattern
    mail = b"Content-Transfer-Encoding: base64\n\n" + base64.b64encode("王小明".encode())

    assert contents.holds(pdf("Dear Mei\nKestrel"), latin)
    assert contents.holds(word("Mei Kes", "trel"), latin)
    for data in (workbook(a=[["王小明"]]), "名,王小明".encode("cp950"), "王小明".encode("utf-16"), gzip.compress(mail)):
        assert contents.holds(data, chinese)
        assert contents.holds(data, latin) is False
    for unreadable in (pdf(""), b"\x89PNG...", b"PK\x03\x04 cut short"):
        assert contents.holds(unreadable, latin) is None
