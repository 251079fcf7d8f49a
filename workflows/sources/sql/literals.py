from collections.abc import Iterable


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def literals(values: Iterable[object]) -> str:
    """A list for IN. An empty one holds the empty string, which no cell does."""
    return "(" + (", ".join(literal(value) for value in values) or "''") + ")"
