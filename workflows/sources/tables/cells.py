"""What one cell looks like."""

import re
from functools import lru_cache

from workflows.sources.tables.dates import ORDERS, date_form
from workflows.sources.tables.numbers import DIGITS, number_form

# Full-width digits and signs, and the dashes that stand for a minus.
WIDE = "０１２３４５６７８９．，％＄（）／：＋－−–\u2009\u3000"
NARROW = "0123456789.,%$()/:+---  "
_NARROWED = str.maketrans(WIDE, NARROW)

PLACEHOLDER = re.compile(
    r"[-—–─－.…*:?/ ]+|\[[a-z]\]|x|n/?\.?[ad]\.?|nan|nat|null|none|nil|\\N|tb[acd]|unknown"
    r"|無|无|不詳|從缺|#[a-z/]+9?[!?]?|\$ ?-",
    re.IGNORECASE,
)
# Words prove nothing. They only support what arithmetic finds, and raise a question where it finds nothing.
_TOTALS = "totals?|totale|totaal|totalt|sum|suma|summa|summe|gesamt|celkem|razem|итого|всего|합계|소계"
TOTAL = (
    rf"(?i)^((grand|sub)[- ]?)?({_TOTALS})\s*(:|\(.*\)| (for|of|all) .*)?$|^.{{0,40}}sub-?total:?$"
    r"|^.{0,12}(合\s*[計计]|[總总総]\s*[計计和]|小\s*[計计]|共\s*[計计])\s*([:：]|[(（].*)?$"
)
_HINTS = f"{_TOTALS}|sub-?totals?|all|overall|average|mean"
TOTAL_HINT = (
    rf"(?i)^({_HINTS})($|[ :(])|( |-|grand)({_TOTALS}):?$|sub-?total|^[總总総]|[計计和總总]\s*([:：]|[(（].*)?$|平均"
)


def narrow(text: str) -> str:
    return text.translate(_NARROWED)


def is_placeholder(text: str) -> bool:
    return bool(PLACEHOLDER.fullmatch(text.replace("0", "9")))


def kind_of(text: str) -> str:
    """One of empty, text, boolean, date, year and number."""
    return "text" if len(text) > 60 else _kind_of(narrow(text))


@lru_cache(maxsize=4096)
def _kind_of(text: str) -> str:
    if not text or is_placeholder(text):
        return "empty"
    if text.lower() in ("true", "false"):
        return "boolean"
    if re.fullmatch(r"(19|20)\d\d", text):
        return "year"
    if any(number_form(text, reading) for reading in DIGITS):
        return "number"
    return "date" if any(date_form(text, order, compact=":" in text) for order in ORDERS) else "text"
