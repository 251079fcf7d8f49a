"""What a workbook's number format shows beside the stored number: leading zeros, a unit, or Dr or Cr."""

import re
from dataclasses import dataclass
from xml.etree import ElementTree

from workflows.sources.tables.numbers import currency_in

# The other formats that a file need not spell out show the currency of whichever machine opens it.
BUILT_IN = {"9": "0%", "10": "0.00%"}
LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].')


@dataclass(frozen=True)
class Format:
    digits: int = 0
    unit: str = ""
    side: str = ""


PLAIN = Format()


def formats_in(styles_xml: bytes) -> dict[int, Format]:
    """By their style's number, those that show any of these."""
    styles = ElementTree.fromstring(styles_xml)
    codes = BUILT_IN | {
        each.get("numFmtId", ""): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")
    }
    formats = (_format(codes.get(each.get("numFmtId", ""), "")) for each in styles.iterfind("{*}cellXfs/*"))
    return {style: each for style, each in enumerate(formats) if each != PLAIN}


def _format(code: str) -> Format:
    if re.fullmatch("0{2,20}", code):
        return Format(digits=len(code))
    if "%" in LITERAL.sub("", code):
        return Format(unit="%")
    shown = LITERAL.sub(lambda part: "".join(filter(None, part.groups())), code)
    words = re.findall(r"[^\s\d#?.,;()+-]+", shown.partition(";")[0])
    sides = [word for word in words if word.lower() in ("dr", "cr")]
    # With a section for negative numbers, the stored sign already says which side it is.
    return Format(unit=currency_in(words), side=sides[0] if sides and ";" not in shown else "")
