"""What a message says. It is a stranger's, so this runs in a sandbox, and uses no model."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from email import message_from_bytes
from email.header import decode_header
from email.message import Message
from email.parser import HeaderParser
from email.utils import getaddresses
from hashlib import sha256
from mimetypes import guess_extension
from typing import Any

from workflows.mail.addresses import MESSAGE_ID
from workflows.sources.text import clean, decode, shorten
from workflows.support.refusals import Invalid

LONGEST_TEXT, LONGEST_HEADER, MOST_ADDRESSES = 100_000, 20_000, 100
RETURNED = ("message/rfc822", "text/rfc822-headers", "message/global", "message/global-headers")
SIGNATURES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")
COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|\((?:[^()\\]|\\.)*\)')


@dataclass
class Letter:
    # The same for every copy of one message, whatever route it took.
    mark: str
    # Each header's values, by its name in lower case, topmost first.
    headers: dict[str, list[str]]
    sender: str
    sender_name: str
    has_one_sender: bool
    reply_to: str
    to: list[str]
    cc: list[str]
    subject: str
    message_id: str
    references: list[str]
    text: str = ""
    attachments: list[tuple[str, bytes]] = field(default_factory=list)
    is_report: bool = False
    # For a report of delivery: the Message-ID that it is about, and a line for each recipient who did not get that.
    returned_id: str = ""
    failures: list[str] = field(default_factory=list)

    def first(self, header: str) -> str:
        return self.headers.get(header, [""])[0].strip().lower()


def read(raw: bytes) -> Letter:
    message = message_from_bytes(raw)
    letter = _envelope(message, re.split(rb"\r?\n\r?\n", raw, maxsplit=1)[-1])
    if message.get_content_type() == "multipart/report":
        _read_report(message, letter)
    else:
        texts: list[str] = []
        _read_part(message, texts, letter.attachments)
        letter.text = shorten("\n\n".join(filter(None, texts)), LONGEST_TEXT)
    return letter


def old_mark(headers: bytes) -> str:
    """What a message is known by when only its headers have been fetched."""
    return _mark(HeaderParser().parsestr(headers[:LONGEST_HEADER].decode("ascii", "surrogateescape")), b"old")


def is_verified(letter: Letter, provider: str) -> bool:
    """Whether the provider found that the From domain sent it. Senders can write this header too, so only the
    topmost counts, and only if it bears the provider's name. Microsoft's bears none, which `*` stands for."""
    said = letter.first("authentication-results")
    while (plainer := COMMENT.sub(" ", said)) != said:
        said = plainer
    name, *results = (part.split() for part in said.split(";"))
    dmarc = [words for words in results if words and words[0].startswith("dmarc=")]
    from_them = f"header.from={letter.sender.rpartition('@')[2].lower()}"
    is_theirs = bool(provider) and (provider == "*" or name[:1] == [provider.lower()])
    return (
        is_theirs and letter.has_one_sender and [each[0] for each in dmarc] == ["dmarc=pass"] and from_them in dmarc[0]
    )


def _envelope(message: Message, body: bytes) -> Letter:
    headers: dict[str, list[str]] = {}
    for name, value in message.raw_items():
        headers.setdefault(name.lower(), []).append(_unfolded(value, message.get_content_charset() or ""))

    def people(header: str) -> list[tuple[str, str]]:
        found = getaddresses(headers.get(header, []))
        return [(name, _one_line(address)) for name, address in found if "@" in address][:MOST_ADDRESSES]

    def ids(header: str) -> list[str]:
        return MESSAGE_ID.findall(" ".join(headers.get(header, [])))

    senders = people("from")
    name, sender = senders[0] if senders else ("", "")
    return Letter(
        mark=_mark(message, body.replace(b"\r\n", b"\n").strip()),
        headers=headers,
        sender=sender,
        sender_name=shorten(_words(name), 200),
        has_one_sender=len(senders) == len(headers.get("from", [])) == 1,
        reply_to=next((address for _name, address in people("reply-to")), ""),
        to=[address for _name, address in people("to")],
        cc=[address for _name, address in people("cc")],
        subject=shorten(_words(headers.get("subject", [""])[0]), 900),
        message_id=next(iter(ids("message-id")), ""),
        references=ids("references") or ids("in-reply-to")[:1],
    )


def _mark(message: Message, body: bytes) -> str:
    named = sorted((name.lower(), "".join(value.split())) for name, value in message.raw_items())
    known_by = [pair for pair in named if pair[0] in ("message-id", "from", "date", "subject")]
    return sha256(ascii(known_by).encode() + body).hexdigest()


def _read_part(part: Message, texts: list[str], attachments: list[tuple[str, bytes]]) -> None:
    kind, name = part.get_content_type(), part.get_filename()
    inner: Any = part.get_payload()
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        for each in _one_version(inner) if kind == "multipart/alternative" else inner:
            _read_part(each, texts, attachments)
    elif part.is_multipart():
        attachments.append((_words(_unfolded(name or "message.eml")), b"".join(each.as_bytes() for each in inner)))
    elif (
        not name
        and part.get_content_disposition() != "attachment"
        and kind.startswith(("text/plain", "text/html", "multipart/"))
    ):
        texts.append(_text_of(part))
    elif kind not in SIGNATURES:
        name = _words(_unfolded(name)) if name else f"attachment{guess_extension(kind) or ''}"
        attachments.append((name, _bytes_of(part)))


def _one_version(versions: list[Message]) -> list[Message]:
    """The plain text if it says anything, or else the richest. Some programs put the attachments in that one."""
    plain = [each for each in versions if each.get_content_type() == "text/plain" and _bytes_of(each).strip()]
    if not plain:
        return versions[-1:]
    return [plain[0], *(part for each in versions for part in each.walk() if part.get_filename())]


def _text_of(part: Message) -> str:
    text = _decoded(_bytes_of(part), part.get_content_charset() or "")
    if part.get_content_type() == "text/html" and text.strip():
        from inscriptis import get_text
        from inscriptis.css_profiles import CSS_PROFILES
        from inscriptis.model.config import ParserConfig

        text = clean(get_text(text, ParserConfig(css=CSS_PROFILES["strict"])))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in text.splitlines())).strip()


def _read_report(message: Message, letter: Letter) -> None:
    letter.is_report = True
    for part in message.walk():
        blocks: Any = part.get_payload() if part.is_multipart() else [message_from_bytes(_bytes_of(part))]
        if part.get_content_type() == "message/delivery-status":
            failed = [each for each in blocks if str(each.get("Action", "")).strip().lower().startswith("failed")]
            letter.failures += [_failure(each) for each in failed[:MOST_ADDRESSES]]
        elif part.get_content_type() in RETURNED and blocks and not letter.returned_id:
            letter.returned_id = next(iter(MESSAGE_ID.findall(str(blocks[0].get("Message-ID", "")))), "")
    letter.returned_id = letter.returned_id or next(reversed(letter.references), "")


def _failure(block: Message) -> str:
    who, status, said = (str(block.get(name, "")) for name in ("Final-Recipient", "Status", "Diagnostic-Code"))
    return shorten(_one_line(f"{who.rpartition(';')[2]}: {said.partition(';')[2] or said or status}"), 400)


def _bytes_of(part: Message) -> bytes:
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _decoded(data: bytes, charset: str) -> str:
    """Mail often names a character set that is wrong, or narrower than the one that it uses."""
    with suppress(Invalid, LookupError, ValueError):
        if data.isascii() and charset:  # As ISO-2022-JP is.
            return clean(data.decode(charset))
        return decode(data, "cp1252" if charset in ("iso-8859-1", "latin1") else charset)
    with suppress(Invalid):
        return decode(data)
    return clean(data.decode(errors="replace"))


def _unfolded(value: str, charset: str = "") -> str:
    text = re.sub(r"\r?\n", "", value[:LONGEST_HEADER])
    return clean(text) if text.isascii() else _decoded(text.encode(errors="surrogateescape"), charset)


def _words(text: str) -> str:
    """With its encoded words decoded. One character may be split between two of them."""

    def decoded(found: re.Match[str]) -> str:
        with suppress(Exception):
            return "".join(_decoded(data, charset or "") for data, charset in decode_header(found[0]))
        return found[0]

    word = r"=\?[^?\s]+\?[bqBQ]\?[^?]*\?="
    return _one_line(re.sub(rf"{word}(?:\s*{word})*", decoded, text, flags=re.ASCII))


def _one_line(text: str) -> str:
    return " ".join("".join(" " if unicodedata.category(each) == "Cc" else each for each in clean(text)).split())
