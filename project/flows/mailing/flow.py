"""`write_to_each_row`: an email for each row of a result, from a template or by Claude, proposed as one batch."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals import ActionStep, Email
from project.flows.ask.flow import PATIENT, ROUNDS
from project.flows.cells import styles_of
from project.flows.mailing import drafting, fields, privacy, rows
from project.flows.mailing.terms import Mailing
from project.flows.phrases import bullets
from workflows import ForEachStep, Invalid, Route, State, Step, Workflow, describe_sources, has_claude, query


def find(state: State) -> None:
    terms = Mailing(**state.input)
    found = query(state, terms.sql, terms.params, for_claude=False, max_rows=rows.MOST_ROWS)
    rows.require_usable(found)
    fields.require_column(terms.address_column, found.result["columns"])
    for template in (terms.subject, terms.body):
        fields.require_known(template, found.result["columns"])
    sources = describe_sources(state, for_claude=False).result
    state.set("styles", styles_of(found, sources))
    if terms.instructions:
        if not has_claude():
            raise Invalid(_("Claude is not set up. Write a template instead."))
        state.set("for_claude", privacy.columns_for_claude(state, found, sources))
    state.set("way", "preview" if terms.preview else "draft_each" if terms.instructions else "fill_each")
    if terms.preview:
        column = terms.address_column
        reachable = [row for row in rows.records(found) if not rows.why_unreachable(row[column], state.user)]
        state.set("few", reachable[: rows.FIRST_FEW])
    else:
        state.set("rows", found)


def how(state: State) -> str:
    """A preview, Claude's drafts, or the template"""
    return str(state.get("way"))


def email(state: State) -> Email:
    drafted = state.result["body"] if state.input["instructions"] else None
    return rows.email(Mailing(**state.input), state.item, state.get("styles"), drafted)


def flags(state: State, _email: Email) -> list[str]:
    doubts = state.result["doubts"] if state.input["instructions"] else []
    return [*rows.gaps(Mailing(**state.input), state.item), *doubts]


def sample(state: State) -> None:
    if state.input["instructions"]:
        drafting.draft(state)
    letter = email(state)
    state.result = {"to": letter.to, "subject": letter.subject, "body": letter.body, "flags": flags(state, letter)}


def sum_up(state: State) -> None:
    outcomes = state.outcomes(how(state))
    if state.input["preview"]:
        state.result = [each.value or {"flags": [each.reason]} for each in outcomes]
        return
    unsent = [each for each in outcomes if each.status != "completed"]
    tally = _("Sent: %(sent)s. Not sent: %(unsent)s.")
    tally %= {"sent": f"{len(outcomes) - len(unsent):,}", "unsent": f"{len(unsent):,}"}
    lines = [f"{each.label}: {(each.reason or _('It was kept as a draft.'))[:300]}" for each in unsent]
    state.result = f"{tally}\n\n{bullets(lines)}".strip()


def _each(name: str, items: str, steps: list[Step], label: object) -> ForEachStep:
    return ForEachStep(name, Workflow(f"{name}_row", steps), items, label=label, then="sum_up")


_SEND, _DRAFT = gettext_lazy("Send the email"), gettext_lazy("Draft the email")

write_to_each_row = Workflow(
    "write_to_each_row",
    [
        Step(
            "find", find, label=gettext_lazy("Run the query"), then=Route(how, ["fill_each", "draft_each", "preview"])
        ),
        _each(
            "fill_each",
            "rows",
            # Filling it in again would change nothing: a reviewer edits it or rejects it.
            [ActionStep("send", email, flags=flags, label=_SEND, max_send_backs=0)],
            gettext_lazy("Fill in the template"),
        ),
        _each(
            "draft_each",
            "rows",
            [
                Step("draft", drafting.draft, label=_DRAFT, **PATIENT),
                ActionStep("send", email, flags=flags, label=_SEND, max_send_backs=ROUNDS - 1, on_send_back="draft"),
            ],
            gettext_lazy("Have Claude write each"),
        ),
        _each("preview", "few", [Step("draft", sample, label=_DRAFT, retries=2)], gettext_lazy("Preview")),
        Step("sum_up", sum_up, label=gettext_lazy("Sum up")),
    ],
    input=Mailing,
    label=gettext_lazy("Write to each row"),
    description=gettext_lazy("Drafts an email for each row of a result, to be reviewed as one batch."),
)
