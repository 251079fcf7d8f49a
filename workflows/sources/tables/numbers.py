"""Numbers as people write them."""

import re
from dataclasses import dataclass

CURRENCY = r"(?:NT|US|HK|AU|CA|NZ|[ACRS])?\$|[€£¥₩₹₱฿￥]|NTD|TWD|USD|HKD|EUR|GBP|JPY|CNY|RMB|CHF|SGD|AUD|CAD|新[台臺]幣"
MEASURE = (
    r"[%‰元円件人次個筆台張股天]|美元|小時|分鐘|公[斤里尺噸頃]|kg|mg|km|cm|mm|ml|ms|min|pcs|lbs?|kWh|°[CF]|℃|[KMGT]B|kr|zł|Kč"
    r"|(?<= )(?:[gmhstlL]|days?|hours?|units?)"
)
SCALES = {"%": -2, "‰": -3, "千": 3, "萬": 4, "万": 4, "億": 8, "亿": 8}

AROUND_DIGITS = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{CURRENCY})? ?(?P<late>[-+(])?"
    r"(?P<digits>[.,]?\d(?:[\d.,'’ ]*\d)?\.?)(?P<exponent>[eE][-+]?\d{1,3})?"
    rf" ?(?P<scale>[千萬万億亿])?(?P<after>{CURRENCY}|{MEASURE})?(?P<close>[-)])?"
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
    code: bool  # 007, a telephone number or a card number: digits, but not a quantity

    def sql(self, value: str) -> str:
        if not self.plain:
            if self.exponent:
                value = f"regexp_extract({value}, '[0-9.,]+[eE][-+]?[0-9]+')"
            else:
                value = f"regexp_replace({value}, '[^0-9{self.mark}]+', '', 'g')"
            value = f"replace({value}, ',', '.')" if self.mark == "," else value
            value = f"'-' || {value}" if self.negative else value
            value = f"{value} || 'e{self.power}'" if self.power else value
        return value


def number_form(text: str, reading: str) -> NumberForm | None:
    parts = AROUND_DIGITS.fullmatch(text)
    digits = DIGITS[reading].fullmatch(parts["digits"]) if parts else None
    if not parts or not digits:
        return None
    bracket = "(" in (parts["open"], parts["late"])
    minuses = [parts["sign"], parts["late"], parts["close"]].count("-")
    power = SCALES.get(parts["scale"], 0) + SCALES.get(parts["after"], 0)
    if bracket != (parts["close"] == ")") or bracket + minuses > 1 or (parts["exponent"] and power):
        return None
    integer = digits["whole"]
    whole = not digits["fraction"] and not parts["exponent"] and power >= 0
    return NumberForm(
        mark="." if reading == "number-point" else ",",
        plain=bool(re.fullmatch(r"-?\d+" if whole or reading == "number-comma" else r"-?\d+\.\d+", text)),
        negative=bool(bracket or minuses),
        whole=whole and len(re.sub(r"\D", "", integer)) + power <= 18,
        power=power,
        unit=parts["before"] or parts["after"] or "",
        exponent=bool(parts["exponent"]),
        code=bool(
            (whole and re.match(r"0\d", integer))
            or (whole and integer.isdigit() and len(integer) > EXACT_DIGITS)
            or re.fullmatch(r"\+\d{10,}|\d{2,}[eE]\d+", text)
        ),
    )
