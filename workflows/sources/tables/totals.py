"""Which rows add up other rows, and so would be counted twice. Arithmetic finds them; looks only weigh in."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import log2

import numpy as np

from workflows.sources.tables import closing_rows
from workflows.sources.tables.closing_rows import SUMMARY_ROWS
from workflows.sources.tables.looks import Looks
from workflows.sources.tables.sums import MARKED, OBVIOUS, SURE, WORTH_ASKING, Figures, Match, Search, chance_bits


@dataclass
class Totals:
    sure: set[int] = field(default_factory=set)
    doubtful: set[int] = field(default_factory=set)


def find(looks: Looks, hidden: Sequence[int]) -> Totals:
    """The totals, and the rows that may be totals, by their numbers in the sheet, as the `hidden` rows are given."""
    found = Totals()
    found.sure |= _where(looks.says_total & looks.bare & ~looks.has_figures)
    if looks.figures.values.size:
        _by_position(looks, found)
        _under_filter(looks, np.isin(looks.lines, hidden), found)
        _by_kind(looks, found)
        rest = np.delete(np.arange(len(looks.lines)), list(found.sure))
        of_labels = closing_rows.of_labels(looks, rest)
        found.doubtful |= closing_rows.negations(looks, rest) | of_labels
        found.doubtful |= closing_rows.statistics(looks, rest[~np.isin(rest, list(found.doubtful))], found.sure)
        found.doubtful |= _balances(looks, found)
        found.doubtful |= _by_label(looks, found.sure | of_labels) | _recap(looks, found) | _unproved(looks, found)
    else:  # With no figures to add up, a total counts the rows.
        found.doubtful |= _where(looks.says_total) & {len(looks.lines) - 1}
    return Totals(*({int(looks.lines[row]) for row in rows} for rows in (found.sure, found.doubtful - found.sure)))


def _where(condition: np.ndarray) -> set[int]:
    return set(np.flatnonzero(condition).tolist())


def _by_position(looks: Looks, found: Totals) -> None:
    """Totals stand below their rows or above them, and a grand total may do the opposite of its subtotals."""
    rows = np.arange(len(looks.lines))
    passes = {below: _search(looks.figures, below) for below in (True, False)}
    below = _weight(*passes[True]) >= _weight(*passes[False])
    _judge(*passes[below], rows if below else rows[::-1], looks, below, found)
    rest = np.delete(rows, list(found.sure | found.doubtful))
    if 1 < len(rest) < len(rows):
        figures, matches = _search(looks.figures.only(rest), not below)
        matches = [each for each in matches if figures.support[each.row] > 0 or each.row == len(rest) - 1]
        before = set(found.sure)
        _judge(figures, matches, rest[::-1] if below else rest, looks, not below, found)
        # One subtotal alone that faces the other way, from the middle of the table, may be chance.
        within = found.sure - before - {rest[0], rest[-1]}
        if len(within) == 1 and not looks.says_total[min(within)]:
            found.sure -= within
            found.doubtful |= within


def _under_filter(looks: Looks, is_hidden: np.ndarray, found: Totals) -> None:
    """A sheet's total may add up only the rows that it shows."""
    rows = np.setdiff1d(np.flatnonzero(~is_hidden), list(found.sure))
    if is_hidden.any() and len(rows) > 1:
        _by_position(looks.only(rows), shown := Totals())
        found.sure.update(rows[list(shown.sure)].tolist())
        found.doubtful.update(rows[list(shown.doubtful)].tolist())
        found.doubtful |= set() if shown.sure else closing_rows.of_the_visible(looks, rows)


def _search(figures: Figures, below: bool) -> tuple[Figures, list[Match]]:
    figures = figures if below else figures.reversed()
    return figures, Search(figures).run()


def _weight(figures: Figures, matches: list[Match]) -> float:
    return sum((each.bits if each.terms > 1 else 0) + max(figures.support[each.row], 0) for each in matches)


