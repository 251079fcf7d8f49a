"""Which of a batch's actions to look at first. This only orders and marks them: it decides nothing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import median, quantiles
from typing import Any

from django.utils.translation import gettext as _

from approvals.kinds import addresses
from approvals.models import Action, Batch
from approvals.statuses import Risk, Status
from approvals.web.batches.lines import Group, Line

AMOUNT = re.compile(r"(?:[A-Z]{0,3}[$€£¥]?) ?(-?\d[\d,]*(?:\.\d+)?) ?(?:[A-Z]{3}|元)?")
# A domain is new unless one of the latest so many actions went there.
REMEMBERED = 5000
FEWEST_TO_TELL = 5


def mark(batch: Batch, group: Group) -> None:
    lines, words = group.lines, {"flagged": _("Flagged"), "risk": _("High risk"), "stale": _("Facts changed")}
    for line in lines:
        found = {"flagged": line.grounds.get("flagged"), "risk": line.risk == Risk.HIGH, "stale": line.is_stale}
        line.oddities += [(100, words[name]) for name in words if found[name]]
    for weight, odd in [
        (30, _to_new_domains(batch, lines)),
        (20, _worded_otherwise(group)),
        (10, _unusual_amounts(lines)),
    ]:
        for line, why in odd:
            if (weight, why) not in line.oddities:
                line.oddities.append((weight, why))
    lines.sort(key=lambda line: -sum(weight for weight, _why in line.oddities))


def _to_new_domains(batch: Batch, lines: list[Line]) -> Iterator[tuple[Line, str]]:
    outside = set(addresses.outside({each for line in lines for each in line.recipients}))
    if not outside:
        return
    domains = {line.pk: {addresses.domain_of(each) for each in line.recipients if each in outside} for line in lines}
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
                yield line, edited if line.is_edited else why


def _unusual_amounts(lines: list[Line]) -> Iterator[tuple[Line, str]]:
    columns: dict[object, list[tuple[Line, float]]] = defaultdict(list)
    for line in lines:
        gaps = (((name, place), text) for name, each in line.gaps.items() for place, text in enumerate(each or []))
        for key, value in [*line.row.items(), *gaps]:
            if (amount := _amount(value)) is not None:
                columns[key].append((line, amount))
    why = _("Unusual amount")
    for found in columns.values():
        if len(found) >= max(FEWEST_TO_TELL, 0.8 * len(lines)):
            low, middle, high = quantiles([amount for _line, amount in found], method="inclusive")
            ceiling = max(high + 3 * (high - low), 3 * abs(middle))
            odd = [line for line, amount in found if amount > ceiling or amount <= 0 < low]
            yield from ((line, why) for line in odd if len(odd) <= max(len(lines) // 5, 1))


def _amount(value: Any) -> float | None:
    if isinstance(value, str):
        found = AMOUNT.fullmatch(value) if len(value) < 30 else None
        return float(found[1].replace(",", "")) if found else None
    return value if type(value) in (int, float) else None
