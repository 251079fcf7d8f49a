"""Whether the evidence accounts for every word around a figure.

"Billing closed 29 urgent tickets" has the right figure, row and column, and is still false if nothing says "urgent". So
a word stands only if it is plain or the evidence has it. What can't be accounted for is never taken to be harmless.
"""

import re
from collections.abc import Collection, Iterator

from project.flows.ask.checker import qualifiers, vocabulary
from project.flows.ask.checker.claims import claims_in
from project.flows.ask.checker.facts import Facts, Number
from project.flows.ask.checker.figures import Figure
from project.flows.ask.checker.sentences import F, L, M, Sentence, T
from project.flows.ask.checker.vocabulary import Term

DENIALS = {"not", "no"}
A_WORD = re.compile(r"[^\W的了是在有和與]{2}")
AS_A_NAME = re.compile(
    rf"['’]s|:| \(| (?:team|has|have|had|is|was|\w+ed {F})|[部組]?門? ?[有{M}{F}]|(?<![a-z]) ?[在{T}]"
)
AS_THE_FIGURE = re.compile(rf"(?::| is| was| are| were| costs?| c[ao]mes? to| totall?(?:s|ed)| of) {F}")


def beside(sentences: dict[int, Sentence], figure: Figure, number: Number, facts: Facts, wider: set[str]) -> list[str]:
    """The strangers of its clause and of those that lead up to it. What follows the last figure may draw on `wider`."""
    if number.origin.part is None:  # A passage may be put in other words, but a result has only its own.
        return []
    sentence = sentences[number.origin.part]
    rows, reach = {each.row for each in number.entries} or range(len(sentence.grid.rows)), sentence.reach(figure)
    more = wider if sentence.is_whole(figure) else sentence.grid.words if number.is_row_count else set()
    rest = range(reach.stop, len(sentence.text) if figure == sentence.figures[-1] else 0)
    return [*strangers(sentence, reach, facts, rows, more), *strangers(sentence, rest, facts, rows, wider | DENIALS)]


def strangers(sentence: Sentence, stretch: range, facts: Facts, rows: Collection[int], more: set[str]) -> Iterator[str]:
    """The words in this stretch that are not those of the result, of these rows, of the question or of `more`."""
    grid = sentence.grid
    # Until the row is named, the asker's word or part of a label ("Plant A", 中廠) may be naming one that isn't there.
    unnamed = {*grid.worded, *grid.filters} - sentence.said(next(iter(sentence.figures_in(stretch)), stretch)).keys()
    rivals = " ".join({row[axis] or "" for axis in unnamed for n, row in enumerate(grid.labels) if n not in rows})
    written = " ".join([*facts.names, *grid.columns, *(grid.texts[row] for row in rows)])
    doubtful = {each.root for each in vocabulary.terms(rivals)}
    roots = {each.root for each in vocabulary.terms(" ".join(grid.texts[row] for row in rows))} - doubtful
    barred = {word for kind in vocabulary.EXCLUSIVE if kind & grid.words for word in kind}
    barred |= {"opened"} if any(each.unit for each in sentence.figures) else set()  # "We received $49"
    barred |= set() if facts.days or grid.has_times else vocabulary.PERIODS - facts.asked_words
    judged = {place for claim in claims_in(sentence.outline) for place in (claim.start, claim.end - 2, claim.end - 1)}
    earned, names = qualifiers.earned(sentence, facts), f"{written} {facts.passages if more else ''}"
    for term in (each for each in sentence.terms if each.start in stretch and each.start not in judged):
        is_counted = not term.text[0].isupper() and bool(re.search(rf"{F} ?\w{{0,2}}$", sentence.text[: term.start]))
        asked = facts.asked if is_counted or not unnamed else ""
        known = more | (grid.counted if is_counted else grid.words) | (facts.asked_words - barred if asked else set())
        if AS_THE_FIGURE.match(sentence.text, term.end) and term.text.isascii():
            # "Shipping was $47" says what the amount is, which a status or the name of a date does not.
            is_spelled = any(term.text.lower() in grid.texts[row].lower() for row in rows) and term.root in roots
            is_known = is_spelled or term.key in grid.counted | more | (known - grid.words)
        elif term.key == term.text and len(term.text) == 1 and not term.text.isascii():
            # A character counts only as part of a word: 產能 is not 產量, nor is 良率 不良率.
            pairs = sentence.text[max(term.start - 1, 0) : term.end], sentence.text[term.start : term.end + 1]
            text = f"{written} {asked} {facts.passages if more else ''}"
            is_known = any(A_WORD.fullmatch(two) and re.search(f"(?<![不未非]){two}", text) for two in pairs)
        else:
            is_known = (
                term.key in known or term.root in roots or (term.key in vocabulary.WEEKDAYS and term.key in written)
            )
        # Where the rows are of no kind, "from offices" picks out a part of what was counted.
        is_telling = term.key in vocabulary.KINDS and not any(grid.labels) and term.text.endswith("s")
        is_telling |= term.key in barred or (len(term.text) > 4 and term.root in doubtful)
        is_harmless = term.is_plain and (term.sort == "inert" or term.start in earned)
        if term.sort == "qualifier" and not is_harmless:  # That the question has "each" doesn't make it true here.
            is_known = is_known and _is_in_a_name(term, sentence.text, names)
        if not (is_known or (is_harmless and not is_telling and not _says_more(term, sentence.outline, is_counted))):
            yield term.text


def _is_in_a_name(term: Term, text: str, names: str) -> bool:
    """As "first" is in `first_reply_minutes`, and 年 in 年資."""
    if term.text.isascii() or len(term.text) > 1:
        return term.root in {each.root for each in vocabulary.terms(names)}
    pairs = text[max(term.start - 1, 0) : term.end], text[term.start : term.end + 1]
    return any(A_WORD.fullmatch(two) and two in names for two in pairs)


def _says_more(term: Term, outline: str, is_counted: bool) -> bool:
    """A plain word may yet name a row ("Marketing has 12") or what is counted ("12 reviews", "12 evening visits")."""
    is_plural = term.key not in vocabulary.ANY_ROW and bool(re.search(r"\w\w[^siu]s$", term.text))
    is_a_modifier = term.text.endswith("ing") and not re.match(r" (?:in|on|at|from|to|for)\b", outline[term.end :])
    is_specific = is_plural or is_a_modifier or term.key in vocabulary.SIZES
    may_name = (term.key in vocabulary.KINDS or term.text.endswith("ing")) and not term.text.islower()
    is_a_name = may_name and not re.search(rf"[{L}該這個的此各] ?$", outline[: term.start])
    is_capitalised = (
        term.text.istitle() and term.text != "I" and re.search(r"(?i)\b(?:the|in|at|for|of) $", outline[: term.start])
    )
    return bool(is_capitalised or (is_a_name and AS_A_NAME.match(outline, term.end))) or (is_counted and is_specific)
