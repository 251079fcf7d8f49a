"""What a permission and a tool call share: a tool's name, and arguments that are known only by their names."""

import json
from typing import Any

COMMANDS = ("command", "cmd", "script", "sql")
PATHS = ("file_path", "notebook_path", "path")


def in_one_line(tool: str, arguments: dict[str, Any]) -> str:
    telling = next((arguments[name] for name in (*COMMANDS, *PATHS) if isinstance(arguments.get(name), str)), None)
    rest = telling or ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items())
    line = f"{tool}: {rest}" if rest else tool
    return line if len(line) <= 120 else f"{line[:119]}…"
