"""Cutting pages into passages: long enough to answer a question, short enough to quote."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from workflows.sources.documents import search_terms
from workflows.sources.documents.pages import Page, next_clause
from workflows.sources.text import shorten

# Sizes in bytes of UTF-8, which weighs a Chinese character about as much as it says.
SHORTEST = 300
USUAL = 1200
LONGEST = 3000

SENTENCE_END = re.compile(r"[。！？；][」』）]?|[.!?][\"”’)]?(?=\s)")


@dataclass
class Cut:
    page: int
    heading: str
    text: str


def cut(pages: list[Page]) -> Iterator[Cut]:
    heading = ""
    for number, paragraphs in enumerate(pages, 1):
        text, only_headings = "", True
        for paragraph in (each for each in paragraphs if not each.in_margin):
            if paragraph.may_open_a_clause and (clause := next_clause(heading, paragraph.text)):
                if text:
                    yield Cut(number, heading, text)
                text, only_headings, heading = "", True, clause
            for piece in _pieces(paragraph.text):
                if not only_headings and (paragraph.heading or len(text.encode()) >= SHORTEST):
                    yield Cut(number, heading, text)
                    text, only_headings = "", True
                text = f"{text}\n\n{piece}" if text else piece
                only_headings = only_headings and paragraph.heading and len(text) < USUAL
                heading = shorten(piece, 200) if paragraph.heading else heading
        if text:
            yield Cut(number, heading, text)
        if margins := "\n\n".join(each.text for each in paragraphs if each.in_margin):
            yield from (Cut(number, "", piece) for piece in _pieces(margins))


def excerpt(text: str, question: str) -> tuple[str, str, str]:
    """The sentence that has the most of the question, between a little of what is before and after it."""
    text = search_terms.join_lines(text)
    asked = set(search_terms.question_terms(search_terms.normalise(question)))
    edges = [0, *(match.end() for match in SENTENCE_END.finditer(text)), len(text)]
    start, end = max(
        pairwise(edges),
        key=lambda span: len(asked.intersection(search_terms.all_terms(search_terms.normalise(text[slice(*span)])))),
    )
    return shorten(text[:start][::-1], 70)[::-1], shorten(text[start:end], 400), shorten(text[end:], 70)


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len((window := text[start : start + LONGEST + 1]).encode()) > LONGEST:
        usual = len(window.encode()[:USUAL].decode(errors="ignore"))
        sentence = SENTENCE_END.search(window, usual, 2 * usual)
        space = max(window.rfind("\n", usual, 2 * usual), window.rfind(" ", usual, 2 * usual))
        end = sentence.end() if sentence else space if space > 0 else usual
        yield window[:end].strip()
        start += end
    yield text[start:].strip()
