"""State values as JSON text that gives back the same types.

JSON's own values are written as they are. Anything else is `{"$": tag, "v": …}`. Classes are named by module and
name, and only pydantic models and URLs, dataclasses, named tuples and enums are ever rebuilt. The tags are a stored
format: never change one.
"""

import base64
import dataclasses
import json
import math
import pkgutil
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from django.utils.functional import Promise
from pydantic import AnyUrl, BaseModel, RootModel


class Unstorable(TypeError):
    pass


def dumps(value: Any) -> str:
    try:
        return as_text(_encode(value))
    except RecursionError:
        raise Unstorable("it contains itself, or is nested too deeply") from None
    except ValueError as error:
        raise Unstorable(str(error)) from None


def as_text(tree: Any) -> str:
    # No database stores a lone surrogate, but Python's escape for one is also JSON's.
    return json.dumps(tree, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace").decode()


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_decode)


def plain(text: str) -> Any:
    """The value in JSON's own types, for pages and the API. Needs none of the classes, so old runs always open."""
    return json.loads(text, object_hook=_flatten)


def _encode(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (str, int, bool):
        return value
    if isinstance(value, Enum):
        return _instance("enum", value, _encode(value.value))
    if isinstance(value, str | Promise):
        return str.__str__(str(value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else {"$": "float", "v": repr(float(value))}
    if kind is list:
        return [_encode(item) for item in value]
    if isinstance(value, dict):
        if "$" not in value and all(type(key) is str for key in value):
            return {key: _encode(item) for key, item in value.items()}
        return {"$": "dict", "v": [[_encode(key), _encode(item)] for key, item in value.items()]}
    if isinstance(value, BaseModel):
        return _instance("model", value, _encode(dict(value)))
    if isinstance(value, AnyUrl):
        return _instance("url", value, str(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _instance(
            "dataclass", value, _encode({f.name: getattr(value, f.name) for f in dataclasses.fields(value)})
        )
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return _instance("namedtuple", value, [_encode(item) for item in value])
    if kind is tuple:
        return {"$": "tuple", "v": [_encode(item) for item in value]}
    if kind in (set, frozenset):
        return {"$": kind.__name__, "v": sorted((_encode(item) for item in value), key=repr)}
    if isinstance(value, datetime):
        zone = {"zone": value.tzinfo.key} if isinstance(value.tzinfo, ZoneInfo) else {}
        return {"$": "datetime", "v": value.isoformat(), **zone}
    for tag, (scalar, write, _) in _SCALARS.items():
        if isinstance(value, scalar):
            return {"$": tag, "v": write(value)}
    raise Unstorable(f"a {kind.__name__} has no stored form")


_SCALARS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "timedelta": (timedelta, lambda v: [v.days, v.seconds, v.microseconds], lambda v: timedelta(*v)),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "bytes": (bytes, lambda v: base64.b64encode(v).decode(), base64.b64decode),
    "path": (Path, str, Path),
    "zone": (ZoneInfo, str, ZoneInfo),
}
_BUILT_IN: dict[str, Callable[[Any], Any]] = {
    "float": float, "dict": dict, "tuple": tuple, "set": set, "frozenset": frozenset,
}  # fmt: skip


def _instance(tag: str, value: Any, content: Any) -> dict[str, Any]:
    kind = type(value)
    if not kind.__qualname__.replace(".", "").isidentifier():
        raise Unstorable(f"its class, {kind.__name__}, must be defined at the top of a module to be found again")
    return {"$": tag, "class": f"{kind.__module__}:{kind.__qualname__}", "v": content}


def _decode(found: dict[str, Any]) -> Any:
    tag = found.get("$")
    if tag is None:
        return found
    content = found["v"]
    if tag in _BUILT_IN:
        return _BUILT_IN[tag](content)
    if tag in _SCALARS:
        return _SCALARS[tag][2](content)
    if tag == "datetime":
        moment = datetime.fromisoformat(content)
        return moment.astimezone(ZoneInfo(found["zone"])) if "zone" in found else moment
    return _rebuild(tag, pkgutil.resolve_name(found["class"]), content)


def _rebuild(tag: str, kind: Any, content: Any) -> Any:
    """Validators and `__post_init__` already ran when the value was made, and running them twice could change it."""
    if (tag == "enum" and issubclass(kind, Enum)) or (tag == "url" and issubclass(kind, AnyUrl)):
        return kind(content)
    if tag == "model" and issubclass(kind, RootModel):
        return kind.model_construct(content["root"])
    if tag == "model" and issubclass(kind, BaseModel):
        return kind.model_construct(**content)
    if tag == "namedtuple" and issubclass(kind, tuple):
        return tuple.__new__(kind, content)
    if tag == "dataclass" and dataclasses.is_dataclass(kind):
        instance = object.__new__(kind)  # type: ignore[arg-type]
        for name, item in content.items():
            object.__setattr__(instance, name, item)
        return instance
    raise Unstorable(f"{kind.__name__} is no longer a {tag}")


def _flatten(found: dict[str, Any]) -> Any:
    match found.get("$"):
        case None:
            return found
        case "dict":
            return {key if isinstance(key, str) else json.dumps(key): item for key, item in found["v"]}
        case "timedelta":
            return timedelta(*found["v"]).total_seconds()
        case _:
            return found["v"]
