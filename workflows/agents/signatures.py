"""A typed function as Claude sees it: a JSON schema for its parameters, and a check of what is sent for them."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from workflows.claude.schemas import PARAMETER_NAME
from workflows.definitions.state import State
from workflows.support.errors import DefinitionError, PermanentError


class Signature:
    def __init__(self, tool: str, function: Callable[..., Any]) -> None:
        self.function, self.state_parameter = function, ""
        self.description = inspect.getdoc(function) if inspect.isroutine(function) else None
        if not self.description:
            raise DefinitionError(f"Tool “{tool}”: it must be a function with a docstring, which Claude reads.")
        try:
            hints = get_type_hints(function, include_extras=True)
            self.model = create_model(tool, __config__=ConfigDict(extra="forbid"), **self._fields(hints))
            self.schema = self.model.model_json_schema()
        except Exception as error:
            raise DefinitionError(f"Tool “{tool}”: {str(error).splitlines()[0]}") from error
        self.returns = hints.get("return")

    def call(self, state: State, arguments: dict[str, Any]) -> Any:
        values = {name.removeprefix("given_"): value for name, value in self._checked(arguments)}
        return self.function(**values, **({self.state_parameter: state} if self.state_parameter else {}))

    def canonical(self, arguments: dict[str, Any]) -> str:
        """The same text for calls that differ only in their order, or in spelling out a default."""
        with suppress(PermanentError):
            arguments = self._checked(arguments).model_dump(mode="json")
        return json.dumps(arguments, sort_keys=True)

    def _checked(self, arguments: dict[str, Any]) -> BaseModel:
        try:
            return self.model.model_validate(arguments)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()[:5])
            raise PermanentError("; ".join(problems)) from None

    def _fields(self, hints: dict[str, Any]) -> dict[str, Any]:
        fields = {}
        for name, parameter in inspect.signature(self.function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"“{name}” must be an ordinary named parameter.")
            if hints.get(name) is State or (name == "state" and name not in hints):
                self.state_parameter = name
            elif not PARAMETER_NAME.fullmatch(name):
                raise TypeError(f"Claude takes parameter names of 1 to 64 ASCII letters, digits or _, not “{name}”.")
            elif name not in hints:
                raise TypeError(f"give “{name}” a type, as in {name}: str.")
            else:
                # Under another name, because pydantic keeps some, such as `json` and `copy`, for itself.
                default = ... if parameter.default is parameter.empty else parameter.default
                fields[f"given_{name}"] = (Annotated[hints[name], Field(alias=name)], default)
        return fields
