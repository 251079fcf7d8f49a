"""Turning bytes into text, and deciding when two spellings are the same word."""

import re
import unicodedata

from django.conf import settings
from django.utils.translation import gettext as _

from workflows.refusals import Invalid

HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
CJK = HAN + "\u3040-\u30ff\uac00-\ud7af"

# Characters that people in Taiwan and Hong Kong write interchangeably.
_VARIANTS = dict(zip("汙臺裏峯羣綫衞爲着啓眞麪鷄牀温户説", "污台裡峰群線衛為著啟真麵雞床溫戶說", strict=True))
_VARIANT = re.compile(f"[{''.join(_VARIANTS)}]")
_UNSTORABLE = re.compile("[\x00\x1a\ud800-\udfff\ufeff\u200b]")
# Big5's everyday characters, less those that are also Western text, such as “°C”, “¿Q” and “Än”.
_PLAINLY_BIG5 = re.compile(
    rb"(?:[\x00-\x7f]++|[\xc7-\xfe].|[\xa1\xa9\xab\xb0\xb4\xb5\xb7\xbf-\xc6][\x40-\x7e])*+[\xa1-\xc6]", re.DOTALL
)


def encoding_of(data: bytes) -> str:
    import chardet

    allowed = settings.COUNTERSIGN_ENCODINGS
    found = chardet.detect(data, include_encodings=allowed, max_bytes=len(data) or 1, compat_names=False)["encoding"]
    if not found:
        raise not_text()
    # The library has one name for all of Big5, and misses it in a file with few Chinese words.
    if found == "big5hkscs" or (found == "cp1252" and _PLAINLY_BIG5.match(data)):
        if _fits(data, "cp950"):
            return "cp950"
        # Hong Kong's additions leave so few gaps that a file in GBK also fits, as rare characters.
        leads = re.findall(rb"([\x80-\xff]).", data[:1_000_000], re.DOTALL)
        if found == "big5hkscs" and sum(b"\xa1" <= lead <= b"\xc6" for lead in leads) < len(leads) * 0.75:
            raise not_text()
    return found


def rival_readings(data: bytes, encoding: str) -> tuple[str, str] | None:
    """A word as Big5 and as Windows-1252, if the file could well be either."""
    if encoding not in ("cp950", "cp1252") or _PLAINLY_BIG5.match(data):
        return None
    if not (_fits(data, "cp950") and _fits(data, "cp1252")):
        return None
    word = re.search(rb"[A-Za-z]{0,12}(?:[\x80-\xff].[A-Za-z]{0,12}){1,6}", data)
    return word and (word[0].decode("cp950"), word[0].decode("cp1252"))


def _fits(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeError:
        return False
    return True


def decode(data: bytes) -> str:
    try:
        return clean(data.decode(encoding_of(data)))
    except UnicodeError as error:
        raise not_text() from error


def not_text() -> Invalid:
    return Invalid(_("This file is not text in an encoding that can be read here. Save it as UTF-8 and try again."))


def clean(text: str) -> str:
    """Remove differences that nobody can see, and what a database would refuse."""
    return unicodedata.normalize("NFC", _UNSTORABLE.sub("", text).replace("\xa0", " ").replace("\u202f", " "))


def fold(text: str) -> str:
    """The same for texts that differ only by case, width or a variant character."""
    return _VARIANT.sub(lambda match: _VARIANTS[match[0]], unicodedata.normalize("NFKC", text).casefold())


def shorten(text: str, length: int = 80) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
