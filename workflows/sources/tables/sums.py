"""Finding the rows whose figures are the sums of a run of rows just above them. Arithmetic alone, at any size.

Evidence is counted in bits: a match that one record in 2ⁿ would make by chance is worth n.
"""

import heapq
from collections import Counter
from dataclasses import dataclass
from math import log2

import numpy as np

# With this much evidence, from its figures and its looks together, a row is a total.
SURE = 10
# With less than this, it is a record.
WORTH_ASKING = 3
# The support from a hint such as “North total”, or from a row with one label and nothing else.
MARKED = 4
# The support from the word “Total” alone, or from figures with no label at all.
OBVIOUS = 8
RECENT_STARTS = 400
# Rows that look alike are no longer tried one by one once this many have failed to add up.
PATIENCE = 200


@dataclass
class Figures:
    """A table's rows. Each column counts in its last decimal place, so that sums are exact."""

    values: np.ndarray
    # The greatest common divisor of each column: among round figures, a match says less.
    steps: np.ndarray
    # In bits, how much each row's words and shape say that it is a total. It is negative if they say the opposite.
    support: np.ndarray
    # The same number for rows that look alike.
    looks: np.ndarray
    # The positions at which a group of rows visibly starts.
    breaks: np.ndarray

    def reversed(self) -> "Figures":
        breaks = len(self.values) - self.breaks
        return Figures(self.values[::-1], self.steps, self.support[::-1], self.looks[::-1], breaks)

    def only(self, rows: np.ndarray) -> "Figures":
        breaks = np.searchsorted(rows, [*self.breaks, *rows[1:][np.diff(rows) > 1]])
        return Figures(self.values[rows], self.steps, self.support[rows], self.looks[rows], breaks)


@dataclass
class Match:
    row: int
    start: int
    # How many figures it adds up. A group of one row has a subtotal that merely repeats it.
    terms: int
    bits: float
    anchored: bool = True
    # How many of its figures are not sums.
    unexplained: int = 0
    # No figure is exactly a sum, and rounding has to explain the rest.
    is_rough: bool = False


def in_last_places(column: np.ndarray) -> np.ndarray:
    column = np.nan_to_num(column).clip(-1e30, 1e30)
    size = np.abs(column).sum()
    for places in range(7):
        scaled = column * 10**places
        if size * 10**places > 2**49 or np.abs(scaled - scaled.round()).max() < 1e-4:
            break
    return scaled.round()


def chance_bits(value: float, window: float) -> float:
    return log2(max(abs(value) / window, 1))


