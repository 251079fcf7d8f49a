"""Drafting the email or task that was asked for. It is checked as the answer was, and goes only to the inbox."""

import re
from typing import Any

from django.utils.translation import gettext as _

from approvals import Email, Kind, Task
from project.flows.ask import answer_steps, prompts
from project.flows.ask.plan_steps import typed_now
from project.flows.ask.records import Message
from workflows import END, State, ask_claude


def compose(state: State) -> None:
    state.set("recomposed", False)
    state.set("message", _composed(state))


def recompose(state: State) -> None:
    rejected = state.get("message").model_dump(mode="json")
    state.set("message", _composed(state, rejected_draft=rejected, faults=state.get("message_faults")))
    state.set("recomposed", True)


def _composed(state: State, **more: Any) -> Message:
    sent_back = state.action("propose")
    text = prompts.prompt(
        state,
        wanted=state.get("plan").action.kind,
        asker={"username": state.user.username, "email": state.user.email},
        answer=state.get("answer").text,
        evidence=prompts.evidence(state.get("findings")),
        reviewer_asked_for=sent_back and sent_back.reason,
        **more,
    )
    return ask_claude(state, text, output=Message, system=prompts.COMPOSER)


def check_action(state: State) -> None:
    message: Message = state.get("message")
    title, body = answer_steps.checked(state, [message.title, message.body], message.calculations)
    named = list(dict.fromkeys(filter(None, map(str.strip, message.recipients))))
    invented = [each for each in named if not (_is_the_askers(state, each) or _source_of(state, each))]
    faults = answer_steps.faults(title, body) | ({"recipients_that_nobody_named": invented} if invented else {})
    state.set("message_faults", faults)
    state.set("payload", None)
    if faults and not state.get("recomposed"):
        return

    recipients = [each for each in named if each not in invented]
    unnamed = _("“%(recipient)s” was left out, because neither the question nor the evidence names them.")
    notes = [*answer_steps.removals(title, body), *(unnamed % {"recipient": each} for each in invented)]
    if not body.text:
        notes.append(_("Nothing was proposed, because none of the draft could be traced to the evidence."))
    elif named and not recipients:
        notes.append(_("Nothing was proposed, because it has no recipient."))
    else:
        if state.get("plan").action.kind == "task" and len(recipients) > 1:
            notes.append(_("A task has one assignee, so it names only “%(recipient)s”.") % {"recipient": recipients[0]})
        caveats = dict.fromkeys(caveat.text for each in state.get("findings") for caveat in each.caveats)
        text = "\n\n".join([body.text, *caveats])
        state.set("payload", _payload(state, recipients, title.text or _("An answer from your data"), text))
    for note in notes:
        answer_steps.warn_once(state, note)
    if state.get("payload") and state.input.get("dry_run"):
        fields = (answer_steps.escaped(f"{name}: {value}") for name, value in state.get("payload").items() if value)
        state.result += "\n\n".join(["", "**" + _("Drafted, and not proposed:") + "**", *fields])


def _payload(state: State, recipients: list[str], title: str, text: str) -> dict[str, Any]:
    title = " ".join(title.split())
    if state.get("plan").action.kind == "email":
        return {"to": recipients or [*filter(None, [state.user.email])], "subject": title, "body": text}
    return {"title": title, "notes": text, "assignee": next(iter(recipients), ""), "due": state.get("message").due}


def after_check_action(state: State) -> str:
    """Propose what has been checked, or redraft once what could not be traced"""
    if state.get("payload"):
        return END if state.input.get("dry_run") else "propose"
    return END if state.get("recomposed") or not state.get("message_faults") else "recompose"


def proposal(state: State) -> Kind:
    return (Email if state.get("plan").action.kind == "email" else Task)(**state.get("payload"))


def flags(state: State, payload: Email | Task) -> list[str]:
    words = _("Check the recipient “%(recipient)s”, who came from “%(source)s” and not from the person asking.")
    recipients = state.get("payload").get("to") or filter(None, [state.get("payload").get("assignee")])
    return [
        words % {"recipient": each, "source": _source_of(state, each)}
        for each in recipients
        if not _is_the_askers(state, each)
    ]


def _is_the_askers(state: State, recipient: str) -> bool:
    typed = [*typed_now(state), *(text for turn in state.get("turns") for text in turn.typed)]
    own = recipient.casefold() in (state.user.email.casefold(), state.user.username.casefold())
    return own or any(_names(text, recipient) for text in typed)


def _source_of(state: State, recipient: str) -> str:
    for evidence in (each.evidence for each in state.get("findings") if each.is_shown):
        cells = [(str(cell), evidence.source) for row in evidence.result.get("rows", []) for cell in row]
        for text, source in [*cells, *((hit["text"], hit["source"]) for hit in evidence.result.get("hits", []))]:
            if _names(text, recipient):
                return str(source)
    return next((each["question"] for each in state.get("clarifications", []) if _names(each["reply"], recipient)), "")


def _names(text: str, recipient: str) -> bool:
    """As a whole: ops@example.com does not name ops@example.co, nor s@example.com."""
    whole = rf"(?<![\w.+@-]){re.escape(recipient)}(?![\w@+-]|\.\w)"
    return bool(re.search(whole, text, re.IGNORECASE | re.ASCII))


def declined(state: State) -> None:
    reason = state.action("propose").reason  # type: ignore[union-attr]
    state.warn(_("The answer stands, but its action was not carried out: %(reason)s") % {"reason": reason})
