"""The product's own sentences, stored in one language and shown in the reader's.

Warnings and errors are stored as plain text, in the requester's language: steps read them, join them and pass them on.
The catalogue says which message each sentence was made from, and so what was filled in and how the reader's language
words it. Anything that is not one of its sentences, and any value in quotation marks, stays exactly as written.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

from django.conf import settings
from django.utils.functional import Promise
from django.utils.translation import get_language, override, to_locale

from workflows.definitions import registry
from workflows.definitions.steps import Graph

PLACEHOLDER = re.compile(r"%\((\w+)\)[-+#0]*\d*(?:\.\d+)?([sdrfg])")
FULL_STOPS = tuple(".?!。？！")
# Where one sentence may follow another.
BREAK = re.compile(r"[.?!:][ \n]+|[。？！：][ \n]*|\n+")
LONGEST, DEEPEST = 5000, 8


@dataclass(frozen=True)
class Message:
    """As it may have been stored, and as the reader's language has it: for one, and for several if that differs."""

    stored: str
    wanted: tuple[str, ...]

    @cached_property
    def words(self) -> list[str]:
        """What stands before, between and after its placeholders."""
        return [each.replace("%%", "%") for each in PLACEHOLDER.split(self.stored)[::3]]

    @cached_property
    def clue(self) -> str:
        return max(self.words, key=len)

    @cached_property
    def is_sentence(self) -> bool:
        """A label or a heading could as well be a user's own word."""
        weight = len("".join(filter(str.isalpha, "".join(self.words))).encode())
        leads_into_a_value = not self.words[-1] and self.words[-2].rstrip().endswith((*FULL_STOPS, ":", "："))
        return weight >= 6 and (self.stored.endswith(FULL_STOPS) or leads_into_a_value)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Each value ends at the first place that it can, so that no text makes matching slow."""
        parts = [re.escape(self.words[0])]
        for number, ((_name, kind), after) in enumerate(zip(self._places, self.words[1:], strict=True), 2):
            value = r"[-+\d.e]+?" if kind in "dfg" else "[^”」]*" if after.startswith(("”", "」")) else ".*?"
            is_last = number == len(self.words)
            ending = "" if not is_last else r"(?<=[。？！])|(?=\s|\Z)" if after.endswith(FULL_STOPS) else r"\Z"
            parts.append(f"(?>({value}){re.escape(after)}(?:{ending}))")
        return re.compile("".join(parts), re.DOTALL)

    @cached_property
    def _places(self) -> list[tuple[str, str]]:
        return PLACEHOLDER.findall(self.stored)

    def reworded(self, match: re.Match[str], language: str, depth: int) -> str:
        values = {}
        for (name, _kind), value, after in zip(self._places, match.groups(), self.words[1:], strict=True):
            if name == "step":
                label = _labels(language).get(value, value)
                value = label if label in _step_labels(language) else value
            elif not after.startswith(("”", "」")):
                value = _reworded(value, language, depth + 1)
            values[name] = value
        wanted = self.wanted[0 if "1" in values.values() else -1]
        return PLACEHOLDER.sub(lambda place: values.get(place[1], "1"), wanted.replace("%%", "%"))


def for_reader(text: str) -> str:
    """A stored warning or error in the active language."""
    text = str(text)
    return _remembered(text, get_language() or settings.LANGUAGE_CODE) if 0 < len(text) <= LONGEST else text


def label_for_reader(text: str) -> str:
    """For a label that is known to be the product's own."""
    return _labels(get_language() or settings.LANGUAGE_CODE).get(text, text)


@lru_cache(maxsize=1000)
def _remembered(text: str, language: str) -> str:
    return _reworded(text, language, 0)


def _reworded(text: str, language: str, depth: int) -> str:
    likely = [message for message in _sentences(language) if message.clue in text] if depth < DEEPEST else []
    done, at = "", 0
    while likely and at < len(text):
        for message in likely:
            if match := message.pattern.match(text, at):
                done += message.reworded(match, language, depth)
                at = len(text) - len(text[match.end() :].lstrip(" "))
                done += " " if at < len(text) and not done.endswith(("。", "？", "！")) and text[at] != "\n" else ""
                break
        else:
            end = found.end() if (found := BREAK.search(text, at)) else len(text)
            done, at = done + text[at:end], end
    return done + text[at:]


@cache
def _sentences(language: str) -> list[Message]:
    """Those that say the most first, since a shorter one may fit a part of them."""
    sentences = [message for message in _messages(language) if message.is_sentence]
    return sorted(sentences, key=lambda message: (not message.words[0], -len("".join(message.words))))


@cache
def _labels(language: str) -> dict[str, str]:
    return {message.stored: message.wanted[0] for message in _messages(language)}


@cache
def _step_labels(language: str) -> set[str]:
    """Those that are marked for translation, as the product's own are."""
    labels = set()
    workflows: list[Graph] = list(registry.load().values())
    with override(language):
        while workflows:
            steps = workflows.pop().steps.values()
            labels |= {str(step.label) for step in steps if isinstance(step.label, Promise)}
            workflows += [step.inner for step in steps if step.inner]
    return labels


@cache
def _messages(language: str) -> list[Message]:
    catalogs = {code: _catalog(code) for code, _name in settings.LANGUAGES if code != settings.LANGUAGE_CODE}
    messages = []
    for key in dict.fromkeys(key for catalog in catalogs.values() for key in catalog):
        forms = {settings.LANGUAGE_CODE: key[1]} | {code: each[key] for code, each in catalogs.items() if key in each}
        if wanted := forms.pop(language, None):
            messages += [Message(one, wanted) for stored in forms.values() for one in stored if one not in wanted]
    return messages


@cache
def _catalog(language: str) -> dict[tuple[str | None, tuple[str, ...]], tuple[str, ...]]:
    from babel.messages.mofile import read_mo

    with (Path(settings.LOCALE_PATHS[0]) / to_locale(language) / "LC_MESSAGES/django.mo").open("rb") as file:
        return {(each.context, _forms(each.id)): _forms(each.string) for each in read_mo(file) if each.id}


def _forms(text: object) -> tuple[str, ...]:
    return tuple(text) if isinstance(text, list | tuple) else (str(text),)
