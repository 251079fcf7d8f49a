"""Reading a customer's message, looking up only what is theirs, and checking the answer against it."""

from typing import Any

from django.utils.translation import gettext as _

from approvals import Email, Task
from project.flows.ask import answer_steps, verification
from project.flows.ask.checker import facts
from project.flows.ask.checker.figure_check import Traced, trace
from project.flows.ask.prompts import evidence
from project.flows.ask.records import Finding, Part, Span
from project.flows.reply import prompts
from project.flows.reply.records import Letter, Triage
from workflows import Invalid, State, ask_claude, describe_sources, has_claude, query, search


def customer(state: State) -> str:
    """Where the reply will go. That decides whose rows may be read, whoever the message says it is from."""
    return Email.reply(state.input, body="").to[0]


def begin(state: State) -> None:
    for key in ("triage", "letter", "body"):
        state.set(key, None)
    state.set("mended", False)
    state.set("redrafted", False)


def after_begin(state: State) -> str:
    """Without Claude, a person writes the reply"""
    return "read" if has_claude() else "reply"


def read(state: State) -> None:
    state.set("triage", _triage(state))


def mend(state: State) -> None:
    tried = [{"query": each.query, "went_wrong": each.problem} for each in state.get("findings")]
    state.set("triage", _triage(state, earlier_look_ups=tried).model_copy(update={"needs_answer": True}))
    state.set("mended", True)


def _triage(state: State, **more: Any) -> Triage:
    system = prompts.system(state, prompts.READER, **prompts.sources(state))
    return ask_claude(state, prompts.prompt(state, **more), output=Triage, system=system, cache=True)


def after_read(state: State) -> str:
    """Look things up if it needs an answer. If Claude could not read it, a person writes the reply"""
    triage = state.get("triage")
    return "reply" if not triage else "look_up" if triage.needs_answer or state.action("reply") else "leave"


def leave(state: State) -> None:
    state.result = answer_steps.escaped(_("No answer is needed. %(why)s") % {"why": state.get("triage").why})


def look_up(state: State) -> None:
    within = {
        name: {} if column is None else {column: customer(state)} for name, column in state.input["tables"].items()
    }
    findings = []
    for number, asked in enumerate(state.get("triage").look_ups, 1):
        finding = Finding(Part(id=f"p{number}", question=asked.question, needs=asked.needs), "fetched", asked.query)
        try:
            if asked.needs == "data":
                finding.evidence = query(state, asked.query, for_claude=True, within=within)
            elif state.input["documents"]:
                finding.evidence = search(state, asked.query, sources=state.input["documents"])
            else:
                raise Invalid(_("There are no documents to search."))
        except (Invalid, PermissionError, TimeoutError) as error:
            finding.status, finding.problem = "failed", str(error)
        else:
            verification.verify_alone(state, finding, describe_sources(state, for_claude=True).result)
        findings.append(finding)
    state.set("findings", findings)


def after_look_up(state: State) -> str:
    """Mend, once, any look-up that could not be run"""
    return "mend" if any(not each.evidence for each in state.get("findings")) and not state.get("mended") else "draft"


def after_mend(state: State) -> str:
    """Look again, if Claude gave new look-ups"""
    return "look_up" if state.get("mended") else "draft"


def draft(state: State) -> None:
    state.set("letter", _letter(state))


def redraft(state: State) -> None:
    state.set("letter", _letter(state, rejected_draft=state.get("letter").body, faults=state.get("faults")))
    state.set("redrafted", True)


def _letter(state: State, **more: Any) -> Letter:
    # What Claude is shown of stale rows, it could repeat.
    found = [
        each if each.status == "verified" else Finding(each.part, problem=each.problem)
        for each in state.get("findings")
    ]
    text = prompts.prompt(state, evidence=evidence(found), **more)
    return ask_claude(state, text, output=Letter, system=prompts.system(state, prompts.WRITER))


def check(state: State) -> None:
    letter: Letter | None = state.get("letter")
    state.set("faults", {})
    if not (letter and letter.can_answer):
        state.set("body", None)
        return
    by_us = _traced(state, letter, state.input["instructions"])
    traced = _traced(state, letter, state.input["instructions"], state.input["subject"], state.input["text"])
    state.set("faults", answer_steps.faults(traced))
    state.set("body", traced.text)
    theirs = _("The reply repeats “%(figure)s” from the customer's message, and no source bears it out.")
    repeated = dict.fromkeys(text[:100] for text in by_us.untraced if text not in traced.untraced)
    state.set("doubts", [*answer_steps.removals(traced), *(theirs % {"figure": text} for text in repeated)])


def _traced(state: State, letter: Letter, *texts: str) -> Traced:
    verified = [each if each.status == "verified" else Finding(each.part) for each in state.get("findings")]
    known = facts.gather(
        verified, letter.calculations, "\n".join([*texts, state.input["subject"], state.input["text"]])
    )
    for text in texts:
        known.add_text(text, Span("", source=text[:40]))
    return trace(letter.body, known)


def after_check(state: State) -> str:
    """Redraft once what could not be traced. What can't be answered goes to a person"""
    return "redraft" if state.get("faults") and not state.get("redrafted") else after_checks(state)


def after_redraft(state: State) -> str:
    """Check the new draft, if Claude gave one"""
    return "check" if state.get("redrafted") else after_checks(state)


def after_checks(state: State) -> str:
    return "reply" if state.get("body") or not state.get("letter") else "hand_over"


def reply(state: State) -> Email:
    return Email.reply(state.input, body=state.get("body") or "")


def flags(state: State, email: Email) -> list[str]:
    if email.body:
        return list(state.get("doubts", []))
    # An email is known for a reply by the message that it names, and only then is an empty one refused.
    return [] if email.in_reply_to else [_("This reply is empty. Choose Edit, and write it.")]


def hand_over(state: State) -> Task:
    message, letter = state.input, state.get("letter")
    why = letter.body if not letter.can_answer else _("None of the draft could be traced to the evidence.")
    title = _("Answer %(sender)s: %(subject)s") % message
    return Task(title=title[:200], notes=f"{why[:2000]}\n\n{customer(state)}\n{message['text'][:15_000]}")
