"""Which of a batch's actions to look at first. This only orders and marks them: it decides nothing."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from statistics import median, quantiles
from typing import Any

from django.utils.translation import gettext as _

from approvals.kinds import addresses
from approvals.models import Action, Version
from approvals.statuses import Risk, Status
from approvals.web.batches.lines import Group, Line

AMOUNT = re.compile(r"(?:[A-Z]{0,3}[$€£¥]?) ?(-?\d[\d,]*(?:\.\d+)?) ?(?:[A-Z]{3}|元)?")
# A domain is new unless one of the latest so many actions went there.
REMEMBERED = 5000
FEWEST_TO_TELL = 5


def mark(group: Group, shared_warnings: list[str]) -> None:
    lines = group.lines

    def where(why: str, test: Callable[[Line], object]) -> list[tuple[Line, str]]:
        return [(line, why) for line in lines if test(line)]

    for line in lines:
        line.own_warnings = [text for text in line.grounds.get("warnings", []) if text not in shared_warnings]
    marks: list[tuple[int, Iterable[tuple[Line, str]]]] = [
        (100, where(_("Broken"), lambda line: not line.is_intact)),
        (100, where(_("Flagged"), lambda line: line.grounds.get("flagged"))),
        (100, where(_("High risk"), lambda line: line.risk == Risk.HIGH)),
        (100, where(_("Facts changed"), lambda line: line.is_stale)),
        (40, where(_("Has a warning"), lambda line: line.own_warnings and not line.grounds.get("flagged"))),
        (30, _to_new_domains(lines)),
        (20, _worded_otherwise(group)),
        (10, _unusual_amounts(lines)),
    ]
    for weight, found in marks:
        for line, why in found:
            if (weight, why) not in line.oddities:
                line.oddities.append((weight, why))
    lines.sort(key=lambda line: -sum(weight for weight, _why in line.oddities) if line.oddities else 0)


def _to_new_domains(lines: list[Line]) -> Iterator[tuple[Line, str]]:
    recipients = {line.pk: line.recipients.split(", ") for line in lines}
    outside = set(addresses.outside({each for listed in recipients.values() for each in listed}))
    if not outside or len(lines) == 1:
        return
    domains = {
        pk: {addresses.domain_of(each) for each in listed if each in outside} for pk, listed in recipients.items()
    }
    counts = Counter(domain for each in domains.values() for domain in each)
    sent = Action.objects.filter(status=Status.COMPLETED).order_by("-pk").values_list("recipients", flat=True)
    known = set(re.findall(r"@([^\s,@]+)", " ".join(sent[:REMEMBERED]).lower()))
    new = {domain for domain, count in counts.items() if domain not in known and count <= max(len(lines) // 10, 1)}
    # The first time that a list of customers is written to, all are new, and marking them all would mark none.
    if sum(counts[domain] for domain in new) <= max(len(lines) // 2, 1):
        words = _("New domain: %(domain)s")
        yield from ((line, words % {"domain": each}) for line in lines for each in sorted(domains[line.pk] & new))


def _worded_otherwise(group: Group) -> Iterator[tuple[Line, str]]:
    why, edited = _("Worded unlike the rest"), _("Edited")
    for name in group.wordings if len(group.lines) >= FEWEST_TO_TELL else []:
        lengths = [sum(map(len, line.gaps[name] or [])) for line in group.lines]
        longest = 2 * median(lengths) + 60
        for line, length in zip(group.lines, lengths, strict=True):
            if line.gaps[name] is None or length > longest:
                yield line, edited if line.cause == Version.Cause.EDITED else why


def _unusual_amounts(lines: list[Line]) -> Iterator[tuple[Line, str]]:
    why = _("Unusual amount")
    for column in _columns(lines) if len(lines) >= FEWEST_TO_TELL else []:
        if sum(_amount(value) is not None for value in column[:10]) < 0.8 * len(column[:10]):
            continue
        found = [(line, amount) for line, amount in zip(lines, map(_amount, column), strict=True) if amount is not None]
        low, middle, high = quantiles([amount for _line, amount in found], method="inclusive")
        ceiling = max(high + 3 * (high - low), 3 * abs(middle))
        odd = [line for line, amount in found if amount > ceiling or amount <= 0 < low]
        yield from ((line, why) for line in odd if len(odd) <= max(len(lines) // 5, 1))


def _columns(lines: list[Line]) -> Iterator[list[Any]]:
    """Each column of their rows, and what stands in each gap."""
    for name in next((line.row for line in lines if line.row), {}):
        yield [line.row.get(name) for line in lines]
    for name in lines[0].gaps:
        gaps = [line.gaps[name] for line in lines]
        for place in range(len(next(filter(None, gaps), []))):
            yield [each[place] if each else None for each in gaps]


def _amount(value: Any) -> float | None:
    if isinstance(value, str):
        found = AMOUNT.fullmatch(value) if len(value) < 30 else None
        return float(found[1].replace(",", "")) if found else None
    return value if type(value) in (int, float) else None