class Search:
    """One pass down a table. A total that is found takes no part in later sums, so totals may nest."""

    def __init__(self, figures: Figures) -> None:
        self.figures, self.values = figures, figures.values
        count, width = self.values.shape
        self.running = np.zeros((count + 1, width))
        np.cumsum(self.values, axis=0, out=self.running[1:])
        # Three ways to add up: without any suspect, without the sure totals, and with every row.
        self.counted = np.ones((3, count), dtype=bool)
        self.removed = np.zeros((3, width))
        self.starts: list[int] = []
        self.sums_at_starts = np.zeros((64, 3, width))
        self.found: list[Match] = []

    def run(self) -> list[Match]:
        count, support = len(self.values), self.figures.support
        breaks = {0, 1, *self.figures.breaks.tolist()}
        runs, telling = self._exact_runs()
        always = {1, count - 1, count - 2, *(each - 1 for each in breaks)}
        queue = sorted({*runs, *breaks, *always, *np.flatnonzero(support > 0).tolist()} - {-1, count})
        starts: set[int] = set()
        failures: Counter[int] = Counter()
        last = -1
        while queue:
            row = heapq.heappop(queue)
            if not last < row < count:
                continue
            last, look = row, self.figures.looks[row]
            if row in breaks:
                starts.add(row)
                self._start_at(row)
            anchored = row in always or not starts.isdisjoint(runs.get(row, ()))
            if not (anchored or row in telling or (support[row] > 0 and failures[look] < PATIENCE)):
                continue
            loose = runs.get(row, []) if row in telling or support[row] >= MARKED else []
            match = self._best(row, loose) if self.values[row].any() else self._balanced(row)
            failures[look] += -4 if match else 1
            if match or support[row] >= OBVIOUS:
                self._set_aside(row, match)
                breaks.add(row + 1)
                always.update((row + 1, row + 2))
                heapq.heappush(queue, row + 1)
                heapq.heappush(queue, row + 2)
        return self.found

    def _exact_runs(self) -> tuple[dict[int, list[int]], set[int]]:
        """For each row, the starts of runs that it adds up in some column; and the rows where that is remarkable."""
        count = len(self.values)
        runs: dict[int, list[int]] = {}
        telling: set[int] = set()
        worth = np.array([chance_bits(np.abs(each).mean(), step) for each, step in self._columns()])
        for index, (column, step) in enumerate(self._columns()):
            running = self.running[:, index]
            order = np.argsort(running, kind="stable")
            wanted = running[:-1] - column
            starts = order[np.searchsorted(running[order], wanted).clip(max=count)]
            hit = (running[starts] == wanted) & (starts < np.arange(count) - 1) & (np.abs(column) >= 8 * step)
            rows, starts = np.flatnonzero(hit), starts[hit]
            for row, start in zip(rows.tolist(), starts.tolist(), strict=True):
                runs.setdefault(row, []).append(start)
            own = self.values[rows]
            bits = ((np.abs(self.running[rows] - self.running[starts] - own) <= 2) & (own != 0)) * worth
            # Columns often follow from one another, so the second and later ones count for half.
            together = (bits.sum(axis=1) + bits.max(axis=1)) / 2
            telling.update(rows[(together > log2(count) + SURE) & (self.figures.support[rows] > -MARKED)].tolist())
        return runs, telling

    def _columns(self) -> list[tuple[np.ndarray, float]]:
        return list(zip(self.values.T, self.figures.steps, strict=True))

    def _start_at(self, row: int) -> None:
        if len(self.starts) == len(self.sums_at_starts):
            self.sums_at_starts = np.concatenate([self.sums_at_starts, self.sums_at_starts])
        self.sums_at_starts[len(self.starts)] = self.running[row] - self.removed
        self.starts.append(row)

    def _set_aside(self, row: int, match: Match | None) -> None:
        support = self.figures.support[row]
        ways = 2 if match and support > 0 and support + match.bits >= SURE else 1
        self.counted[:ways, row] = False
        self.removed[:ways] += self.values[row]
        self.found += [match] if match else []

    def _best(self, row: int, loose_starts: list[int]) -> Match | None:
        own, count = self.values[row], len(self.starts)
        tried = np.array([*range(min(count, 2)), *range(max(count - RECENT_STARTS, 2), count)])
        starts = np.array([self.starts[index] for index in tried])
        sums = self.running[row] - self.removed - self.sums_at_starts[tried]
        close = (np.abs(sums - own) <= _slack(own, (row - starts)[:, None, None])) & (own != 0)
        agreeing = (close.sum(axis=2) + (close & (sums == own)).sum(axis=2)).ravel()
        likeliest = [divmod(each, 3) for each in np.argsort(-agreeing, kind="stable")[:6] if agreeing[each]]
        matches = [self._weigh(row, int(starts[index]), way, anchored=True) for index, way in likeliest]
        matches += [self._weigh(row, start, 2, anchored=False) for start in loose_starts]
        if self.figures.support[row] >= OBVIOUS:
            matches += [self._average(row, start) for start in {0, *self.starts[-3:]}]
        return max(filter(None, matches), key=lambda match: (match.terms > 1, match.bits), default=None)

    def _balanced(self, row: int) -> Match | None:
        """A total of nothing, under figures that cancel out."""
        if self.figures.support[row] < OBVIOUS:
            return None
        for start in {0, *self.starts[-3:]}:
            run = self.values[start:row][self.counted[0, start:row]]
            if (run.any(axis=0) & (run.sum(axis=0) == 0)).any():
                return Match(row, start, len(run), 1)
        return None

    def _weigh(self, row: int, start: int, way: int, anchored: bool) -> Match | None:
        own, support = self.values[row], self.figures.support[row]
        run = self.values[start:row][self.counted[way, start:row]]
        terms, errors = np.count_nonzero(run, axis=0), np.abs(run.sum(axis=0) - own)
        slack, bits = _slack(own, terms), {}
        for index in np.flatnonzero((errors <= slack) & (own != 0)):
            value, step, typical = own[index], self.figures.steps[index], np.abs(run[:, index]).sum() / terms[index]
            worth = chance_bits(value if anchored else typical, 2 * slack[index] + 1 if errors[index] else step)
            if errors[index] and worth < MARKED:
                continue
            if support < SURE and (alike := int(np.sum(self.values[:2000, index] == value))) > 2:
                worth = min(worth, chance_bits(min(len(self.values), 2000), alike))
            # A figure that dwarfs those it adds up is unlike a record in any case.
            bits[index] = worth + (3 * chance_bits(value, 2 * typical) if anchored else 0)
        if not bits:
            return None
        unexplained = int(np.count_nonzero(own)) - len(bits)
        most = int(terms[list(bits)].max())
        together = (sum(bits.values()) + max(bits.values())) / 2
        if most < 2:
            exactly = not unexplained and (support >= MARKED or (len(run) == 1 and together >= WORTH_ASKING))
            return (
                Match(row, start, most, 0, True, unexplained) if anchored and (exactly or support >= OBVIOUS) else None
            )
        together -= min(2 * unexplained, 4) if support < OBVIOUS else 0
        if support < MARKED and unexplained > 3 * len(bits):  # Of many columns, one may add up by chance.
            together -= log2(unexplained / len(bits))
        match = Match(row, start, most, together, anchored, unexplained, is_rough=bool(errors[list(bits)].all()))
        return match if together + support >= WORTH_ASKING else None

    def _average(self, row: int, start: int) -> Match | None:
        own, run = self.values[row], self.values[start:row][self.counted[0, start:row]]
        if len(run) < 3:
            return None
        window = np.maximum(np.abs(own) * 1e-4, 0.5)
        close = np.abs(run.mean(axis=0) - own) <= window
        # Among figures that hardly differ, such as dates and serial numbers, any one is near their mean.
        worth = [chance_bits(*pair) for pair in zip(np.ptp(run, axis=0)[close], window[close], strict=True)]
        return Match(row, start, len(run), 1) if max(worth, default=0) >= OBVIOUS else None


def _slack(total: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Figures are often shown rounded, while their total is worked out from the unrounded ones."""
    return np.maximum(np.minimum((terms + 1) // 2, 0.5 + np.sqrt(1.5 * terms)), np.abs(total) * 2e-5) * (terms > 1)
