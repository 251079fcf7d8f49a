"""State values as JSON text that gives back the same values, of the same types, or else is refused.

JSON's own values are written as they are. Anything else is `{"$": tag, "v": …}`. Types are matched exactly, since a
subclass would come back as its parent and behave differently. Classes are named by module and name, and only pydantic
models and URLs, dataclasses, named tuples and enums are ever rebuilt. The tags are a stored format: never change one.
"""

import base64
import copy
import dataclasses
import json
import math
import pkgutil
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from django.conf import settings
from django.utils.functional import Promise
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from pydantic import AnyUrl, BaseModel

Tagged = dict[str, Any]


class Unstorable(TypeError):
    pass


def dumps(value: Any) -> str:
    try:
        return as_text(_encode(value))
    except RecursionError:
        raise Unstorable(_("It contains itself, or is nested too deeply.")) from None
    except ValueError as error:
        raise Unstorable(f"{error}.") from None


_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def as_text(tree: Any) -> str:
    # No database stores a lone surrogate, but Python's escape for one is also JSON's.
    return _COMPACT.encode(tree).encode(errors="backslashreplace").decode()


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_decode)


def plain(text: str) -> Any:
    """The value in JSON's own types, for pages and the API. Needs none of the classes, so old runs always open."""
    return json.loads(text, object_hook=_flatten)


