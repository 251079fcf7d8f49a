"""A batch's rows as HTML. A template would take a second for 2,000 of them. All text goes through `safe`."""

from html import escape
from typing import Any

from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from approvals.templatetags.cards import UNSEEN, reveal
from approvals.web.batches.lines import Group, Line
from approvals.web.batches.wording import Wording
from approvals.web.words import field_label

ROW = (
    '<li id="row-{id}"><label class="tick">{box}</label><div class="grow">'
    '<p><a href="{address}" data-row data-opens>{label}</a>{marks}</p>'
    '<p class="differences">{differences}</p><p class="muted small">{evidence}</p></div></li>'
)
TICK = (
    '<input type="checkbox" form="{form}" name="action" value="{line.public_id}:{line.version}" '
    'aria-label="{name}"{checked}>'
)
MARK = '<span class="badge {}">{}</span>'


def safe(value: Any) -> str:
    text = value if isinstance(value, str) else "" if value is None else str(value)
    return reveal(text) if UNSEEN.search(text) else escape(text)


def shared(group: Group) -> list[tuple[str, SafeString]]:
    """Each field's wording, with its gaps numbered as the rows number them."""
    found, numbers = [], _numbers(group.wordings)
    for name, wording in group.wordings.items():
        gaps = [f'<b class="gap">{numbers[name] + place}</b>' for place in range(len(wording.pieces) - 1)]
        text = "".join(safe(piece) + gap for piece, gap in zip(wording.pieces, [*gaps, ""], strict=True))
        found.append((field_label(name.strip()), mark_safe(text)))
    return found


def _numbers(wordings: dict[str, Wording]) -> dict[str, int]:
    numbers, following = {}, 1
    for name, wording in wordings.items():
        numbers[name], following = following, following + len(wording.pieces) - 1
    return numbers


def rows(lines: list[Line], wordings: dict[str, Wording], form: str, *, may_tick: bool = True) -> SafeString:
    """Without `wordings`, each is shown in full."""
    numbers, address = _numbers(wordings), reverse("action", args=["ID"])
    labels = {name: safe(field_label(name.strip())) for line in lines[:1] for name in [*wordings, *line.texts]}
    tick, untitled = safe(_("Tick")), _("Item")

    def differences(line: Line) -> str:
        parts = []
        for name in wordings or [name for name, text in line.texts.items() if text]:
            if (gaps := line.gaps.get(name)) is None:
                label = labels.get(name) or safe(name)
                parts.append(f'<span class="whole"><b>{label}</b> {safe(line.texts.get(name, ""))}</span>')
            else:
                first = numbers[name]
                parts += [f'<span><b class="gap">{first + at}</b>{safe(text)}</span>' for at, text in enumerate(gaps)]
        return " ".join(parts)

    def row(line: Line) -> str:
        label = safe(line.label or untitled)
        checked = " checked" if line.is_ticked and may_tick else ""
        box = TICK.format(form=form, line=line, name=f"{tick}: {label}", checked=checked) if line.may_approve else ""
        return ROW.format(
            id=line.public_id,
            box=box,
            address=address.replace("ID", line.public_id),
            label=label,
            marks="".join(MARK.format("bad" if weight >= 100 else "warn", safe(why)) for weight, why in line.oddities),
            differences=differences(line),
            evidence=" · ".join(f"{safe(name)}: {safe(value)}" for name, value in line.row.items()),
        )

    return mark_safe("".join(map(row, lines)))
