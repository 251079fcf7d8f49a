"""Whether a file holds the text. A file may be a stranger's, so all but plain text is opened in the sandbox."""

import email
import gzip
import io
import re
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from workflows.sources import sandbox
from workflows.sources.text import ENCODINGS
from workflows.support.refusals import Invalid

PACKED = (b"PK\x03\x04", b"%PDF-", b"PAR1", b"\x1f\x8b")
MAIL = re.compile(rb"(?im)^content-transfer-encoding:")
PICTURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"II*\0", b"MM\0*")
# Word and Excel cut a text wherever its style changes. Only these tags really end one.
END_OF_TEXT, TAG = re.compile(r"</(?:\w+:)?(?:p|si|c|tc|td)>"), re.compile(r"<[^<>]*>")
DEEPEST, PIECE, OVERLAP = 3, 8_000_000, 20_000


def holds(data: bytes, pattern: re.Pattern[str]) -> bool | None:
    """None if it can't be told: the file is a picture, a scan, locked or damaged."""
    try:
        if data.startswith(PACKED) or MAIL.search(data, 0, 100_000):
            return sandbox.read_file(_unpacked_holds, data, pattern)
    except (Invalid, RuntimeError):
        return _plainly_holds(data, pattern) or None
    return _plainly_holds(data, pattern) or (None if data.startswith(PICTURES) else False)


def has_traces(path: Path, pattern: re.Pattern[str]) -> bool:
    """In another process, because closing SQLite's file in this one would drop the locks of all its connections."""
    try:
        return sandbox.read_file(_has_traces, path, pattern)
    except (Invalid, RuntimeError):
        return True


def _has_traces(path: Path, pattern: re.Pattern[str]) -> bool:
    with path.open("rb") as file:
        piece = b""
        while more := file.read(PIECE):
            piece = piece[-OVERLAP:] + more
            if pattern.search(piece.replace(b"\0", b"").decode(errors="ignore")):
                return True
    return False


def _plainly_holds(data: bytes, pattern: re.Pattern[str]) -> bool:
    return any(pattern.search(form) for text in _decodings(data) for form in _forms(text))


def _decodings(data: bytes) -> Iterator[str]:
    try:
        yield data.decode()
    except UnicodeError:
        if data.startswith(PICTURES):
            yield data.decode(errors="replace")
            return
        yield from (data.decode(encoding, "replace") for encoding in ENCODINGS)
    if b"\0" in data:
        yield from (data[start:].decode("utf-16-le", "replace") for start in (0, 1))
        yield data.decode("utf-16-be", "replace")


def _forms(text: str) -> Iterator[str]:
    yield text
    if text.lstrip("\ufeff \r\n").startswith("<"):
        yield TAG.sub("", END_OF_TEXT.sub("\0", text))
    elif "BEGIN:V" in text[:100]:
        yield re.sub(r"\r?\n[ \t]", "", text)  # A calendar folds its long lines.


def _unpacked_holds(data: bytes, pattern: re.Pattern[str], depth: int = 0) -> bool:
    """Inside the sandbox. It raises if the file can't be read."""
    if not data.startswith(PACKED) and _plainly_holds(data, pattern):
        return True
    if data.startswith(PACKED) and pattern.search(data.decode(errors="replace")):
        return True
    return depth < DEEPEST and any(_unpacked_holds(part, pattern, depth + 1) for part in _parts(data))


def _parts(data: bytes) -> Iterator[bytes]:
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield from map(archive.read, archive.infolist())
    elif data.startswith(b"\x1f\x8b"):
        yield gzip.decompress(data)
    elif data.startswith((b"%PDF-", b"PAR1")):
        with tempfile.NamedTemporaryFile() as file:
            file.write(data)
            file.flush()
            yield from map(str.encode, (_pages if data.startswith(b"%PDF-") else _cells)(Path(file.name)))
    elif MAIL.search(data, 0, 100_000):
        contents = (part.get_payload(decode=True) for part in email.message_from_bytes(data).walk())
        yield from (content for content in contents if isinstance(content, bytes))


def _pages(path: Path) -> Iterator[str]:
    from workflows.sources.documents.formats import read_pages

    text = "\n".join(paragraph.text for page in read_pages(path, "file.pdf") for paragraph in page)
    if not text:
        raise ValueError("It is a scan.")
    yield text


def _cells(path: Path) -> Iterator[str]:
    import duckdb

    with duckdb.connect(config={"threads": 1, "temp_directory": "", "autoinstall_known_extensions": False}) as db:
        rows = db.execute("SELECT COLUMNS(*)::VARCHAR FROM read_parquet(?)", [str(path)])
        while some := rows.fetchmany(10_000):
            yield "|".join(cell for row in some for cell in row if cell)
