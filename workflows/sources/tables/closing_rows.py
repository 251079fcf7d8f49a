"""Rows at a table's end that follow from the records otherwise than as their sum. Each is asked about.

Every function is given `rows`, the positions of the rows that are not known to be totals.
"""

from math import log2

import numpy as np

from workflows.sources.tables.looks import Looks
from workflows.sources.tables.sums import MARKED, OBVIOUS, SURE, WORTH_ASKING, chance_bits

# A table's closing summary may have this many rows after its total: an average, a tax, a balance.
SUMMARY_ROWS = 5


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
        if looks.dated[last].any():
            continue
        bits = np.zeros((count, len(figures.steps)))
        for index, column in enumerate(figures.values.T):
            bits[:, index] = _statistic_bits(column[last], column[records], figures.steps[index])
        explained, written = np.count_nonzero(bits, axis=1), np.count_nonzero(figures.values[last], axis=1)
        if not (explained.all() and (explained * 2 >= written).all()):
            continue
        beside_total = records[-1] < max(totals, default=0) < last[-1]
        evidence = (bits.sum() + bits.max(axis=1).sum()) / 2 + figures.support[last].max() + OBVIOUS * beside_total
        if evidence >= OBVIOUS + (written - explained).max():
            return set(last.tolist())
    return set()


def _statistic_bits(own: np.ndarray, records: np.ndarray, step: float) -> list[float]:
    filled = records[records != 0]
    if len(filled) < 3:
        return [0] * len(own)
    middles = np.array([filled.mean(), records.mean(), np.median(filled)])
    spread, found = 2.5 * filled.std(), []
    for at, value in enumerate(own):
        # It may be shown with fewer decimals than the records have.
        grain = max(each for each in (1, 10, 100) if value % each == 0)
        errors = np.abs(middles - value).min()
        bits = chance_bits(spread, max(step, 1 if errors <= 0.5 else grain)) if errors <= grain / 2 else 0
        if value in (filled.min(), filled.max()) or value in len(records) * 10.0 ** np.arange(7):
            bits = max(bits, min(chance_bits(spread, step), MARKED))
        if (alike := np.count_nonzero(filled == value)) > 1:
            bits = min(bits, chance_bits(len(filled), alike))
        found.append(bits if value and value not in own[:at] else min(bits, 0.5) * bool(value))
    return found
