"""Headers and character sets as mail programs really write them, which is often not as the standards have it."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from email.header import decode_header

from workflows.sources.text import clean, decode, fits
from workflows.support.refusals import Invalid

LONGEST_HEADER = 20_000
WORD = r"=\?[^?\s]+\?[bqBQ]\?[^?]*\?="
QUOTED = r'"(?:[^"\\]|\\.)*"'
PIECE = re.compile(rf"{WORD}|{QUOTED}|\((?:[^()\\]|\\.|\([^()]*\))*\)|<[^<>]*>|.")
BARE = re.compile(rf'(?<![^\s<>:"])(?:{QUOTED}|[^\s<>:"@]+)@[^\s<>"@]+')
# What programs write under each name, where that is more than Python takes the name to mean.
WIDER = {
    name: codec
    for codec, names in {
        "cp1252": ("iso-8859-1", "latin1"),
        "gb18030": ("gb2312", "gbk", "x-gbk"),
        "cp950": ("big5",),
        "cp932": ("shift_jis", "shift-jis", "x-sjis", "windows-31j"),
        "cp949": ("euc-kr", "ks_c_5601-1987"),
        "cp874": ("windows-874", "tis-620"),
        "iso-8859-8": ("iso-8859-8-i",),
    }.items()
    for name in names
}
# With this many good characters beyond ASCII for each broken one, a text is damaged and not wrongly labelled.
GOOD_PER_BROKEN = 10


def people(header: str) -> Iterator[tuple[str, str]]:
    """Each name and bare address. What stands in angle brackets is the address, whatever the name looks like.

    Given `a@x <b@y>`, Python's own parser finds two people in some versions, and nobody in others.
    """
    pieces: list[str] = []
    for piece in [*PIECE.findall(header), ","]:
        if piece not in (",", ";"):
            pieces.append(piece)
            continue
        in_brackets = [each for each in pieces if each.startswith("<") and BARE.search(each)]
        plain = [each for each in pieces if each not in in_brackets and not each.startswith("(")]
        comment = "".join(each[1:-1] for each in pieces if each.startswith("("))
        name = re.sub(QUOTED, lambda found: re.sub(r"\\(.)", r"\1", found[0][1:-1]), "".join(plain))
        for address in BARE.findall("".join(in_brackets or plain)):
            is_quoted = address[0] == address[-1] == "'"
            yield words(name if in_brackets else comment), one_line(address[1:-1] if is_quoted else address)
        pieces = []


def decoded(data: bytes, charset: str) -> str:
    """Mail often names a character set that is wrong, or narrower than the one that it uses."""
    if not data.isascii() and fits(data, "utf-8"):
        return clean(data.decode())
    with suppress(LookupError, ValueError):
        text = data.decode(WIDER.get(charset, charset) or "ascii", "replace")
        broken, beyond_ascii = text.count("\ufffd"), len(text) - len(text.encode("ascii", "ignore"))
        if data.isascii() or beyond_ascii - broken >= broken * GOOD_PER_BROKEN:  # ISO-2022-JP is ASCII.
            return clean(text)
    with suppress(Invalid):
        return decode(data)
    return clean(data.decode(errors="replace"))


def unfolded(value: str, charset: str = "") -> str:
    text = re.sub(r"\r?\n", "", value[:LONGEST_HEADER])
    return clean(text) if text.isascii() else decoded(text.encode(errors="surrogateescape"), charset)


def words(text: str) -> str:
    """With its encoded words decoded. One character may be split between two of them."""

    def plain(found: re.Match[str]) -> str:
        with suppress(Exception):
            return "".join(decoded(data, charset or "") for data, charset in decode_header(found[0]))
        return found[0]

    return one_line(re.sub(rf"{WORD}(?:\s*{WORD})*", plain, text, flags=re.ASCII))


def one_line(text: str) -> str:
    return " ".join("".join(" " if unicodedata.category(each) == "Cc" else each for each in clean(text)).split())
