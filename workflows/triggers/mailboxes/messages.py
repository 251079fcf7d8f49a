"""What a message says. It is a stranger's, so this runs in a sandbox, and uses no model."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from email import message_from_bytes
from email.message import Message
from email.parser import HeaderParser
from hashlib import sha256
from mimetypes import guess_extension
from typing import Any

from workflows.mail.addresses import MESSAGE_ID, OUR_MESSAGE_ID
from workflows.sources.text import clean, shorten
from workflows.triggers.mailboxes.headers import LONGEST_HEADER, decoded, one_line, people, unfolded, words

LONGEST_TEXT, MOST_ADDRESSES = 100_000, 100
TEXTS = ("text/plain", "text/html", "multipart/")
STATUSES = ("message/delivery-status", "message/global-delivery-status")
# How qmail, and Yahoo after it, list each recipient whom they have given up on.
GIVEN_UP = re.compile(r"^<([^<>\s]+@[^<>\s]+)>:\n((?:.+\n?)*)", re.MULTILINE)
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

    @property
    def is_a_servers(self) -> bool:
        is_named_so = self.sender.lower().startswith(("mailer-daemon@", "postmaster@"))
        return is_named_so or self.first("return-path").replace(" ", "") == "<>"


def read(raw: bytes) -> Letter:
    message = message_from_bytes(raw)
    letter = _envelope(message, re.split(rb"\r?\n\r?\n", raw, maxsplit=1)[-1])
    kinds = {part.get_content_type() for part in _leaves(message)}
    # A gateway may wrap a report. A person may attach one, and is asking about it.
    if message.get_content_type() == "multipart/report" or (letter.is_a_servers and kinds & {*STATUSES}):
        _read_report(message, letter)
    else:
        texts: list[str] = []
        _read_part(message, texts, letter.attachments)
        letter.attachments = list(dict.fromkeys(letter.attachments))
        letter.text = shorten("\n\n".join(filter(None, texts)), LONGEST_TEXT)
        if letter.is_a_servers:
            _read_report_in_words(letter)
    if letter.failures and not letter.returned_id:
        quoted = re.search(rf"(?im)^message-id:\s*({OUR_MESSAGE_ID.pattern})", raw.decode("latin1"))
        letter.returned_id = quoted[1] if quoted else next(reversed(letter.references), "")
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
        headers.setdefault(name.lower(), []).append(unfolded(value, message.get_content_charset() or ""))

    def named_in(header: str) -> list[tuple[str, str]]:
        return list(people(",".join(headers.get(header, []))))[:MOST_ADDRESSES]

    def ids(header: str) -> list[str]:
        return MESSAGE_ID.findall(" ".join(headers.get(header, [])))

    senders, reply_to = named_in("from"), [address for _name, address in named_in("reply-to")]
    name, sender = senders[0] if senders else ("", "")
    return Letter(
        mark=_mark(message, body.replace(b"\r\n", b"\n").strip()),
        headers=headers,
        sender=sender,
        sender_name=shorten(name, 200),
        has_one_sender=len(senders) == len(headers.get("from", [])) == 1,
        reply_to=min(reply_to, key=lambda address: address.lower() != sender.lower(), default=""),
        to=[address for _name, address in named_in("to")],
        cc=[address for _name, address in named_in("cc")],
        subject=shorten(words(headers.get("subject", [""])[0]), 900),
        message_id=next(iter(ids("message-id")), ""),
        references=ids("references") or ids("in-reply-to")[:1],
    )


def _mark(message: Message, body: bytes) -> str:
    named = sorted((name.lower(), "".join(value.split())) for name, value in message.raw_items())
    known_by = [pair for pair in named if pair[0] in ("message-id", "from", "date", "subject")]
    return sha256(ascii(known_by).encode() + body).hexdigest()


def _read_part(part: Message, texts: list[str], attachments: list[tuple[str, bytes]]) -> None:
    kind = part.get_content_type()
    inner: Any = part.get_payload()
    if _has_parts(part):
        for each in _one_version(inner) if kind == "multipart/alternative" else inner:
            _read_part(each, texts, attachments)
    elif _is_text(part):
        texts.append(_text_of(part))
    elif kind not in SIGNATURES:
        usual = "message.eml" if part.is_multipart() else f"attachment{guess_extension(kind) or ''}"
        attachments.append((_file_name(part) or usual, _bytes_of(part)))


def _one_version(versions: list[Message]) -> list[Message]:
    """The plain text if it says anything, or else the richest, and the files and invitations of all the others."""
    readable = [each for each in versions if any(_is_text(part) and _bytes_of(part).strip() for part in _leaves(each))]
    chosen = [each for each in readable if each.get_content_type() == "text/plain"][:1] or readable[-1:]
    others = (part for each in versions if each not in chosen for part in _leaves(each))
    return [*chosen, *(part for part in others if not _is_text(part))]


def _has_parts(part: Message) -> bool:
    return part.get_content_maintype() == "multipart" and part.is_multipart()


def _leaves(part: Message) -> Iterator[Message]:
    """A forwarded message is one of them."""
    inner: Any = part.get_payload()
    yield from (leaf for each in inner for leaf in _leaves(each)) if _has_parts(part) else [part]


def _is_text(part: Message) -> bool:
    is_a_file = _file_name(part) or part.get_content_disposition() == "attachment"
    return not is_a_file and part.get_content_type().startswith(TEXTS)


def _file_name(part: Message) -> str:
    """Python would lose a name that is written in raw bytes."""
    readable = Message()
    for name, value in part.raw_items():
        if name.lower() in ("content-type", "content-disposition"):
            readable[name] = unfolded(value)
    return words(readable.get_filename() or "")


def _text_of(part: Message) -> str:
    text = decoded(_bytes_of(part), part.get_content_charset() or "")
    if part.get_content_type() == "text/html" and text.strip():
        from inscriptis import get_text
        from inscriptis.css_profiles import CSS_PROFILES
        from inscriptis.model.config import ParserConfig

        # The parser would stop there, and programs add a signature or a quoted message after it.
        text = re.sub(r"(?i)</(?:body|html)\s*>", "", text)
        text = clean(get_text(text, ParserConfig(css=CSS_PROFILES["strict"])))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in text.splitlines())).strip()


def _read_report(message: Message, letter: Letter) -> None:
    letter.is_report = True
    for part in _leaves(message):
        if part.get_content_type() in STATUSES:
            blocks = [message_from_bytes(each) for each in re.split(rb"\r?\n\s*\n", _bytes_of(part).strip())]
            failed = [each for each in blocks if str(each.get("Action", "")).strip().lower().startswith("failed")]
            letter.failures += [_failure(each) for each in failed[:MOST_ADDRESSES]]
        elif part.get_content_type() in RETURNED and not letter.returned_id:
            returned = message_from_bytes(_bytes_of(part))
            letter.returned_id = next(iter(MESSAGE_ID.findall(str(returned.get("Message-ID", "")))), "")


def _read_report_in_words(letter: Letter) -> None:
    """From a server that writes no standard report. Neither of these shapes is used for a delay."""
    failed = [address for each in letter.headers.get("x-failed-recipients", []) for _name, address in people(each)]
    found = [(each, letter.text.partition(each)[2].lstrip(">:").strip().partition("\n\n")[0]) for each in failed]
    if not found and letter.first("subject").startswith("failure notice"):
        found = GIVEN_UP.findall(letter.text)
    letter.failures = [shorten(one_line(f"{who}: {why}"), 400) for who, why in found[:MOST_ADDRESSES]]


def _failure(block: Message) -> str:
    fields = {name.lower(): unfolded(value) for name, value in block.raw_items()}
    who, status, said = (fields.get(name, "") for name in ("final-recipient", "status", "diagnostic-code"))
    return shorten(one_line(f"{who.rpartition(';')[2]}: {said.partition(';')[2] or said or status}"), 400)


def _bytes_of(part: Message) -> bytes:
    if not part.is_multipart():
        data = part.get_payload(decode=True)
        return data if isinstance(data, bytes) else b""
    # Python has parsed it as a message, even if it is one in base64.
    inner: Any = part.get_payload()
    whole = b"".join(each.as_bytes() for each in inner)
    if str(part.get("Content-Transfer-Encoding", "")).strip().lower() == "base64":
        with suppress(ValueError):
            return b64decode(b"".join(whole.split()), validate=True)
    return whole
