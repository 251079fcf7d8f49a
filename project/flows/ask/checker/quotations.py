"""Finding one text in another, whatever copying has done to it."""

import re

from project.flows.ask.checker import figures


def fold(text: str) -> str:
    """Without the differences that copying makes: case, width, spacing, the style of quotation marks, emphasis."""
    text = re.sub(r"[\"'“”‘’「」『』*_`]", "", figures.narrow(text).casefold().replace("，", ","))
    return re.sub(r"(?<![a-z0-9]) | (?![a-z0-9])", "", " ".join(text.split()))


def as_a_whole(text: str) -> str:
    """A pattern for the text, where it is not part of a longer word or number."""
    before = r"(?<![A-Za-z0-9])(?<![0-9][.,])" if re.match(r"[A-Za-z0-9]", text) else ""
    after = r"(?![A-Za-z0-9]|[.,][0-9])" if re.search(r"[A-Za-z0-9]$", text) else ""
    return before + re.escape(text) + after


def has_whole(folded: str, text: str) -> bool:
    return bool(text) and text in folded and bool(re.search(as_a_whole(text), folded))


def is_label(text: str) -> bool:
    """Whether it has words of its own, beside any figures."""
    found, mentions = figures.read(text)
    for start, end in [(each.start, each.end) for each in found] + [(each.start, each.end) for each in mentions]:
        text = figures.blank(text, start, end)
    return any(character.isalpha() for character in text)
