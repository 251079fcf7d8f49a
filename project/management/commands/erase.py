import json
import sys
from argparse import ArgumentParser
from dataclasses import asdict
from itertools import groupby
from typing import Any

from django.core.management import CommandError

from project.erasure import eraser
from project.erasure.listing import KINDS, Item
from workflows.support.commands import PlainCommand

MOST_SHOWN = 20
# Not 1, which is a refusal, after which nothing has been erased.
INCOMPLETE = 3


class Command(PlainCommand):
    help = "List what holds one person's address or other text, and erase it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("text", metavar="TEXT", help="or - to read it from standard input")
        parser.add_argument("--yes", action="store_true", help="erase it, for good")
        parser.add_argument("--json", action="store_true", help="print JSON")

    def handle(self, *args: Any, text: str, yes: bool, **options: Any) -> None:
        report = (eraser.erase if yes else eraser.look)(None, sys.stdin.readline() if text == "-" else text)
        if options["json"]:
            self.stdout.write(json.dumps(_as_json(report), ensure_ascii=False))
        else:
            self.stdout.write("\n".join(_as_lines(report)))
            if yes and not report.is_complete:
                raise CommandError("The erasure is not complete.", returncode=INCOMPLETE)


def _as_json(report: eraser.Report) -> dict[str, Any]:
    return {
        "erased": report.is_erased,
        "complete": report.is_complete,
        **{kind: [asdict(item) for item in report.items if item.kind == kind] for kind in KINDS},
        "remaining": [asdict(item) for item in report.remaining],
        "unread_files": report.unread,
        "scrubbed": report.is_erased and report.is_scrubbed,
    }


def _as_lines(report: eraser.Report) -> list[str]:
    if not report.is_erased:
        lines = _listed(report.items) or ["Nothing holds that text."]
        lines += ["", "Nothing was changed. To erase it for good, add --yes."] * bool(report.items)
    else:
        cleared = _listed(report.cleared, with_fates=False)
        lines = ["Erased from:", *cleared] if cleared else ["Nothing was erased."]
        if report.remaining:
            lines += ["", "These still hold it. See to them, then run this again:", *_listed(report.remaining)]
        if not report.is_scrubbed:
            lines += ["", "SQLite's files may still hold old copies. Run this again once no backup is being made."]
    if report.unread:
        lines += ["", f"Files that could not be searched, such as pictures and scans: {report.unread}."]
    return lines


def _listed(items: list[Item], *, with_fates: bool = True) -> list[str]:
    lines = []
    for kind, found in groupby(items, lambda item: item.kind):
        every = list(found)
        lines.append(f"{KINDS[kind]}: {len(every)}")
        shown = [item for place, item in enumerate(every) if place < MOST_SHOWN or not item.is_ours_to_erase]
        for item in [] if kind == "audit" else shown:
            parts = [item.id, item.name, item.owner and f"({item.owner})", item.fate.label if with_fates else ""]
            lines.append("  " + "  ".join(str(part) for part in parts if part))
        if kind != "audit" and len(shown) < len(every):
            lines.append(f"  and {len(every) - len(shown)} more, which --json lists")
    return lines
