"""Finds the strings to translate, with Babel and Django's template scanner, so that gettext need not be installed."""

import ast
import re
from io import BytesIO
from pathlib import Path

from babel.messages import Catalog, Message, pofile
from babel.messages.extract import DEFAULT_KEYWORDS, extract
from django.conf import settings
from django.utils.translation import to_locale
from django.utils.translation.template import templatize

SOURCES = ("project/**/*.py", "workflows/**/*.py", "approvals/**/*.py", "templates/**/*.*")
KEYWORDS = {
    **DEFAULT_KEYWORDS,
    **{f"{name}_lazy": DEFAULT_KEYWORDS[name] for name in ("gettext", "ngettext", "pgettext", "npgettext")},
    "gettext_noop": None,
}
PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[-+#0]*\d*(?:\.\d+)?[sdrfg%]|\{\w*\}|</?\w+")


def review(root: Path, *, save: bool) -> list[str]:
    """What is missing or wrong in each language's catalog. Saving adds new strings and drops unused ones."""
    found, problems = _extract(root), []
    for language, _ in settings.LANGUAGES:
        if language != settings.LANGUAGE_CODE:
            path = root / "locale" / to_locale(language) / "LC_MESSAGES/django.po"
            catalog = _merged(found, path, to_locale(language))
            problems += [f"{language}: {why}: {each.id!r}" for each in catalog if each.id and (why := _fault(each))]
            if save:
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    pofile.write_po(file, catalog, width=0, include_lineno=False, ignore_obsolete=True)
    return problems


def _extract(root: Path) -> Catalog:
    found = Catalog()
    for path in sorted(path for pattern in SOURCES for path in root.glob(pattern) if "migrations" not in path.parts):
        for _, text, notes, context in extract("python", BytesIO(_as_python(path)), KEYWORDS, ["Translators:"]):
            found.add(text, locations=[(str(path.relative_to(root)), 1)], auto_comments=notes, context=context)
    return found


def _as_python(path: Path) -> bytes:
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".py":
        # Before Python 3.12, Babel can't see into an f-string.
        fields = (node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FormattedValue))
        return "\n".join([text, *map(ast.unparse, fields)]).encode()
    # The scanner keeps the template's indentation, which is no valid Python's.
    return re.sub(r"(?m)^[ \t]+", "", templatize(text, origin=str(path))).encode()


def _merged(found: Catalog, path: Path, locale: str) -> Catalog:
    old = pofile.read_po(BytesIO(path.read_bytes() if path.exists() else b""), locale=locale)
    new = Catalog(locale, header_comment="", project="Countersign", fuzzy=False, creation_date=old.creation_date)
    for message in found:
        if message.id:
            known = old.get(message.id, message.context)
            strings = [*(_forms(known) if known else []), *[""] * new.num_plurals]
            message = message.clone()
            message.string = tuple(strings[: new.num_plurals]) if message.pluralizable else strings[0]
            message.flags |= {"fuzzy"} if known and known.fuzzy else set()
            new[message.id] = message
    return new


def _forms(message: Message) -> list[str]:
    return [message.string] if isinstance(message.string, str) else list(message.string or [""])


def _fault(message: Message) -> str:
    source = message.id if isinstance(message.id, str) else message.id[-1]
    strings = _forms(message)
    if message.fuzzy or not all(strings):
        return "untranslated"
    if any(_placeholders(string) != _placeholders(source) for string in strings):
        return "placeholders differ"
    return ""


def _placeholders(text: str) -> set[str]:
    found = set(PLACEHOLDER.findall(text)) - {"%%"}
    # In a string that is formatted, a lone percent sign is an error at run time.
    return found | ({"%"} if found and "%" in PLACEHOLDER.sub("", text) else set())
