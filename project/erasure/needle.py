"""The text to erase: knowing it in any spelling, and taking it out of stored text without breaking that text's form."""

import base64
import binascii
import json
import re
import unicodedata
from functools import lru_cache
from html.entities import codepoint2name
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from workflows.support import codec, ids
from workflows.support.redaction import storable
from workflows.support.refusals import Invalid
from workflows.support.text_search import spellings_of

MARK = "[erased]"
# Stands for a whole address, so that whatever held one can still be read. No mail can reach this domain.
NO_ADDRESS = "erased@erased.invalid"
SHORTEST, LONGEST = 5, 300

ADDRESS = re.compile(r"[^\s@]+@[^\s@]+")
# These are random, so they say nothing of anyone, and other rows are found by them.
OUR_ID = re.compile(f"[0-9a-f]{{64}}|[{ids.ALPHABET}]{{{ids.LENGTH}}}")
SPACE = r"(?:[\s+]|%(?:25)?(?:20|0a|0d|c2%a0)|\\+(?:[nrt]|u00a0|u3000)|&nbsp;)+"
AFTER_AN_ESCAPE = "|".join(
    f"(?<={escape})"
    for escape in (r"\\[nrt]", r"\\x[0-9a-f]{2}", r"\\u[0-9a-f]{4}", "%[0-9a-f]{2}", "%25[0-9a-f]{2}", "=(?:20|3c|3d)")
)
HAS_BYTES = re.compile(r'"\$\\*": ?\\*"bytes')
# The codec's tags whose text may be any text. A date or a decimal with a mark in it could not be read back.
FREE_TEXT = ("html", "path")


class Needle:
    def __init__(self, text: str) -> None:
        text = " ".join(unicodedata.normalize("NFC", text).split())
        if len(text) > LONGEST or storable(text) != text:
            raise Invalid(_("Give plain text of at most %(most)d characters.") % {"most": LONGEST})
        spelt = "".join(map(_any_spelling, text))
        # For a database's own file, in which one column runs into the next.
        self.anywhere = re.compile(spelt, re.IGNORECASE)
        self.pattern = re.compile(_start(text) + spelt + _end(text), re.IGNORECASE)
        self._require_particular(text)
        # All the actions of a batch have the same long evidence.
        self._erased = lru_cache(maxsize=32)(self._erase)

    def __repr__(self) -> str:
        return "<Needle>"

    def _require_particular(self, text: str) -> None:
        if sum(3 if unicodedata.east_asian_width(each) == "W" else 1 for each in text if each.isalnum()) < SHORTEST:
            raise Invalid(_("That is too short to mean one person. Give a whole address, name or number."))
        # Our own words are the names of keys and statuses in what is stored.
        ours = (settings.ASSETS / "locale/zh_Hant/LC_MESSAGES/django.po").read_text()
        if self.anywhere.search(MARK + NO_ADDRESS) or (re.fullmatch(r"[^\W\d]+", text) and self.anywhere.search(ours)):
            raise Invalid(_("That word is too common to mean one person. Give a whole address, name or number."))

    def is_in(self, stored: str) -> bool:
        return self.taken_from(stored) != stored

    def taken_from(self, stored: str) -> str:
        """Plain text or JSON. What doesn't hold the text comes back exactly as it was."""
        if not (self.anywhere.search(stored) or HAS_BYTES.search(stored)) or OUR_ID.fullmatch(stored):
            return stored
        return self._erased(stored)

    def _erase(self, stored: str) -> str:
        try:
            tree = json.loads(stored) if stored.startswith(("{", "[", '"')) else None
            if tree is not None:
                erased = codec.as_text(self.taken_from_value(tree))
                return stored if erased == codec.as_text(tree) else erased
        except (ValueError, RecursionError):
            pass
        erased = self.pattern.sub(MARK, stored)
        return NO_ADDRESS if erased != stored and ADDRESS.fullmatch(stored) and stored.isascii() else erased

    def taken_from_json(self, stored: str) -> str:
        """For a column that must stay JSON, even if it is one number."""
        erased = self.taken_from(stored)
        return json.dumps(MARK) if erased != stored and stored[0] in "-0123456789" else erased

    def taken_from_value(self, value: Any) -> Any:
        if isinstance(value, dict) and {"$", "v"} <= value.keys():
            return self._taken_from_tagged(value)
        match value:
            case str():
                return self.taken_from(value)
            case int() | float() if not isinstance(value, bool):
                return MARK if self.pattern.search(str(value)) else value
            case list():
                return [self.taken_from_value(each) for each in value]
            case dict():
                return {self.taken_from(key): self.taken_from_value(each) for key, each in value.items()}
        return value

    def _taken_from_tagged(self, value: dict[str, Any]) -> Any:
        """One of the codec's own forms, whose tag and class must stay."""
        content = value["v"]
        if value["$"] == "bytes" and isinstance(content, str):
            return value | {"v": ""} if self._is_in_base64(content) else value
        erased = {key: each if key in ("$", "class") else self.taken_from_value(each) for key, each in value.items()}
        is_spoilt = isinstance(content, str) and erased["v"] != content and value["$"] not in FREE_TEXT
        return erased["v"] if is_spoilt else erased

    def _is_in_base64(self, content: str) -> bool:
        try:
            return bool(self.pattern.search(base64.b64decode(content).decode(errors="ignore")))
        except (binascii.Error, ValueError):
            return bool(self.pattern.search(content))


def _start(text: str) -> str:
    """Ann is not Joann. A number may follow anything, such as its country's code, and Chinese has no spaces."""
    if ADDRESS.fullmatch(text):
        return rf"(?:(?<![a-z0-9])(?<![a-z0-9]\.)|{AFTER_AN_ESCAPE})"
    return rf"(?:(?<![a-z])|{AFTER_AN_ESCAPE})" if re.match("[A-Za-z]", text) else ""


def _end(text: str) -> str:
    """Lee is not Leeds, 12345 is not 123456, and .co is neither .com nor .co.uk. More letters have run into it."""
    if ADDRESS.fullmatch(text):
        return r"(?!(?:[a-z]|\.(?-i:[a-z]{2}|[A-Z]{2}))(?![a-z]))"
    return "(?![0-9])" if text[-1:].isdecimal() else "(?![a-z])" if re.search("[A-Za-z]$", text) else ""


def _any_spelling(character: str) -> str:
    if character == " ":
        return SPACE
    forms = ["".join(map(_any_escape, spelling)) for spelling in spellings_of(character)]
    return f"(?:{'|'.join(forms)})"


def _any_escape(character: str) -> str:
    """As it is, and as JSON, Markdown, a URL or HTML would write it. JSON and URLs may be nested."""
    if character.isascii() and character.isalnum():
        return character
    code, units = ord(character), character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    forms = [
        (r"\\*" if character.isascii() else "") + re.escape(character),
        "".join(rf"\\+u{unit}" for unit in units),
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="surrogatepass")),
        f"&(?:#0*{code}|#x0*{code:x}|{codepoint2name.get(code, 'apos' if code == 39 else '(?!)')});",
    ]
    return f"(?:{'|'.join(forms)})"
