"""Turning bytes into text, and deciding when two spellings are the same word."""

import codecs
import io
import re
import unicodedata
from collections import Counter
from itertools import islice

from django.conf import settings
from django.utils.translation import gettext as _

from workflows.sources.readings import Reading, beside_utf8, in_doubt
from workflows.support.refusals import Invalid

HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
CJK = HAN + "\u3040-\u30ff\uac00-\ud7af"

# Characters that people in Taiwan and Hong Kong write interchangeably.
_VARIANTS = dict(zip("汙臺裏峯羣綫衞爲着啓眞麪鷄牀温户説", "污台裡峰群線衛為著啟真麵雞床溫戶說", strict=True))
_VARIANT = re.compile(f"[{''.join(_VARIANTS)}]")
_UNSTORABLE = re.compile("[\x00\x1a\ud800-\udfff\ufeff\u200b]")

# The encodings that a person can choose, by Python's names for them.
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp950": "Big5",
    "big5hkscs": "Big5-HKSCS",
    "gb18030": "GBK",
    "cp932": "Shift-JIS",
    "cp949": "EUC-KR",
    "cp1252": "Windows-1252",
    "cp1250": "Windows-1250",
    "cp1251": "Windows-1251",
    "cp1253": "Windows-1253",
    "cp1254": "Windows-1254",
    "cp1255": "Windows-1255",
    "cp1256": "Windows-1256",
    "cp874": "Windows-874",
    "mac-roman": "Mac Roman",
}
# After a byte that is not ASCII, a bar may be the second half of a character.
_BETWEEN_CELLS = re.compile(rb"[\r\n,;\t]|(?<![\x80-\xff])[|~^]")
# The library has one name for both. Windows' own is meant, unless the text has Hong Kong's characters.
_CODECS = {"big5hkscs": ("cp950", "big5hkscs")}
# Most Big5 fits Windows' own Korean, so only the standard's narrower set is taken as a sign of it.
_READ_AS = {"euc_kr": "cp949"}


def encoding_of(data: bytes, chosen: str = "") -> str:
    """A `chosen` encoding outlives the file that it was chosen for, so it gives way to Unicode, if that is certain."""
    found = likely_encodings(data)
    if chosen and (chosen in found or not (len(found) == 1 and found[0].startswith("utf"))):
        return chosen
    if not found:
        raise not_text()
    return found[0]


def likely_encodings(data: bytes) -> list[str]:
    """The encoding to use, and then those that read the text otherwise and that can't be ruled out."""
    import chardet
    from chardet.registry import lookup_encoding

    sample = _sample(data)
    allowed = [lookup_encoding(name) or name for name in settings.COUNTERSIGN_ENCODINGS]
    found = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=allowed, compat_names=False, no_match_encoding=None
    )
    if found[0]["confidence"] and not found[0]["encoding"]:  # It is not text at all.
        return []
    first = found[0]["encoding"]
    if first and is_unicode(first) and (first != "utf-8" or len(sample) > 1000):
        return [first]
    scores = Counter({each["encoding"]: each["confidence"] for each in found})
    share = max(sum(byte > 127 for byte in sample), 1) / len(sample)
    readings: dict[str, Reading] = {}
    for name in allowed:
        codec = next((each for each in _CODECS.get(name, [name]) if fits(sample, each)), None)
        if codec and not is_unicode(codec):
            reading = readings.setdefault(text := sample.decode(codec), Reading(_READ_AS.get(codec, codec), text, 0))
            reading.score = max(reading.score, scores[name] / share)
    if first == "utf-8":
        return [first, *(each.encoding for each in beside_utf8(sample, list(readings.values())))]
    likely = [each.encoding for each in in_doubt(list(readings.values()))] if readings else []
    others = [each for each in readings.values() if each.encoding != "cp949"]
    if likely[:1] == ["cp949"] and others:
        # Chinese can score higher as Korean. So that rules out nothing, and Big5 stays first if it is in doubt.
        likely.sort(key=lambda each: each != "cp950")
        likely += [each.encoding for each in in_doubt(others) if each.encoding not in likely]
    return likely


def _sample(data: bytes) -> bytes:
    """What the library is shown. UTF-16 can't be cut into cells, and a lone character is scored only if repeated."""
    sample = data[:100_000] if b"\0" in data[:1000] else b" ".join(telling_cells(data)) + b" "
    return sample * 2 if len(sample) <= 3 else sample


def is_unicode(encoding: str) -> bool:
    return encoding.startswith(("utf", "ascii"))


def telling_cells(data: bytes) -> list[bytes]:
    """The first pieces of text that are not ASCII. The rest would only drown them."""
    lines = (line for line in io.BytesIO(data) if not line.isascii())
    cells = (cell for line in lines for cell in _BETWEEN_CELLS.split(line) if not cell.isascii())
    return list(dict.fromkeys(islice(cells, 5_000)))


def fits(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeError:
        return False
    return True


def checked_encoding(name: str) -> str:
    """Python's name for an encoding that a person has named."""
    for codec, label in ENCODINGS.items():
        if re.sub(r"[\W_]", "", name.lower()) in (re.sub(r"\W", "", each.lower()) for each in (codec, label)):
            return codec
    try:
        b"a".decode(name, "ignore")
        return codecs.lookup(name).name
    except (LookupError, ValueError) as error:
        problem = _("“%(name)s” is not an encoding. Use one such as: %(names)s.")
        raise Invalid(problem % {"name": shorten(clean(name)), "names": ", ".join(ENCODINGS.values())}) from error


def decode(data: bytes, encoding: str = "") -> str:
    try:
        return clean(data.decode(encoding_of(data, encoding)))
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
