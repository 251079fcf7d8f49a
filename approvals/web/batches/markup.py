"""A batch's rows as HTML. A template would take a second for 2,000 of them. All text goes through `safe`."""

from functools import cache
from html import escape

from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from approvals.web.batches.lines import Group, Line
from approvals.web.batches.wording import Wording
from approvals.web.unseen import UNSEEN, reveal
from approvals.web.words import field_label
from workflows.translator import for_reader

ROW = (
    '<li id="row-{id}"><label class="tick">{box}</label><div class="grow">'
    '<p><a href="{address}" data-row data-opens>{label}</a>{marks}</p>{warnings}'
    '<p class="differences">{differences}</p><p class="muted small">{evidence}</p></div></li>'
)
TICK = (
    '<input type="checkbox" form="{form}" name="action" value="{line.public_id}:{line.version}" '
    'aria-label="{name}"{checked}>'
)
GAP = '<span><b class="gap">{}</b>%s</span> '
WHOLE = '<span class="whole"><b>{}</b> %s</span>'
WARNING = '<p class="small own-warning">{}</p>'
MARK = '<span class="badge {}">{}</span>'


def safe(text: str) -> str:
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


def rows(lines: list[Line], wordings: dict[str, Wording], form: str) -> SafeString:
    """Without `wordings`, each is shown in full."""
    address, tick, untitled = reverse("action", args=["ID"]), safe(_("Tick")), _("Item")
    label_of = cache(lambda name: safe(str(field_label(name.strip()))))
    numbers = _numbers(wordings)
    slots = {
        name: "".join(GAP.format(numbers[name] + at) for at in range(len(each.pieces) - 1))
        for name, each in wordings.items()
    }

    def differences(line: Line) -> str:
        shape, texts = "", []
        for name in wordings or [name for name, text in line.texts.items() if text]:
            if (gaps := line.gaps.get(name)) is None:
                shape += WHOLE.format(label_of(name).replace("%", "%%"))
                texts.append(line.texts.get(name, ""))
            else:
                shape += slots[name]
                texts += gaps
        # Made safe in one go, which is several times quicker. No payload holds a NUL.
        return shape % tuple(safe("\0".join(texts)).split("\0")) if texts else ""

    def row(line: Line) -> str:
        label, checked = safe(line.label or untitled), " checked" if line.is_ticked else ""
        box = (
            TICK.format(form=form, line=line, name=f"{tick}: {escape(line.label or untitled)}", checked=checked)
            if line.may_approve
            else ""
        )
        return ROW.format(
            id=line.public_id,
            box=box,
            address=address.replace("ID", line.public_id),
            label=label,
            marks="".join(MARK.format("bad" if weight >= 100 else "warn", safe(why)) for weight, why in line.oddities),
            warnings="".join(WARNING.format(safe(for_reader(text))) for text in line.own_warnings),
            differences=differences(line),
            evidence=safe(" · ".join([f"{name}: {value}" for name, value in line.row.items() if value is not None])),
        )

    return mark_safe("".join(map(row, lines)))
