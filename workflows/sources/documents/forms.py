"""A PDF page's text with what was filled in on it. Answers are stored apart, so each is put beside its label."""

import ctypes
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

from pypdfium2 import raw

TICKED, UNTICKED, BLANK = "☑", "☐", "___"


@dataclass
class Box:
    left: float
    bottom: float
    right: float
    top: float

    def gaps(self, other: "Box") -> tuple[float, float]:
        across = max(self.left - other.right, other.left - self.right, 0)
        return across, max(self.bottom - other.top, other.bottom - self.top, 0)

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.bottom <= y <= self.top

    def turned(self, degrees: int) -> "Box":
        """As it is seen on a page that is shown turned clockwise."""
        return Box(self.bottom, -self.right, self.top, -self.left).turned(degrees - 90) if degrees > 0 else self


@dataclass
class Answer:
    text: str
    box: Box
    name: str = ""


@dataclass
class Label:
    """Characters that stand together on a line."""

    start: int
    end: int
    box: Box


def text_with_answers(page: Any) -> str:
    printed = page.get_textpage()
    answers = sorted(_answers(page), key=lambda answer: (-round(answer.box.top), answer.box.left))
    if not any(answer.text for answer in answers):
        return str(printed.get_text_range())
    labels, length = _labels(printed, [answer.box for answer in answers], page.get_rotation()), printed.count_chars()
    text, done = "", 0
    placed = sorted((_placed(answer, labels, length) for answer in answers if answer.text or labels), key=itemgetter(0))
    for at, group in groupby(placed, itemgetter(0)):
        # In a row of fields, the blanks before an answer say which column it is in.
        words = re.sub(f"( {BLANK})+$", "", "".join(each for _at, each in group))
        text += (printed.get_text_range(done, at - done) if at > done else "") + words
        done = at
    return text + (printed.get_text_range(done) if done < length else "")


def _placed(answer: Answer, labels: list[Label], length: int) -> tuple[int, str]:
    """A box to tick goes before the words on its right; any other answer, after those on its left, above or below."""
    box, is_tick = answer.box, answer.text in (TICKED, UNTICKED)

    def distance(label: Label) -> float:
        across, down = box.gaps(label.box)
        is_level = box.bottom <= (label.box.bottom + label.box.top) / 2 <= box.top
        if is_level and (label.box.left >= box.left) == is_tick:
            return across / 30  # A label may stand far along its line, and still be nearer than the line above.
        is_above = label.box.bottom >= box.bottom
        is_caption = label.box.top <= (box.bottom + box.top) / 2 and down < label.box.top - label.box.bottom
        if not across and not is_tick and (is_above or is_caption):
            return down + (8 if is_above else 15)
        return 1000 + math.hypot(across, 10 * down)

    label = min(labels, key=distance, default=None)
    if label is None:
        return length, f"\n{answer.name}: {answer.text}" if answer.name else f"\n{answer.text}"
    if is_tick and label.box.left >= box.left:
        return label.start, f"{answer.text} "
    return label.end, f" {answer.text or BLANK}"


def _labels(printed: Any, fields: list[Box], rotation: int) -> list[Label]:
    """A field ends a label, and so does a box or a row of dots that is printed under it."""
    labels: list[Label] = []
    is_apart = True
    for index in range(printed.count_chars()):
        character = chr(raw.FPDFText_GetUnicode(printed, index))
        if character.isspace() or character == "_":
            is_apart |= character in "\n_"
            continue
        box = Box(*printed.get_charbox(index, loose=True)).turned(rotation)
        x, y = (box.left + box.right) / 2, (box.bottom + box.top) / 2
        level = [field for field in fields if field.bottom <= y <= field.top]
        if not character.isalnum() and any(field.holds(x, y) for field in level):
            is_apart = True
            continue
        is_apart = is_apart or any(labels[-1].box.right < (field.left + field.right) / 2 < box.left for field in level)
        if is_apart or max(box.gaps(labels[-1].box)) > box.top - box.bottom:
            labels.append(Label(index, index + 1, box))
        else:
            labels[-1].end, labels[-1].box.right = index + 1, box.right
        is_apart = False
    return labels


def _answers(page: Any) -> Iterator[Answer]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        mark, area = raw.FPDFPage_GetAnnot(page, index), raw.FS_RECTF()
        kind, name = raw.FPDFAnnot_GetSubtype(mark), ""
        text: str | None = None
        if kind == raw.FPDF_ANNOT_FREETEXT:  # How a form with no fields is filled in.
            text = _string(raw.FPDFAnnot_GetStringValue, mark, b"Contents").strip() or None
        elif kind == raw.FPDF_ANNOT_WIDGET and (form := page.formenv):
            text, name = _filled_in(form, mark), _string(raw.FPDFAnnot_GetFormFieldName, form, mark)
        is_hidden = raw.FPDFAnnot_GetFlags(mark) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW)
        raw.FPDFAnnot_GetRect(mark, area)
        raw.FPDFPage_CloseAnnot(mark)
        if text is not None and not is_hidden:
            (left, right), (bottom, top) = sorted([area.left, area.right]), sorted([area.bottom, area.top])
            yield Answer(" ".join(text.split()), Box(left, bottom, right, top).turned(page.get_rotation()), name)


def _filled_in(form: Any, field: Any) -> str | None:
    """As a viewer shows it. None for what takes no answer, such as a button."""
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, field)
    match raw.FPDFAnnot_GetFormFieldType(form, field):
        case raw.FPDF_FORMFIELD_CHECKBOX | raw.FPDF_FORMFIELD_RADIOBUTTON:
            # Some programs fill in a box's value, and leave its look to the viewer.
            own = _string(raw.FPDFAnnot_GetStringValue, field, b"V").lstrip("/")
            is_set = own and own == _string(raw.FPDFAnnot_GetFormFieldExportValue, form, field)
            return TICKED if is_set or raw.FPDFAnnot_IsChecked(form, field) else UNTICKED
        case raw.FPDF_FORMFIELD_COMBOBOX | raw.FPDF_FORMFIELD_LISTBOX:
            options = range(raw.FPDFAnnot_GetOptionCount(form, field))
            chosen = [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, field, at)]
            return ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, field, at) for at in chosen) or value
        case raw.FPDF_FORMFIELD_TEXTFIELD:
            return "" if raw.FPDFAnnot_GetFormFieldFlags(form, field) & raw.FPDF_FORMFLAG_TEXT_PASSWORD else value
    return None


def _string(getter: Callable[..., int], *of: Any) -> str:
    size = getter(*of, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*of, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\x00")
