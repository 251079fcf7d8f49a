"""The API reference, drawn on the server from the OpenAPI description, so that it needs no script and no CDN."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from approvals.kinds import registry
from project.api import spec
from project.api.root import api
from workflows.web.scopes import SCOPE_MEANINGS

TOPICS = {"Runs": _("Runs"), "Actions": _("Actions"), "Sources": _("Sources")}


def reference(request: HttpRequest) -> HttpResponse:
    schema = api.get_openapi_schema()
    shapes = {name: _fields(shape) for name, shape in sorted(schema["components"]["schemas"].items())}
    context = {
        "address": settings.COUNTERSIGN_URL,
        "routes": [
            _route(method, path, operation, shapes)
            for path, methods in schema["paths"].items()
            for method, operation in methods.items()
        ],
        "scopes": SCOPE_MEANINGS,
        "kinds": [
            {"name": name, "label": kind.kind_label, "fields": shapes[spec.KIND + name]}
            for name, kind in sorted(registry.everything().items())
        ],
        "shapes": {name: fields for name, fields in shapes.items() if not name.startswith(spec.KIND)},
    }
    return render(request, "api/reference.html", context)


def _route(method: str, path: str, operation: dict[str, Any], shapes: dict[str, Any]) -> dict[str, Any]:
    replies = [reply for status, reply in operation["responses"].items() if status not in spec.ERRORS]
    return {
        "method": method.upper(),
        "path": path.removeprefix("/api/v1"),
        "topic": TOPICS.get(tag := operation["tags"][0], tag),
        "scope": operation["x-scope"],
        "summary": operation.get("summary", "").capitalize(),
        "description": operation.get("description", ""),
        "parameters": [
            _field(parameter["name"], parameter["schema"], parameter["required"])
            for parameter in operation.get("parameters", [])
        ],
        "body": _content(operation.get("requestBody", {}), shapes),
        "reply": _content(replies[0], shapes) if replies else None,
    }


def _content(message: dict[str, Any], shapes: dict[str, Any]) -> dict[str, Any] | None:
    for media_type, content in message.get("content", {}).items():
        return {"media_type": media_type, "fields": shapes.get(_shape(content["schema"])) or _fields(content["schema"])}
    return None


def _fields(shape: dict[str, Any]) -> list[dict[str, Any]]:
    if "enum" in shape:
        return [_field("", shape, required=False)]
    required = shape.get("required", [])
    return [_field(name, field, name in required) for name, field in shape.get("properties", {}).items()]


def _field(name: str, schema: dict[str, Any], required: bool) -> dict[str, Any]:
    return {"name": name, "type": _type(schema), "required": required, "description": schema.get("description", "")}


def _shape(schema: dict[str, Any]) -> str:
    return str(schema.get("$ref", "").rpartition("/")[2])


def _type(schema: dict[str, Any]) -> str:
    if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return " | ".join(map(_type, choices))
    if "enum" in schema:
        return " | ".join(f'"{value}"' for value in schema["enum"])
    if "items" in schema:
        return f"[{_type(schema['items'])}]"
    return _shape(schema) or str(schema.get("format") or schema.get("type", "any"))
