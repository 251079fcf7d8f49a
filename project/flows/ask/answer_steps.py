"""Drafting the answer, checking it, and saying plainly what it lacks."""

import re
from collections.abc import Sequence

from django.utils.translation import gettext as _

from project.flows.ask import lookup_steps, percents, prompts
from project.flows.ask.checker import facts
from project.flows.ask.checker.figure_check import Traced, trace
from project.flows.ask.plan_steps import is_direct, typed_now
from project.flows.ask.records import Answer, Calculation, Draft, Finding, Span, Turn
from project.flows.phrases import as_percent, in_full
from workflows import END, State, ask_claude

WHY = re.compile(
    r"\bwhy\b|\bhow come\b|\bwhat (?:caused|drove|explains)\b|為什麼|為甚麼|為何|为什么|什麼原因|原因是", re.IGNORECASE
)
MARKUP = re.compile(r"[\\`*_\[\]<>#|~&]")


def asks_why(state: State) -> bool:
    said = WHY.search(state.input["question"]) or any(part.asks_why for part in state.get("plan").parts)
    return bool(said) and not is_direct(state)


def checked(state: State, texts: Sequence[str], calculations: Sequence[Calculation]) -> list[Traced]:
    asked = [*typed_now(state), *(each["reply"] for each in state.get("clarifications", []))]
    known = facts.gather(state.get("findings"), calculations, "\n".join(asked))
    return [trace(text, known, asks_why=asks_why(state)) for text in texts]


def faults(*traced: Traced) -> dict[str, list[str]]:
    """For Claude to mend."""
    found = {
        "not_in_the_evidence": [text for each in traced for text in each.untraced],
        "causes_that_quote_no_source": [text for each in traced for text in each.causes],
    }
    return {fault: texts for fault, texts in found.items() if texts}


def removals(*traced: Traced) -> list[str]:
    """For the reader."""
    removed = _("A sentence was removed, because this in it could not be traced to the evidence: %(figure)s")
    untraced = dict.fromkeys(text[:100] for each in traced for text in each.untraced)
    causes = [_("A sentence was removed, because it gave a cause that no source gives.")]
    return [removed % {"figure": text} for text in untraced] + causes * any(each.causes for each in traced)


def draft(state: State) -> None:
    state.set("redrafted", False)
    state.set("draft", _drafted(state))


def redraft(state: State) -> None:
    state.set("draft", _drafted(state, rejected_draft=state.get("draft").answer, faults=state.get("faults")))
    state.set("redrafted", True)


def _drafted(state: State, **more: object) -> Draft:
    text = prompts.prompt(state, evidence=prompts.evidence(state.get("findings")), **more)
    return ask_claude(state, text, output=Draft, system=prompts.DRAFTER)


def check(state: State) -> None:
    written: Draft = state.get("draft", Draft(answer=""))
    lacking = {each.part: each.lacking for each in written.unanswered}
    state.set("faults", faults(*checked(state, [written.answer], written.calculations)))
    state.set("lacking", lacking)
    if state.get("retries", 0) < lookup_steps.MOST_RETRIES:
        for finding in state.get("findings"):
            if finding.part.id in lacking and finding.status == "verified" and not finding.part.asks_why:
                finding.status, finding.problem, finding.rewrite = "failed", lacking[finding.part.id], True
                lookup_steps.reopen_dependents(state.get("findings"), finding)
        if lookup_steps.may_retry(state):
            state.set("draft", Draft(answer=""))


def after_check(state: State) -> str:
    """Look again for what the evidence lacked, or redraft once what could not be traced"""
    if lookup_steps.may_retry(state):
        return "retry"
    return "redraft" if state.get("faults") and not state.get("redrafted") else "answer"


def after_redraft(state: State) -> str:
    """Check the new draft, if Claude gave one"""
    return "check" if state.get("redrafted") else "answer"


