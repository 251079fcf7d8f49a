"""A file that a run keeps or an action carries. Stored text holds only its name, size and digest."""

import base64
import mimetypes
import re
import unicodedata
from pathlib import PurePosixPath
from typing import Any, Self

from django.utils.translation import gettext as _
from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

from workflows.files import spreadsheets, store
from workflows.support.errors import PermanentError

MOST_BYTES = 20_000_000
LONGEST_NAME = 150
DIGEST = re.compile(r"[0-9a-f]{64}")


class BadFile(PermanentError, ValueError):
    """To a step it is a failure that no retry mends, and to pydantic an invalid value."""


class File:
    """Its bytes are stored the first time that it is written as JSON: into a run's state, or an action's payload."""

    __slots__ = ("_data", "_digest", "_name", "_size")

    def __init__(self, name: str, data: bytes | str) -> None:
        if not isinstance(name, str) or not isinstance(data, bytes | bytearray | memoryview | str):
            raise BadFile(_("A file takes a name, and then its contents as bytes or text."))
        content = data.encode() if isinstance(data, str) else bytes(data)
        self._name, self._size = _plain_name(name), len(content)
        check_size(self._name, self._size)
        self._data: bytes | None = content
        self._digest = store.digest_of(content)

    @classmethod
    def from_table(cls, name: str, table: Any) -> Self:
        """What `query` returned, as a workbook if the name ends in `.xlsx`, or as CSV if it ends in `.csv`."""
        return cls(name, spreadsheets.write(name, getattr(table, "result", table)))

    @property
    def name(self) -> str:
        return self._name

    @property
    def size(self) -> int:
        return self._size

    @property
    def digest(self) -> str:
        return self._digest

    @property
    def content_type(self) -> str:
        """By its name alone, since that is what the reviewer saw."""
        kind, compression = mimetypes.guess_type(self.name)
        # A mail reader would show these as part of the message, and they may not be sent as base64.
        is_plain_data = kind and not compression and not kind.startswith(("message/", "multipart/"))
        return spreadsheets.TYPES.get(PurePosixPath(self.name.lower()).suffix) or (
            kind if kind and is_plain_data else "application/octet-stream"
        )

    def read(self) -> bytes:
        data = store.get(self.digest, self.name) if self._data is None else self._data
        if len(data) != self.size:
            raise BadFile(_("The file “%(name)s” is not of the size that is given for it.") % {"name": self.name})
        return data

    def __repr__(self) -> str:
        return f"<File {self.name!r}, {self.size:,} bytes>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, File) and (self.name, self.digest) == (other.name, other.digest)

    def __hash__(self) -> int:
        return hash(self.digest)

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: Any, _handler: GetCoreSchemaHandler) -> CoreSchema:
        writer = core_schema.plain_serializer_function_ser_schema(to_json, when_used="json")
        return core_schema.no_info_plain_validator_function(from_json, serialization=writer)

    @classmethod
    def __get_pydantic_json_schema__(cls, _schema: CoreSchema, _handler: GetJsonSchemaHandler) -> dict[str, Any]:
        texts = {name: {"type": "string"} for name in ("name", "content", "digest")}
        return {
            "type": "object",
            "format": "file",
            "description": "Give `name`, and `content` in base64. It is read back with `size` and `digest` instead.",
            "properties": {**texts, "size": {"type": "integer"}},
            "required": ["name"],
        }


def check_size(name: str, size: int) -> None:
    if size > MOST_BYTES:
        message = _("“%(name)s” is larger than the limit of %(limit)d MB.")
        raise BadFile(message % {"name": name[:LONGEST_NAME], "limit": MOST_BYTES // 1_000_000})


def to_json(file: File) -> dict[str, Any]:
    if file._data is not None:
        store.put(file.digest, file._data)
    return {"name": file.name, "size": file.size, "digest": file.digest}


def from_json(value: Any) -> File:
    match value:
        case File():
            return value
        case {"name": str(name), "content": str(content)}:
            try:
                data = base64.b64decode("".join(content.split()), validate=True)
            except ValueError:
                raise BadFile(_("The content of “%(name)s” is not base64.") % {"name": _plain_name(name)}) from None
            return File(name, data)
        case {"name": str(name), "size": int(size), "digest": str(digest)} if DIGEST.fullmatch(digest):
            file = File.__new__(File)
            file._name, file._size, file._digest, file._data = _plain_name(name), size, digest, None
            return file
    raise BadFile(_("A file is an object with a “name”, and its “content” in base64."))


def found_in(value: Any) -> list[File]:
    """The files that a value in JSON's own types names, at any depth."""
    if isinstance(value, dict) and value.keys() == {"name", "size", "digest"}:
        try:
            return [from_json(value)]
        except BadFile:
            return []
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [file for item in items for file in found_in(item)]


def _plain_name(name: str) -> str:
    """Without a folder, or the unseen characters that can make “exe.pdf” of “fdp.exe”. Its ending is always kept."""
    seen = "".join(each for each in " ".join(name.split()) if unicodedata.category(each) not in ("Cc", "Cf", "Cs"))
    # A mail reader would decode "=?…?=" into some other name than the one that was approved.
    last = re.split(r"[/\\]", seen)[-1].replace("=?", "=_").strip(". ") or "file"
    return last if len(last) <= LONGEST_NAME else f"{last[: LONGEST_NAME - 21]}…{last[-20:]}"
