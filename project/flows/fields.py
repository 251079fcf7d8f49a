from typing import Any

from pydantic import Field


def titled(title: Any, **rules: Any) -> Any:
    """A field of a workflow's input, with a title that is translated when it is shown."""
    return Field(title=title, **rules)
