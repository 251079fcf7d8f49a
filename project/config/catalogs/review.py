"""Bringing the catalogs in line with the source, by Django's `makemessages`, and finding what is left to translate."""

import re
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from babel.messages import Message, pofile
from django.conf import settings
from django.core.management import call_command
from django.utils.translation import to_locale

SOURCES = ("project", "workflows", "approvals", "templates")
OPTIONS = ("--no-wrap", "--no-obsolete", "--no-location", "--symlinks", "--ignore=migrations", "--verbosity=0")
PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[-+#0]*\d*(?:\.\d+)?[sdrfg]|\{\w*\}|</?\w+")


def review(root: Path, *, save: bool) -> list[str]:
    """What is missing or wrong in each language's catalog. Saving adds new strings and drops unused ones."""
    problems = []
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        shutil.copytree(root / "locale", "locale")
        for name in SOURCES:
            Path(name).symlink_to(root / name)
        for language in (code for code, _name in settings.LANGUAGES if code != settings.LANGUAGE_CODE):
            call_command("makemessages", f"--locale={to_locale(language)}", *OPTIONS)
            with Path("locale", to_locale(language), "LC_MESSAGES/django.po").open("rb") as file:
                messages = [message for message in pofile.read_po(file) if message.id]
            problems += [f"{language}: {why}: {each.id!r}" for each in messages if (why := _fault(each))]
        if save:
            shutil.copytree("locale", root / "locale", dirs_exist_ok=True)
    return problems


def _fault(message: Message) -> str:
    source = message.id if isinstance(message.id, str) else message.id[-1]
    strings = [message.string] if isinstance(message.string, str) else list(message.string or [""])
    if message.fuzzy or not all(strings):
        return "untranslated"
    # gettext marks a broken placeholder as fuzzy, but lets one be left out, and knows nothing of tags.
    differs = any(set(PLACEHOLDER.findall(one)) != set(PLACEHOLDER.findall(source)) for one in strings)
    return "placeholders differ" if differs else ""
