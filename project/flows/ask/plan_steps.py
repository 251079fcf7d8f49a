"""From a question to a plan, asking the person for what only they can settle."""

from django.utils.translation import gettext as _

from project.flows.ask import history, prompts
from project.flows.ask.checker.quotations import fold
from project.flows.ask.records import Finding, Part, Plan
from workflows import State, ask_claude, has_claude

MOST_CLARIFICATIONS = 2


def is_direct(state: State) -> bool:
    """The person wrote the query or the search, and Claude takes no part."""
    return bool(state.input.get("sql") or state.input.get("search"))


def typed_now(state: State) -> list[str]:
    """The asker's own words. A choice that they picked was worded by Claude."""
    replies = [each["reply"] for each in state.get("clarifications", []) if each["reply"] not in each["choices"]]
    return [state.input["question"], *replies]


def make_plan(state: State) -> None:
    if not state.has("turns"):
        state.set("turns", history.earlier_turns(state))
    if reply := state.get("reply"):
        asked = {"question": unclear_question(state), "choices": unclear_choices(state), "reply": reply}
        state.set("clarifications", [*state.get("clarifications", []), asked])
        state.set("reply", "")
    plan = _plan(state)
    state.set("plan", plan)
    state.set("findings", [Finding(part, query="" if part.depends_on else part.query.strip()) for part in plan.parts])
    state.set("ready", [] if plan.missing else [each for each in state.get("findings") if not each.part.depends_on])


def _plan(state: State) -> Plan:
    question, sql = state.input["question"], state.input.get("sql")
    if is_direct(state):
        query = sql or state.input["search"]
        return Plan(parts=[Part(id="p1", question=question, needs="data" if sql else "documents", query=query)])
    if not has_claude():
        return _no_plan(
            state,
            _(
                "Claude is not set up, so a question in words can't be understood. Set ANTHROPIC_API_KEY, or use the "
                "query builder or the document search on the Ask page."
            ),
        )
    state.set("turns", history.fit_for_claude(state, state.get("turns")))
    sources = prompts.sources(state)
    if not any(sources.values()):
        return _no_plan(state, _("There is nothing to ask about yet. Add a table or a document in Sources."))
    plan = ask_claude(
        state, prompts.prompt(state), output=Plan, system=prompts.with_sources(prompts.ROUTER, sources), cache=True
    )

    # The router also reads cells and earlier answers, which anyone may have written.
    words = fold(plan.action.asked_with) if plan.action else ""
    if plan.action and not (words and any(words in fold(text) for text in typed_now(state))):
        state.warn(_("The plan had an action that the question does not ask for. It was left out."))
        plan.action = None
    if plan.missing and len(state.get("clarifications", [])) >= MOST_CLARIFICATIONS:
        return _no_plan(state, _("This is still unclear: %(question)s") % {"question": plan.missing.question})
    if plan.action and not plan.parts and state.get("turns"):
        plan.parts = state.get("turns")[-1].parts
    if not (plan.parts or plan.missing):
        return _no_plan(state, _("None of your tables and documents seems to bear on this question."))
    return plan


def _no_plan(state: State, why: str) -> Plan:
    state.set("unplanned", why)
    return Plan(parts=[])


def after_plan(state: State) -> str:
    """Ask for what is missing, or look up the parts"""
    return "clarify" if state.get("plan").missing else "tools" if state.get("ready") else "answer"


def unclear_question(state: State) -> str:
    return str(state.get("plan").missing.question)


def unclear_choices(state: State) -> list[str]:
    missing = state.get("plan").missing
    choices = list(dict.fromkeys(filter(None, map(str.strip, missing.choices))))
    if missing.about == "period" and len(choices) < 2:
        return [_("The last 7 days"), _("The last 30 days"), _("Last month"), _("This year so far")]
    return choices
