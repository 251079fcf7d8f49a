"""Whether the evidence accounts for every word around a figure.

"Billing closed 29 urgent tickets" has the right figure, row and column, and is still false if nothing says "urgent". So
a word stands only if it is plain or the evidence has it. What can't be accounted for is never taken to be harmless.
"""

import re
from collections.abc import Collection, Iterator

from project.flows.ask.checker import vocabulary
from project.flows.ask.checker.claims import claims_in
from project.flows.ask.checker.facts import Facts, Number
from project.flows.ask.checker.figures import Figure
from project.flows.ask.checker.sentences import F, L, M, Sentence

RELATIVE_TIME = re.compile(
    r"(?i)\b(?:(?:last|next|previous|prior) (?:week|month|quarter|year)|yesterday|ago)\b|[去前]年|[上下]個?[月週季]"
)
# A word such as "product" is plain, unless it stands where a row's name would: "Marketing has 12", "市場部有 12 件".
AS_A_NAME = re.compile(rf"['’]s|[:：]| \(| ?(?:team|has|have|had|is|was|[部組]?門?[有{M}{F}])")


def beside(sentence: Sentence, figure: Figure, number: Number, facts: Facts, wider: set[str]) -> list[str]:
    """The strangers of its clause and of those that lead up to it. What follows the last figure may draw on `wider`."""
    rows = {each.row for each in number.entries} or range(len(sentence.grid.rows))
    start, stop = sentence.clause(figure.start).start, sentence.clause(figure.start).stop
    while start and not sentence.figures_in(sentence.clause(start - 1)):
        start = sentence.clause(start - 1).start
    found = [*strangers(sentence, range(start, stop), facts, rows, wider if sentence.is_whole(figure) else set())]
    rest = range(stop, len(sentence.text) if figure == sentence.figures[-1] else 0)
    return [*found, *strangers(sentence, rest, facts, rows, wider | {"not"})]


def strangers(sentence: Sentence, stretch: range, facts: Facts, rows: Collection[int], more: set[str]) -> Iterator[str]:
    """The words in this stretch that are not those of the result, of these rows, of the question or of `more`."""
    grid, text = sentence.grid, sentence.outline
    unnamed = {*grid.worded, *grid.filters} - sentence.said(next(iter(sentence.figures_in(stretch)), stretch)).keys()
    cells = " ".join([*facts.names, *(grid.texts[row] for row in rows)])
    # Until the row is named, the asker's word or part of a label ("Plant A", 中廠) may be naming one that isn't there.
    rivals = {row[axis] or "" for axis in unnamed for number, row in enumerate(grid.labels) if number not in rows}
    barred = {word for kind in vocabulary.EXCLUSIVE if kind & grid.words for word in kind} - grid.words
    barred |= {"opened"} - grid.words if any(each.unit for each in sentence.figures) else set()  # "We received $49"
    judged = {place for claim in claims_in(text) for place in (claim.start, claim.end - 1)}
    asked = facts.asked_words - barred
    known = grid.words | more | (set() if unnamed else asked)
    doubtful, in_cells = vocabulary.keys(" ".join(rivals)), vocabulary.keys(cells)
    for found in RELATIVE_TIME.finditer(sentence.text, stretch.start, stretch.stop):
        if not (facts.days or grid.has_times or found[0].lower() in facts.asked.lower()):
            yield found[0]
    for term in (each for each in sentence.terms if each.start in stretch):
        before, after = text[: term.start], text[term.end :]
        if len(term.text) == 1 and not term.text.isascii():
            pairs = sentence.text[max(term.start - 1, 0) : term.end], sentence.text[term.start : term.end + 1]
            is_known = (
                any(len(pair) == 2 and pair.isalpha() and pair in cells for pair in pairs)
                or term.key in known - doubtful
            )
        else:
            is_known = term.key in known or term.key in in_cells - doubtful
        is_counted = not term.text[0].isupper() and re.search(rf"{F} ?\w{{0,2}}$", before)
        may_name = term.key in vocabulary.KINDS or term.text.endswith("ing")
        is_a_name = may_name and not (term.text.islower() or re.search(rf"[{L}該這個的此各] ?$", before))
        qualifies = term.key in vocabulary.SIZES or (term.key in vocabulary.KINDS and term.text.endswith("s"))
        is_telling = term.key in barred or (is_a_name and AS_A_NAME.match(after)) or (is_counted and qualifies)
        is_plain = (term.is_plain and not is_telling) or term.start in judged
        if not (is_known or is_plain or (is_counted and term.key in asked)):
            yield term.text