def _judge(figures: Figures, matches: list[Match], rows: np.ndarray, looks: Looks, below: bool, found: Totals) -> None:
    """Rows that look alike are judged together: if most of them add up, none does so by chance."""
    families = defaultdict(list)
    for match in matches:
        families[figures.looks[match.row]].append(match)
    sizes = np.bincount(figures.looks)
    records = np.setdiff1d(np.flatnonzero(figures.values.any(axis=1)), [match.row for match in matches], True)
    # Where every group has one row, its subtotal only repeats it.
    repeats = [each for each in matches if each.terms < 2 and figures.support[each.row] > -MARKED]
    if repeats and _share_out(repeats, records):
        found.doubtful.update(int(rows[each.row]) for each in repeats)
    for look, family in families.items():
        support = figures.support[family[0].row]
        proofs = [each for each in family if each.terms > 1]
        evidence = sum(each.bits + support for each in proofs)
        usual = support > 0 and len(family) * 2 > sizes[look]
        if support > 0:
            proved = usual and len(family) > 1 and evidence >= (SURE if support >= OBVIOUS else SURE + OBVIOUS)
        else:
            proved = support > -MARKED and evidence >= SURE + MARKED and _share_out(family, records)
        pure = len(family) == sizes[look] or support >= OBVIOUS
        fewest = min((each.unexplained for each in proofs), default=0)
        for match in family:
            row = int(rows[match.row])
            closing = bool(match.terms > 1 and len(records) and match.start <= records[0] and match.row > records[-1])
            score = match.bits + (support if usual or closing or looks.says_total[row] else min(support, 0))
            like_the_rest = pure or support <= 0 or (match.unexplained <= fewest and match.bits >= MARKED)
            trials = 1 if closing else max(len(matches) + 1, sizes[look] if support > 0 and not usual else 0)
            telling = match.terms > 1 and score >= WORTH_ASKING + log2(trials)
            # Among many rows that look alike, some add up by chance.
            rare = usual or closing or (looks.says_total[row] and sizes[look] <= 3)
            if (proved and like_the_rest) or (rare and _speaks_for_itself(match, score, closing, looks, row)):
                # A country above its regions has a name that people will ask for, so it is not left out unasked.
                named = not below and (looks.outlines[row] or (support <= 0 and not proved))
                # A row that looks like any record may come near a sum by chance, whatever its family does.
                by_chance = match.is_rough and support <= 0 and not closing
                # So may one small figure of a record that has lost its name.
                slight = match.bits < OBVIOUS if match.unexplained else match.bits < MARKED and len(matches) == 1
                by_chance |= bool(slight and (match.unexplained or not closing) and not looks.says_total[row])
                (found.doubtful if named or by_chance else found.sure).add(row)
            elif telling or (usual and (proofs or support >= MARKED)):
                found.doubtful.add(row)


def _speaks_for_itself(match: Match, score: float, closing: bool, looks: Looks, row: int) -> bool:
    support = looks.figures.support[row]
    if not match.anchored:
        return support >= MARKED and match.bits >= SURE
    if support >= OBVIOUS:
        return score >= SURE or closing
    if looks.dated[row] and not looks.says_total[row]:  # A payment may settle all the invoices above it.
        return False
    if closing:
        if support <= 0 and match.terms == 2 and match.unexplained:  # As when record 2003 follows 1001 and 1002.
            return False
        return match.bits >= OBVIOUS or (score >= SURE and match.terms > 2)
    return support > 0 and match.bits >= SURE and score >= SURE + MARKED


def _share_out(matches: list[Match], records: np.ndarray) -> bool:
    """Whether every record falls under one of several subtotals."""
    spans = np.searchsorted(records, [(each.start, each.row) for each in matches])
    parts = [(first, end) for first, end in spans if end - first < len(records)]
    covered = np.zeros(len(records), dtype=bool)
    for first, end in parts:
        covered[first:end] = True
    return len(parts) > 1 and bool(covered.all())


def _by_kind(looks: Looks, found: Totals) -> None:
    """A summary by category need not stand beside its rows, but it adds up to the same as they do."""
    figures = looks.figures
    rest = np.ones(len(looks.lines), dtype=bool)
    rest[list(found.sure)] = False
    whole = figures.values[rest].sum(axis=0)
    for look in np.unique(figures.looks[rest & (figures.support > 0)])[:50]:
        family = rest & (figures.looks == look) & looks.has_figures
        own = figures.values[family].sum(axis=0)
        bits = [chance_bits(*pair) for pair in zip(own * (own * 2 == whole), figures.steps, strict=True)]
        if family.sum() > 1 and max(bits) >= WORTH_ASKING + MARKED:
            sure = figures.support[family].min() >= OBVIOUS
            (found.sure if sure else found.doubtful).update(_where(family))


