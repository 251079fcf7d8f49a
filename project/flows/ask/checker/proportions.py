"""Working out "half of", "a third" and "twice" from the rows, since no cell holds them."""

from collections.abc import Iterator

from project.flows.ask.checker.facts import Facts, Number, calculated
from project.flows.ask.checker.figures import Figure
from project.flows.ask.checker.grids import MEASURE, TIME
from project.flows.ask.checker.sentences import Sentence


def worked_out(sentence: Sentence, figure: Figure, facts: Facts) -> Iterator[Number]:
    """What is named, over what it is compared with, or what it was before, or the whole that it is part of."""
    grid, said = sentence.grid, sentence.said(range(*figure.extent))
    measure = grid.meant(said.pop(MEASURE, []), facts.asked_words)
    axes = [axis for axis in said if axis in grid.varying]
    if not figure.is_change and (base := sentence.base_of(figure)):
        own = [each for each in sentence.on(base.axis) if each != base][:1]
        ours, theirs = (grid.select(said | {base.axis: each}, measure) for each in (own, [base]))
    elif figure.is_change:
        series = grid.select({axis: said[axis] for axis in axes}, measure)
        named = sorted({each.when for each in series if any(time.covers(each) for time in sentence.on(TIME))})
        so_far = sorted({each.when for each in series if not named or each.when <= named[0]})
        times = named if len(named) > 1 else so_far[-2:]
        ours, theirs = ([each for each in series if [each.when] == when] for when in (times[-1:], times[:1]))
    elif figure.is_percent and axes and measure and measure.adds_up and not (grid.is_cut or grid.is_limited):
        # In "half of the Widgets are in Leeds", the Widgets are the whole, and Leeds has the part.
        part = min(axes, key=lambda axis: 0 < said[axis][0].start - figure.end <= len(" of all the "))
        ours, theirs = grid.select(said, measure), grid.select({k: v for k, v in said.items() if k != part}, measure)
    else:
        return
    top, bottom = (sum(each.value for each in entries) for entries in (ours, theirs))
    if top and bottom > 0:
        cells = [each for each in facts.numbers if each.entries and each.entries[0] in ours and not each.operation]
        yield calculated("proportion", cells, top / bottom, f"{top:f} ÷ {bottom:f}")
