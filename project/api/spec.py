"""Completes the OpenAPI description with the errors that any route may give, and each kind's payload."""

from typing import Any

from approvals.kinds import registry

KIND = "kind."

ERRORS = {
    "400": "The request could not be read",
    "401": "No token, or one that does not work",
    "403": "The token's scopes or its user's role do not allow this",
    "404": "There is no such thing, or it is not this user's to see",
    "409": "Stale, or already decided",
    "413": "The request is too large",
    "422": "Bad input",
    "429": "This token has made too many requests: see Retry-After",
}
TEXT = {"type": "string"}
ERROR = {
    "type": "object",
    "required": ["detail"],
    "properties": {
        "detail": {**TEXT, "description": "What went wrong, in the language of the token's user"},
        "errors": {"type": "array", "items": {"type": "object", "properties": {"field": TEXT, "message": TEXT}}},
    },
}


def with_errors(schema: Any) -> Any:
    schema["components"].setdefault("schemas", {})["Error"] = ERROR
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for methods in schema["paths"].values():
        for operation in methods.values():
            replies = {str(status): reply for status, reply in operation["responses"].items()}
            errors = {status: {"description": meaning, "content": content} for status, meaning in ERRORS.items()}
            operation["responses"] = dict(sorted({**errors, **replies}.items()))
    return schema


def with_kinds(schema: Any) -> Any:
    """A payload's shape depends on the kind beside it, so each is described apart, as `kind.NAME`."""
    shapes, kinds = schema["components"]["schemas"], dict(sorted(registry.everything().items()))
    for name, kind in kinds.items():
        shape = kind.model_json_schema(ref_template="#/components/schemas/{model}")
        for part, definition in shape.pop("$defs", {}).items():
            shapes.setdefault(part, definition)
        shapes[KIND + name] = shape
    proposal = shapes["Proposal"]["properties"]
    proposal["kind"]["description"] = f"One of: {', '.join(kinds)}."
    proposal["payload"]["description"] = f"That kind's fields: see {', '.join(KIND + name for name in kinds)}."
    return schema
