"""What a permission and a tool call share: a tool's name, and arguments that are known only by their names."""

import json
import unicodedata
from typing import Any

COMMANDS = ("command", "cmd", "script", "sql")
PATHS = ("file_path", "notebook_path", "path")


def in_one_line(tool: str, arguments: dict[str, Any]) -> str:
    telling = next((arguments[name] for name in (*COMMANDS, *PATHS) if isinstance(arguments.get(name), str)), None)
    rest = telling or ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items())
    line = f"{tool}: {rest}" if rest else tool
    line = "".join(map(_visible, line.strip()[:1000]))
    return line if len(line) <= 120 else f"{line[:119]}…"


def _visible(character: str) -> str:
    """A title goes into lists and notices as plain text, where two commands must not read as one, or backwards."""
    if character == "\n":
        return " ⏎ "
    is_unseen = unicodedata.category(character) in ("Cc", "Cf") and character != "\t"
    return f"[U+{ord(character):04X}]" if is_unseen else character
