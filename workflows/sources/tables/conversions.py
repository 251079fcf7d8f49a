"""The ways in which a column could be read as numbers, dates or truth values, and how well each one fits."""

import re
from dataclasses import dataclass, field, replace
from datetime import date

from workflows.sources.tables import dates, numbers
from workflows.sources.tables.schema import Reading
from workflows.sources.tables.shapes import Shape, Shapes
from workflows.sources.text import HAN


@dataclass
class Conversion:
    reading: Reading
    type: str
    sql: str
    fitting: int
    # The shapes that another reading of the same kind would read otherwise.
    debatable: list[Shape] = field(default_factory=list)
    notable: list[Shape] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    # The shapes that are marked Cr, if none is marked Dr.
    credits: list[Shape] = field(default_factory=list)
    codes: bool = False
    to_utc: bool = False
    assumed: bool = False


def as_boolean(shapes: Shapes, forced: bool) -> list[Conversion]:
    words = {"true": "true", "false": "false"}
    if forced:
        words |= dict.fromkeys(("yes", "y", "是"), "true") | dict.fromkeys(("no", "n", "否"), "false")
    fits = {shape: words[shape.example.lower()] for shape in shapes.written if shape.example.lower() in words}
    if forced:
        fits |= {shape: f"try_cast({shapes.cell} AS BOOLEAN)" for shape in shapes.written if shape.pattern == "9"}
    sql = f"({shapes.switch(fits)})::BOOLEAN"
    return [Conversion("boolean", "BOOLEAN", sql, shapes.one(f"count({sql})")[0] if fits else 0)]


def as_numbers(shapes: Shapes, only: Reading | None) -> list[Conversion]:
    debatable = [shape for shape in shapes.written if re.search(r"\d[.,]|[.,]\d", shape.example)]
    readings: list[Reading] = [only] if only else ["number-point", "number-comma"] if debatable else ["number"]
    found = []
    for reading in readings:
        mark = "number-comma" if reading == "number-comma" else "number-point"
        forms = {shape: form for shape in shapes.written if (form := numbers.number_form(shape.example, mark))}
        forms = _with_crores(forms) if reading == "number-crore" or _has_lakhs(forms) else _with_sides(shapes, forms)
        kind = "BIGINT" if all(form.whole for form in forms.values()) else "DOUBLE"
        common = numbers.common_sql({shape.example: form for shape, form in forms.items()}, shapes.value)
        text = shapes.switch({shape: common or form.sql(shapes.value) for shape, form in forms.items()})
        found.append(
            Conversion(
                reading,
                kind,
                f"try_cast({text} AS {kind})",
                fitting=sum(shape.count for shape in forms),
                debatable=debatable,
                notable=[shape for shape, form in forms.items() if _is_notable(shape, form)],
                units=sorted({form.unit for form in forms.values() if form.unit or _bare_beside_percent(forms)}),
                credits=_only_credits(forms),
                codes=any(form.code for form in forms.values()),
            )
        )
    return found


def _only_credits(forms: dict[Shape, numbers.NumberForm]) -> list[Shape]:
    marked = [shape for shape, form in forms.items() if form.side]
    return marked if all(forms[shape].side == "cr" for shape in marked) else []


def _has_lakhs(forms: dict[Shape, numbers.NumberForm]) -> bool:
    """Beside lakhs, and with no debit, Cr is short for crore."""
    scaled = any(form.power in (numbers.LAKH, numbers.CRORE) or form.unit == "L" for form in forms.values())
    return scaled and bool(_only_credits(forms))


def _with_crores(forms: dict[Shape, numbers.NumberForm]) -> dict[Shape, numbers.NumberForm]:
    lakhs = {shape: replace(form, unit="", power=numbers.LAKH) for shape, form in forms.items() if form.unit == "L"}
    crores = {shape: replace(form, side="", power=numbers.CRORE) for shape, form in forms.items() if form.side == "cr"}
    return {
        shape: replace(form, negative=True) if form.side else form for shape, form in (forms | lakhs | crores).items()
    }


def _with_sides(shapes: Shapes, forms: dict[Shape, numbers.NumberForm]) -> dict[Shape, numbers.NumberForm]:
    """Debits are negative. A card statement marks only its credits, which then oppose the unmarked charges."""
    negative = "dr"
    if _only_credits(forms) and (unmarked := [shape for shape, form in forms.items() if not form.side]):
        # A balance of nothing is on neither side.
        charges = f"{shapes.having(unmarked)} AND regexp_matches({shapes.value}, '[1-9]')"
        negative = "cr" if shapes.one("count(*)", charges)[0] else "dr"
    return {shape: replace(form, negative=True) if form.side == negative else form for shape, form in forms.items()}


def _is_notable(shape: Shape, form: numbers.NumberForm) -> bool:
    return bool(form.power or form.code or "(" in shape.pattern or (form.side and form.negative))


def _bare_beside_percent(forms: dict[Shape, numbers.NumberForm]) -> bool:
    return any(form.unit == "%" for form in forms.values())


def as_dates(shapes: Shapes, only: Reading | None, name: str, epoch: date | None) -> list[Conversion]:
    """With an `epoch`, bare digits may be dates too."""
    compact = epoch is not None
    debatable = [shape for shape in shapes.written if dates.needs_order(shape.example)]
    plain = [dates.date_form(shape.example, "date-ymd", compact) for shape in shapes.written if shape not in debatable]
    has_roc_years = any(form and form.notable for form in plain)
    orders: list[Reading] = ["date-dmy", "date-mdy", "date-roc" if re.search(f"[{HAN}]", name) else "date-ymd"]
    if only or not debatable or has_roc_years:
        orders = [only or ("date-roc" if debatable else "date")]
    found = [_as_date(shapes, order, epoch, debatable) for order in orders]
    return _settle_short_years(shapes, found) if len(found) > 1 else found


def _as_date(shapes: Shapes, reading: Reading, epoch: date | None, debatable: list[Shape]) -> Conversion:
    order = "date-ymd" if reading == "date" else reading
    found = {shape: dates.date_form(shape.example, order, epoch is not None, epoch) for shape in shapes.written}
    forms = {shape: form for shape, form in found.items() if form}
    if not forms:
        return Conversion(reading, "DATE", "NULL::DATE", 0)
    offsets = {shape: form.offset.format(shapes.value) for shape, form in forms.items() if form.offset}
    to_utc = bool(offsets) and shapes.one(f"count(DISTINCT {shapes.switch(offsets)})")[0] > 1
    kind = "TIMESTAMP" if any(form.timed for form in forms.values()) else "DATE"
    sql = f"({shapes.switch({shape: form.sql(shapes.value, to_utc) for shape, form in forms.items()})})::{kind}"
    return Conversion(
        reading,
        kind,
        sql,
        fitting=shapes.one(f"count({sql})")[0],
        debatable=debatable,
        notable=[shape for shape, form in forms.items() if form.notable],
        to_utc=to_utc,
        assumed=any(form.short_year for form in forms.values()),
    )


def _settle_short_years(shapes: Shapes, found: list[Conversion]) -> list[Conversion]:
    """24/01/15 could start with its year. Days mistaken for years scatter a column over decades."""
    *year_last, year_first = found
    rival = max(year_last, key=lambda each: each.fitting)
    if not rival.fitting or rival.fitting != year_first.fitting:
        return found
    spans = [shapes.one(f"max({each.sql}) - min({each.sql})")[0] for each in (year_first, rival)]
    return [year_first] if spans[0] < spans[1] else year_last