def _encode(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (str, int, bool):
        return value
    if kind is float:
        return value if math.isfinite(value) else {"$": "float", "v": repr(value)}
    if kind is list:
        return [_encode(item) for item in value]
    if kind is dict:
        if "$" not in value and all(type(key) is str for key in value):
            return {key: _encode(item) for key, item in value.items()}
        return {"$": "dict", "v": [[_encode(key), _encode(item)] for key, item in value.items()]}
    if kind in _WRITERS:
        tag, write = _WRITERS[kind]
        return {"$": tag, "v": write(value), **_details(value)}
    return str.__str__(str(value)) if isinstance(value, Promise) else _encode_instance(value)


def _items(values: Any) -> list[Any]:
    return [_encode(item) for item in values]


def _sorted_items(values: Any) -> list[Any]:
    return sorted(_items(values), key=repr)


def _pairs(mapping: Any) -> Any:
    return _encode(dict(mapping))


def _zone_key(zone: ZoneInfo) -> str:
    if zone.key is None:
        raise _unnamed_zone()
    return zone.key


_TYPES: dict[str, tuple[type, Callable[[Any], Any], Callable[..., Any]]] = {
    "tuple": (tuple, _items, tuple),
    "set": (set, _sorted_items, set),
    "frozenset": (frozenset, _sorted_items, frozenset),
    "deque": (deque, _items, deque),
    "counter": (Counter, _pairs, Counter),
    "ordereddict": (OrderedDict, _pairs, OrderedDict),
    "defaultdict": (defaultdict, _pairs, lambda v, default=None: defaultdict(default and _DEFAULTS[default], v)),
    "datetime": (datetime, datetime.isoformat, lambda v, **more: _placed(datetime.fromisoformat(v), **more)),
    "time": (time, time.isoformat, lambda v, **more: _placed(time.fromisoformat(v), **more)),
    "date": (date, date.isoformat, date.fromisoformat),
    "timedelta": (timedelta, lambda v: [v.days, v.seconds, v.microseconds], lambda v: timedelta(*v)),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "bytes": (bytes, lambda v: base64.b64encode(v).decode(), base64.b64decode),
    "path": (type(Path()), str, Path),
    "zone": (ZoneInfo, _zone_key, ZoneInfo),
    "html": (SafeString, str.__str__, SafeString),
}
_WRITERS = {kind: (tag, write) for tag, (kind, write, _read) in _TYPES.items()}
_READERS = {"float": float, "dict": dict} | {tag: read for tag, (_kind, _write, read) in _TYPES.items()}
# Stored text never names a function to call, so a defaultdict may make only these.
_DEFAULTS: dict[str, type] = {
    kind.__name__: kind for kind in (list, dict, set, tuple, str, int, float, bool, Decimal, timedelta, Counter, deque)
}


def register(tag: str, kind: type, write: Callable[[Any], Any], read: Callable[[Any], Any]) -> None:
    """For a type of the product's own, which this layer can't import."""
    _WRITERS[kind], _READERS[tag] = (tag, write), read


def _details(value: Any) -> dict[str, Any]:
    """What its reader takes beside its contents."""
    if isinstance(value, datetime | time):
        return ({"fold": 1} if value.fold else {}) | _zone_of(value)
    if isinstance(value, deque) and value.maxlen is not None:
        return {"maxlen": value.maxlen}
    if isinstance(value, defaultdict) and value.default_factory:
        if value.default_factory not in _DEFAULTS.values():
            raise Unstorable(_("A defaultdict's default must be one of: %(types)s.") % {"types": ", ".join(_DEFAULTS)})
        return {"default": value.default_factory.__name__}
    return {}


def _zone_of(moment: datetime | time) -> dict[str, str]:
    zone = moment.tzinfo
    if zone is None:
        return {}
    if isinstance(zone, ZoneInfo):
        return {"zone": _zone_key(zone)}
    if (offset := zone.utcoffset(None)) is None:  # So its offset depends on the date.
        raise _unnamed_zone()
    is_named = isinstance(zone, timezone) and zone.tzname(None) != timezone(offset).tzname(None)
    return {"name": str(zone.tzname(None))} if is_named else {}


def _unnamed_zone() -> Unstorable:
    return Unstorable(_("Its time zone would lose its summer time. Use zoneinfo.ZoneInfo with the zone's name."))


def _placed(moment: Any, fold: int = 0, zone: str = "", name: str = "") -> Any:
    if name:
        return moment.replace(fold=fold, tzinfo=timezone(moment.utcoffset(), name))
    if not zone:
        return moment.replace(fold=fold)
    as_written = moment.replace(fold=fold, tzinfo=ZoneInfo(zone))
    # Where the zone's rules give that clock time another offset, the instant is what counts.
    is_same = isinstance(moment, time) or as_written.utcoffset() == moment.utcoffset()
    return as_written if is_same else moment.astimezone(ZoneInfo(zone))


def _encode_instance(value: Any) -> Tagged:
    kind = type(value)
    if isinstance(value, Enum):
        return _instance("enum", kind, _encode(value.value))
    if isinstance(value, BaseModel):
        fields = _attributes(value) | (value.__pydantic_extra__ or {})
        unset, private = [name for name in fields if name not in value.model_fields_set], value.__pydantic_private__
        details = ({"unset": unset} if unset else {}) | ({} if private is None else {"private": _encode(private)})
        return _instance("model", kind, _encode(fields)) | details
    if isinstance(value, AnyUrl):
        return _instance("url", kind, str(value))
    if isinstance(value, tuple) and hasattr(value, "_fields") and not _attributes(value):
        return _instance("namedtuple", kind, _items(value))
    parent = next((each for each in kind.__mro__ if each in (str, int, float, list, dict) or each in _WRITERS), None)
    if parent:
        message = _("Its type, %(type)s, would come back as a plain %(parent)s. Convert it first.")
        raise Unstorable(message % {"type": kind.__name__, "parent": parent.__name__})
    if dataclasses.is_dataclass(kind):
        fields = {
            each.name: getattr(value, each.name) for each in dataclasses.fields(kind) if hasattr(value, each.name)
        }
        return _instance("dataclass", kind, _encode(fields | _attributes(value)))
    raise Unstorable(_("Its type, %(type)s, has no stored form.") % {"type": kind.__name__})


def _attributes(value: Any) -> dict[str, Any]:
    """Without those that it will work out again."""
    found, cached = getattr(value, "__dict__", {}), _cached_properties(type(value))  # type: ignore[arg-type]
    return {name: item for name, item in found.items() if name not in cached and name != "__orig_class__"}


@lru_cache(maxsize=1000)
def _cached_properties(kind: type) -> set[str]:
    return {name for each in kind.__mro__ for name, item in vars(each).items() if isinstance(item, cached_property)}


def _instance(tag: str, kind: Any, content: Any) -> Tagged:
    return {"$": tag, "class": _name_of(kind), "v": content}


@lru_cache(maxsize=1000)
def _name_of(kind: type) -> str:
    tags = {home: tag for tag, home in settings.STORED_TYPE_HOMES.items()}
    name = f"{tags.get(kind.__module__, kind.__module__)}:{kind.__qualname__}"
    with suppress(ValueError, ImportError, AttributeError):
        if _class_named(name) is kind:
            return name
    message = _("Its class, %(type)s, must be defined at the top of a module, under that name, to be found again.")
    raise Unstorable(message % {"type": kind.__name__})


def _class_named(name: str) -> Any:
    module, _colon, qualname = name.partition(":")
    return pkgutil.resolve_name(f"{settings.STORED_TYPE_HOMES.get(module, module)}:{qualname}")


def _decode(found: dict[str, Any]) -> Any:
    tag = found.pop("$", None)
    if tag is None:
        return found
    content = found.pop("v")
    if tag in _READERS:
        return _READERS[tag](content, **found)
    return _rebuild(tag, _class_named(found.pop("class")), content, found)


def _rebuild(tag: str, kind: Any, content: Any, details: dict[str, Any]) -> Any:
    """Validators and `__post_init__` already ran when the value was made, and running them twice could change it."""
    if (tag == "enum" and issubclass(kind, Enum)) or (tag == "url" and issubclass(kind, AnyUrl)):
        return kind(content)
    if tag == "model" and issubclass(kind, BaseModel):
        return _model(kind, content, **details)
    if tag == "namedtuple" and issubclass(kind, tuple):
        return tuple.__new__(kind, content)
    if tag == "dataclass" and dataclasses.is_dataclass(kind):
        instance = object.__new__(kind)  # type: ignore[arg-type]
        for name, item in content.items():
            object.__setattr__(instance, name, item)
        return instance
    raise Unstorable(f"{kind.__name__} is no longer a {tag}")


def _model(kind: type[BaseModel], content: dict[str, Any], unset: Any = (), private: Any = None) -> BaseModel:
    """The class may have gained fields or private attributes since, and those get their defaults."""
    fields = {}
    for name, field in kind.model_fields.items():
        if name in content:
            fields[name] = content[name]
        elif not field.is_required():
            fields[name] = field.get_default(call_default_factory=True, validated_data=fields)
    allows_extra = kind.model_config.get("extra") == "allow"
    extra = {name: item for name, item in content.items() if name not in fields} if allows_extra else None
    model = kind.__new__(kind)
    object.__setattr__(model, "__dict__", fields)
    object.__setattr__(model, "__pydantic_fields_set__", content.keys() - unset)
    if not kind.__pydantic_root_model__:
        object.__setattr__(model, "__pydantic_extra__", extra)
    object.__setattr__(model, "__pydantic_private__", private)
    if kind.__private_attributes__.keys() - (private or {}).keys():
        fresh = kind.model_construct(**copy.deepcopy(fields)).__pydantic_private__
        object.__setattr__(model, "__pydantic_private__", (fresh or {}) | (private or {}))
    return model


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
