"""How Ask's figure check fares on sentences as a model words them, which are in `prose`.

    python -m benchmarks.free_prose [--show]

The checker has been changed for every set there. To learn how it does on prose that it has not met, write a new one.
"""

import argparse
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path

import django

from benchmarks.figure_check import Case, facts_of, report

SETS = sorted((Path(__file__).parent / "prose").glob("*.toml"))


def cases(path: Path) -> Iterator[Case]:
    from project.flows.ask.checker.figure_check import trace  # Only once Django is set up.

    for scene in tomllib.loads(path.read_text(encoding="utf-8"))["scene"]:
        rows = [[None if cell == "" else cell for cell in row] for row in scene["rows"]]
        facts = facts_of(scene["table"], scene["columns"], rows, scene["sql"], scene.get("units"), scene["question"])
        for fault, texts in (("", scene["true"]), ("false", scene["false"])):
            for text in texts:
                language = "Chinese" if text.endswith(("。", "！")) else "English"
                traced = trace(text, facts)
                yield Case(language, fault, text, traced.text == text, traced.untraced)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true", help="print each sentence that was judged wrongly")
    options = parser.parse_args()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    django.setup()
    report("free prose", [each for path in SETS for each in cases(path)], options.show)


if __name__ == "__main__":
    main()
