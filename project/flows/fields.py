from typing import Any

from pydantic import Field


def titled(title: Any, **rules: Any) -> Any:
    """A field of a workflow's input, with a title that is translated when it is shown."""
    return Field(title=title, **rules)


def internal(title: Any, **rules: Any) -> Any:
    """One that pages and programs fill in, which a schedule's form leaves out."""
    return titled(title, json_schema_extra={"internal": True}, **rules)
