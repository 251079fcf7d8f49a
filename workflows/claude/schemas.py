"""What the API can take as a schema. These checks need no SDK, so a workflow's definition can make them."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import BaseModel

PARAMETER_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


def problem_with_output(output: type[BaseModel]) -> str:
    """Why Claude could not answer in this form, or "" if it can."""
    schema = output.model_json_schema()
    if any(node.get("type") == "object" and "properties" not in node for node in _nodes(schema)):
        # The SDK would turn it into an object that can only be empty, and the answer would be lost without a word.
        return f"{output.__name__} has a dict field, which Claude cannot fill. Use a list of models"
    try:
        TopologicalSorter({name: _models_in(model) for name, model in schema.get("$defs", {}).items()}).prepare()
    except CycleError as cycle:
        model = cycle.args[1][0]
        return f"{model} is recursive (it contains itself), which Claude cannot fill. Use a flat list of models"
    return ""


def _models_in(schema: dict[str, Any]) -> list[str]:
    return [node["$ref"].rpartition("/")[2] for node in _nodes(schema) if isinstance(node.get("$ref"), str)]


def _nodes(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from _nodes(child)