def _by_label(looks: Looks, totals: set[int]) -> set[int]:
    """The rows of a label such as “Both sexes” add up to the same as all the others, wherever sorting has put them."""
    figures = looks.figures
    rest = np.delete(np.arange(len(looks.lines)), list(totals))
    rows: set[int] = set()
    for grouping in looks.groupings:
        labels = grouping[rest]
        # Two labels that balance, as debits and credits do, are no sign of a total.
        if (kinds := np.count_nonzero(np.bincount(labels))) < 3:
            continue
        bits = np.zeros(labels.max() + 1)
        for column, step in zip(figures.values.T, figures.steps, strict=True):
            sums = np.bincount(labels, column[rest])
            error = np.abs(sums * 2 - sums.sum())
            label = error.argmin()
            if error[label] <= np.sqrt(len(rest)) and np.count_nonzero(sums) > 2:
                bits[label] += chance_bits(sums[label], 2 * error[label] + 1 if error[label] else step)
        if bits.max() >= (SURE if kinds == 3 else OBVIOUS):
            rows.update(rest[labels == bits.argmax()].tolist())
    return rows


def _recap(looks: Looks, found: Totals) -> set[int]:
    """A few rows at one end, such as four quarters under twelve months, add up to the same as the many others."""
    figures = looks.figures
    rest = np.delete(np.arange(len(looks.lines)), list(found.sure))
    for rows in (rest, rest[::-1]):
        for column, step in zip(figures.values.T, figures.steps, strict=True):
            values = column[rows]
            running, whole = np.cumsum(values[: len(rows) // 2]), values.sum()
            # The outermost row may be their grand total, which counts everything a third time.
            for grand in (0, 1) if whole and values[0] * 3 == whole else (0,):
                own = running - grand * values[:1]
                for last in np.flatnonzero((own * (2 + grand) == whole) & (own != 0))[:1]:
                    few, many = last + 1 - grand, len(rows) - last - 1
                    is_telling = chance_bits(own[last] / max(few, 1), step) >= WORTH_ASKING + MARKED
                    if 1 < few <= many / 2 and is_telling and not looks.dated[rows[: last + 1]].any():
                        return set(rows[: last + 1].tolist())
    return set()


def _balances(looks: Looks, found: Totals) -> set[int]:
    """A row such as “Net profit” follows a total, and is the difference between it and an earlier one."""
    values, steps = looks.figures.values, looks.figures.steps
    rows: set[int] = set()
    recent: list[int] = []
    for total in sorted(found.sure):
        if (row := total + 1) < len(values) and row not in found.sure and not looks.dated[row]:
            own = np.abs(values[row])
            for earlier in recent[-3:]:
                is_gap = (np.abs(values[earlier] - values[total]) == own) & (values[earlier] * values[total] != 0)
                if (is_gap | (own == 0)).all() and chance_bits((own / steps).max(), 1) >= MARKED:
                    rows.add(row)
        recent += [total, row] if row in rows else [total]
    return rows


def _unproved(looks: Looks, found: Totals) -> set[int]:
    """Rows that have every look of a total, although they don't add up."""
    figures = looks.figures
    count = len(looks.lines)
    at_an_end = np.isin(np.arange(count), [0, count - 1, *(figures.breaks - 1)])
    rows = _where(looks.says_total & (figures.support >= OBVIOUS))
    rows |= _where((looks.hints_total & looks.bare) | (looks.unlabelled & looks.has_figures & at_an_end))
    rest = np.delete(np.arange(count), list(found.sure))
    if len(rest) > SUMMARY_ROWS:
        whole = figures.values[rest].sum(axis=0)
        for row in (int(rest[0]), int(rest[-1])):
            own, others = figures.values[row], whole - figures.values[row]
            near = np.abs(own - others) <= np.abs(own) * (0.25 if figures.support[row] > 0 else 0.02)
            if not looks.dated[row] and (near & (np.abs(own) > 50 * figures.steps)).any():
                rows.add(row)
    if ending := [row for row in found.sure if row >= count - SUMMARY_ROWS]:
        first = min(ending)
        new = ~np.isin(figures.looks[first:], figures.looks[:first])
        rows |= {first + row for row in _where(new & (looks.has_figures & (figures.support >= MARKED))[first:])}
    return rows