def answer(state: State) -> None:
    findings: list[Finding] = state.get("findings")
    shown = [each for each in findings if each.is_shown]
    written: Draft = state.get("draft", Draft(answer=""))
    [traced] = checked(state, [written.answer], written.calculations)

    missing = [*filter(None, [state.get("unplanned")]), *filter(None, (_lack(state, each) for each in findings))]
    if shown and asks_why(state) and not traced.explains:
        missing.append(_("The evidence shows what happened, not why. No cause is supported."))
    elif shown and not is_direct(state) and not traced.text:
        missing.append(_("No answer could be written from the evidence, which is shown as it is."))
    caveats = list(dict.fromkeys(caveat.text for each in shown for caveat in each.caveats))
    result = Answer(traced.lines if traced.text else [], missing, [*caveats, *removals(traced)])
    if missing and state.get("plan").action:
        result.warnings.append(_("Nothing was proposed, because the answer is partial."))
    for text in [*result.missing, *result.warnings]:
        warn_once(state, text)

    state.set("answer", result)
    parts = [each.part.model_copy(update={"query": each.query}) for each in findings]
    columns = [name for each in shown if each.evidence for name in each.evidence.result.get("columns", [])]
    state.set("turn", Turn(state.input["question"], typed_now(state), result.text, parts, columns))
    state.result = _markdown(result, caveats, shown)


def warn_once(state: State, text: str) -> None:
    if text not in state.warnings:
        state.warn(text)


def _lack(state: State, finding: Finding) -> str:
    problem = finding.problem
    if finding.status == "waiting":
        problem = _("It depends on a part that could not be answered.")
    elif finding.status == "verified" and finding.part.id in state.get("lacking", {}):
        # Claude's own account of the lack is unchecked, so it is not shown.
        problem = _("What was found does not answer it.")
    if not problem or is_direct(state):
        return problem
    return _("“%(part)s”: %(problem)s") % {"part": finding.part.question, "problem": problem}


def after_answer(state: State) -> str:
    """An action is drafted only if one was asked for and the answer is whole"""
    return "compose" if state.get("plan").action and not state.get("answer").missing else END


def _markdown(result: Answer, caveats: list[str], shown: list[Finding]) -> str:
    blocks = ["\n".join("".join(map(_linked, line)).rstrip() for line in result.lines)]
    blocks += ["\n".join(f"- {escaped(span.text)}: {escaped(span.cell)}" for span in result.figures)]
    if result.missing:
        heading = _("This answer is partial.") if shown else _("This could not be answered.")
        blocks += [f"**{heading}**"]
        blocks += ["\n".join(f"- {escaped(text)}" for text in result.missing)]
    blocks += [f"> {escaped(text)}" for text in caveats]
    blocks += [_evidence(each) for each in shown]
    return "\n\n".join(filter(None, blocks))


def _evidence(finding: Finding) -> str:
    evidence = finding.evidence
    assert evidence
    if finding.part.needs == "documents":
        hits = evidence.result["hits"]
        places = [_linked(Span(facts.place_of(hit), hit["url"])) for hit in hits]
        return "\n".join(f"- {place}: {escaped(hit['text'][:300])}" for place, hit in zip(places, hits, strict=True))
    columns, rows = evidence.result["columns"], evidence.result["rows"]
    shares = percents.shares(evidence.query, evidence.result["columns"], finding.units)
    shown = [[_written(cell, name in shares) for name, cell in zip(columns, row, strict=True)] for row in rows[:20]]
    table = "\n".join(f"| {' | '.join(map(escaped, row))} |" for row in [columns, ["---"] * len(columns), *shown])
    source = _("%(source)s (rows: %(count)s)") % {"source": evidence.source, "count": f"{len(rows):,}"}
    return f"{table}\n\n{_linked(Span(source, evidence.url))}"


def _written(cell: object, is_share: bool) -> str:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return as_percent(cell) if is_share else in_full(cell)
    return "" if cell is None else str(cell)


def _linked(span: Span) -> str:
    text = MARKUP.sub(r"\\\g<0>", span.text)
    return f"[{text}]({span.url})" if span.url else text


def escaped(text: str) -> str:
    return _linked(Span(" ".join(text.split())))
