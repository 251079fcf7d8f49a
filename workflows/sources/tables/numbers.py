"""Numbers as people write them."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

from workflows.sources.sql.literals import literal

_SIGNS = "".join(each for each in map(chr, range(0x10000)) if unicodedata.category(each) == "Sc")
# Three capitals count only if they are a code of ISO 4217. The rest are how people shorten their own currency.
CURRENCY = (
    rf"(?:[A-Z]{{1,3}}|Mex)?[{_SIGNS}]|[A-Z]{{3}}|新[台臺]幣|Rs\.?|Rp\.?|RM|S?Fr\.|[Kk]r\.?|zł|Kč|Ft|lei|лв\.?|руб\.?|грн\.?"
    r"|TL|원|人民[幣币]|港[幣币元]|日[圓元]|[歐欧]元|美金|د\.إ|ر\.س|usd|eur|gbp|twd|ntd|jpy|cny|chf"
    r"|KSh|S/|R(?= ?\d+[ ,.]\d| \d)"
)
UNOFFICIAL_CODES = {"NTD", "RMB", "NIS"}
MEASURE = (
    r"[%‰元円件人次個筆台張股天]|美元|小時|分鐘|公[斤里尺噸頃]|kg|mg|km|cm|mm|ml|ms|min|pcs|lbs?|kWh|°[CF]|℃|[KMGT]B"
    r"|(?<= )(?:[gmhstl]|days?|hours?|units?)"
)
SCALES = {"%": -2, "‰": -3, "千": 3, "萬": 4, "万": 4, "億": 8, "亿": 8}
LAKH, CRORE = 5, 7
RUPEE = re.compile(r"[₹₨৳]|\b(Rs|INR|PKR|NPR|BDT|LKR)(?![A-Za-z])")

AROUND_DIGITS = re.compile(
    r"(?:(?P<side_before>(?i:dr|cr))\.? )?"
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{CURRENCY})? ?(?P<late>[-+(])?"
    r"(?P<digits>[.,]?\d(?:[\d.,'’ ]*\d)?(?:\.(?!-))?)(?P<exponent>[eE][-+]?\d{1,3})?"
    r"(?P<no_cents>[.,/]--?)?"  # The dash of “50.–” is no minus.
    r" ?(?P<scale>[千萬万億亿])?(?:(?P<indian>(?i:la(?:kh|c)s?|crores?|crs)|L(?![A-Za-z]))\.? ?)?"
    rf"(?P<after>{CURRENCY}|{MEASURE})?(?P<close>[-)])?"
    rf"(?:(?<=[-)]) ?(?P<outside>{CURRENCY}))?"
    r"(?: ?\(?(?P<side>(?i:dr|cr))\.?\)?)?"
)
DIGITS = {
    "number-point": re.compile(
        r"(?P<whole>\d*|[1-9]\d{0,2}(?:[,'’ ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?P<fraction>\.\d*)?"
    ),
    "number-comma": re.compile(r"(?P<whole>\d*|[1-9]\d{0,2}(?:[.'’ ]\d{3})+)(?P<fraction>,\d+)?"),
}
# Beyond this many digits a whole number is an identifier, and JSON readers would round it.
EXACT_DIGITS = 15


@dataclass(frozen=True)
class NumberForm:
    """How to read every value that is written like one example."""

    mark: str
    plain: bool
    negative: bool
    whole: bool
    power: int
    unit: str
    exponent: bool
    abbreviated: bool  # a mark in it, as in “Rs.” or “50,-”, is no decimal mark
    code: bool  # 007, a telephone number or a card number: digits, but not a quantity
    side: str  # "dr" or "cr", on a bank statement

    def sql(self, value: str) -> str:
        if not self.plain:
            if self.exponent:
                value = f"regexp_extract({value}, '[0-9.,]+[eE][-+]?[0-9]+')"
            else:
                unwanted = rf"\pL\.|[.,]-|[^0-9{self.mark}]" if self.abbreviated else f"[^0-9{self.mark}]+"
                value = f"regexp_replace({value}, '{unwanted}', '', 'g')"
            value = f"replace({value}, ',', '.')" if self.mark == "," else value
            value = f"'-' || {value}" if self.negative else value
            value = f"{value} || 'e{self.power}'" if self.power else value
        return value


def common_sql(forms: dict[str, NumberForm], value: str) -> str | None:
    """One quick conversion for all these examples, if it is enough to delete a few characters from each."""
    kinds = {(form.mark, form.power) for form in forms.values()}
    signed_first = all(form.negative == text.startswith("-") for text, form in forms.items())
    if len(kinds) != 1 or not signed_first or any(form.exponent or form.abbreviated for form in forms.values()):
        return None
    [(mark, power)] = kinds
    unwanted = set(re.sub(r"\d", "", "".join(forms))) - {mark, "-"}
    if len(unwanted) > 4:
        return None
    for character in sorted(unwanted):
        value = f"replace({value}, {literal(character)}, '')"
    value = f"replace({value}, ',', '.')" if mark == "," else value
    return f"{value} || 'e{power}'" if power else value


@cache
def _codes() -> set[str]:
    from babel.numbers import list_currencies

    return list_currencies() | UNOFFICIAL_CODES


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(CURRENCY, unit))


def currency_in(words: list[str]) -> str:
    known = (word for word in words if is_currency(word) and (word in _codes() or not re.fullmatch("[A-Z]{3}", word)))
    return next(known, "")


def number_form(text: str, reading: str) -> NumberForm | None:
    parts = AROUND_DIGITS.fullmatch(text)
    digits = DIGITS[reading].fullmatch(parts["digits"]) if parts else None
    if not parts or not digits:
        return None
    units = [each for each in parts.group("before", "after", "outside") if each]
    # In “$10 CAD”, the code says which dollar it is.
    units.sort(key=lambda each: not re.fullmatch("[A-Z]{3}", each))
    unit, side = next(iter(units), ""), (parts["side"] or parts["side_before"] or "").lower()
    if any(re.fullmatch("[A-Z]{3}", each) and each not in _codes() for each in units):
        return None
    if parts["before"] and parts["after"] and re.fullmatch("[a-z]", parts["after"]):
        return None  # The m of “$5 m” is no metre.
    indian = (parts["indian"] or "").lower()
    if indian == "l" and not RUPEE.match(unit):
        if unit or " L" not in text:
            return None
        indian, unit = "", "L"  # Litres.
    bracket = "(" in (parts["open"], parts["late"])
    minuses = [parts["sign"], parts["late"], parts["close"]].count("-")
    power = SCALES.get(parts["scale"], 0) + SCALES.get(parts["after"], 0)
    power += {"l": LAKH, "c": CRORE}.get(indian[:1], 0)
    if bracket != (parts["close"] == ")") or bracket + minuses + bool(side) > 1 or (parts["exponent"] and power):
        return None
    integer = digits["whole"]
    whole = not digits["fraction"] and not parts["exponent"] and power >= 0
    return NumberForm(
        mark="." if reading == "number-point" else ",",
        plain=bool(re.fullmatch(r"-?\d+" if whole or reading == "number-comma" else r"-?\d+\.\d+", text)),
        negative=bool(bracket or minuses),
        whole=whole and len(re.sub(r"\D", "", integer)) + power <= 18,
        power=power,
        unit=unit,
        side=side,
        exponent=bool(parts["exponent"]),
        abbreviated=bool(parts["no_cents"] or re.search(r"[^\W\d]\.", text)),
        code=bool(
            (whole and re.match(r"0\d", integer))
            or (whole and integer.isdigit() and len(integer) > EXACT_DIGITS)
            or re.fullmatch(r"\+\d{10,}|\d{2,}[eE]\d+", text)
        ),
    )
