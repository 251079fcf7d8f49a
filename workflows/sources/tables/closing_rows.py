"""Rows at a table's end that follow from the records otherwise than as their sum. Each is asked about.

Every function is given `rows`, the positions of the rows that are not known to be totals.
"""

from math import log2

import numpy as np

from workflows.sources.tables.looks import Looks
from workflows.sources.tables.sums import MARKED, OBVIOUS, SURE, WORTH_ASKING, chance_bits

# A table's closing summary may have this many rows after its total: an average, a tax, a balance.
SUMMARY_ROWS = 5
# The most bits that a figure is worth when a record has it too.
REPEATED = 6


def negations(looks: Looks, rows: np.ndarray) -> set[int]:
    """Rows that bring the sum to nothing. In a journal or a trial balance, ordinary records do so too."""
    figures, found = looks.figures, set()
    for column, step in zip(figures.values.T, figures.steps, strict=True):
        own = rows[column[rows] != 0]
        values = column[own]
        ends = np.flatnonzero(np.cumsum(values) == 0)
        if not len(ends) or ends[-1] != len(own) - 1 or len(own) < 3:
            continue
        odd = figures.support[own] > 0
        if len(ends) > 1:
            if odd[ends].all() and odd.mean() < 0.5:
                found.update(own[ends].tolist())
            continue
        for at in (-1, 0):
            stands_out = odd[at] or np.abs(values[at]) > np.abs(np.delete(values, at)).max()
            if stands_out and chance_bits(values[at], step) + max(figures.support[own[at]], 0) >= 2:
                found.add(int(own[at]))
                break
    return found


def of_the_visible(looks: Looks, rows: np.ndarray) -> set[int]:
    """A row at one end that adds up the rows which are not hidden, however few they are."""
    values = looks.figures.values[rows]
    if len(rows) < 2:
        return set()
    whole = values.sum(axis=0)
    halves = (values[[0, -1]] * 2 == whole) & (np.abs(whole) > 0)
    # In a column such as the year, one row repeats another anyway.
    varied = np.array([len(np.unique(each[:2000])) > 2 for each in looks.figures.values.T])
    ends = [int(row) for row, half in zip(rows[[0, -1]], halves, strict=True) if (half & varied).any()]
    return {row for row in ends[-1:] if not looks.dated[row]}


def of_labels(looks: Looks, rows: np.ndarray) -> set[int]:
    """A row at one end that adds up the rows of one label, as under a filter, or is the net of two labels."""
    figures, found = looks.figures, set()
    for row in rows[[0, -1]].tolist() if len(rows) > 3 else []:
        others = rows[rows != row]
        for grouping in looks.groupings if figures.support[row] > 0 else []:
            sizes = np.bincount(grouping[others])
            for column, step in zip(figures.values.T, figures.steps, strict=True):
                sums = np.bincount(grouping[others], column[others])
                wanted = sums[sizes > 1]
                if np.count_nonzero(sizes) == 2:
                    wanted = np.append(wanted, np.diff(sums[sizes > 0]))
                if column[row] and (np.abs(wanted) == abs(column[row])).any():
                    bits = chance_bits(column[row], step) - log2(len(wanted))
                    found |= {row} if bits >= WORTH_ASKING and bits + figures.support[row] >= SURE else set()
    return found


def statistics(looks: Looks, rows: np.ndarray, totals: set[int]) -> set[int]:
    """The last few rows, if each is the mean, the median, the count, the least or the greatest of the records."""
    figures = looks.figures
    rows = rows[looks.has_figures[rows]]
    for count in range(min(SUMMARY_ROWS, len(rows) - 3), 0, -1):
        records, last = rows[:-count], rows[-count:]
        if looks.dated[last].any() or max(totals, default=0) > last[-1]:
            continue
        # By row, statistic and column.
        columns = zip(figures.values.T, figures.steps, strict=True)
        bits = np.stack([_statistic_bits(column[last], column[records], step) for column, step in columns], axis=2)
        explained, written = np.count_nonzero(bits, axis=2), np.count_nonzero(figures.values[last], axis=1)[:, None]
        worth = ((bits.sum(axis=2) + bits.max(axis=2)) / 2 - (written - explained)) * (explained * 2 >= written)
        if worth.max(axis=1).min() <= 0 or len(set(worth.argmax(axis=1))) < count:
            continue
        after_total = records[-1] < max(totals, default=0) < last[-1]
        support = figures.support[last]
        support = np.where(np.isin(figures.looks[last], figures.looks[records]), support.clip(max=0), support)
        evidence = worth.max(axis=1).sum() + support.max() + OBVIOUS * after_total
        if evidence >= OBVIOUS + WORTH_ASKING * (count - 1):
            return set(last.tolist())
    return set()


def _statistic_bits(own: np.ndarray, records: np.ndarray, step: float) -> np.ndarray:
    """How telling it is that each figure is the mean, the median, the least, the greatest or the count."""
    filled, bits = records[records != 0], np.zeros((len(own), 5))
    if len(filled) < 3:
        return bits
    spread = 2.5 * filled.std()
    for at in np.flatnonzero(own):
        value = own[at]
        # It may be shown with fewer decimals than the records have.
        grain = max(each for each in (1, 10, 100) if value % each == 0)
        mean = min(abs(filled.mean() - value), abs(records.mean() - value))
        for kind, error in enumerate((mean, abs(np.median(filled) - value))):
            bits[at, kind] = chance_bits(spread, max(step, 1 if error <= 0.5 else grain)) * (error <= grain / 2)
        bits[at, 2:4] = chance_bits(spread, step) * (value == np.array([filled.min(), filled.max()]))
        if alike := np.count_nonzero(filled == value):  # Records repeat one another, as prices do.
            repeats = len(np.unique(filled[:200])) < len(filled[:200]) * 0.9
            bits[at] = bits[at].clip(max=0.5 if repeats or alike > 1 else min(REPEATED, log2(len(filled)) + 3))
        bits[at, 4] = MARKED * (value in len(records) * 10.0 ** np.arange(7))
    return bits
