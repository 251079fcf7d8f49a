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


def encoding_of(data: bytes) -> str:
    import chardet

    allowed = settings.COUNTERSIGN_ENCODINGS
    found = chardet.detect(data, include_encodings=allowed, max_bytes=len(data) or 1, compat_names=False)["encoding"]
    if not found:
        raise not_text()
    # The library has one name for all of Big5. People's files are in the Windows form of it.
    return found.replace("big5hkscs", "cp950")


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
