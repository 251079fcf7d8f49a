"""A letter about one row need not name a figure's column, but it must not name one that has another figure."""

import re

from project.flows.ask.checker import vocabulary
from project.flows.ask.checker.figures import Figure
from project.flows.ask.checker.grids import MEASURE, NEUTRAL, Entry
from project.flows.ask.checker.sentences import Sentence

# It may be one that was made, or one that is asked for.
A_PAYMENT = re.compile(r"(?i)payments?|付款|繳費|匯款")


def misplaces(sentence: Sentence, figure: Figure, entry: Entry) -> bool:
    grid, reach = sentence.grid, sentence.reach(figure)
    cells = {
        each.measure: each.value
        for each in grid.entries.values()
        if each.measure and each.measure.can_be(figure, grid.topic)
        # In "your invoice comes to 80", the column of invoice numbers is no rival.
        if each.measure.units or each.value < 1000 or each.measure.words & (vocabulary.MONEY | NEUTRAL)
    }
    alike, stated = {each.name for each in cells}, sentence.figures_in(reach)
    rivals = {each.name for each, value in cells.items() if not any(one.fits(value) for one in stated)}
    named = [each for each in sentence.on(MEASURE) if each.start in reach]
    named = [each for each in named if not A_PAYMENT.fullmatch(sentence.text[each.start : each.end])]
    named = [each for each in named if each.covers(entry) or each.values & alike]
    if named := [each for each in named if not each.is_weak] or named:
        return not any(each.covers(entry) for each in named) and any(each.values & rivals for each in named)
    # "Please pay" means the plain amount, rather than a fee or a refund.
    is_demanded = any(term.key == "owe" and term.start in reach for term in sentence.terms)
    is_a_part = bool(entry.measure and entry.measure.words & vocabulary.MONEY - {"owe", "money"})
    return is_demanded and is_a_part and any(each.name in rivals and each.words <= NEUTRAL for each in cells)
