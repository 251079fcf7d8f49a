"""Looking up each part, verifying what came back, and deciding what to look up next."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils.translation import gettext as _

from project.flows.ask import prompts, verification
from project.flows.ask.plan_steps import is_direct
from project.flows.ask.records import Draft, Finding, Rewritten
from workflows import (
    END,
    Busy,
    Invalid,
    PermanentError,
    State,
    TemporaryError,
    ask_claude,
    describe_sources,
    query,
    search,
)

MOST_RETRIES = 2
# In bytes. Every part's result must fit in one value of the state.
LARGEST_RESULT = 750_000
SHORTEST_PAUSE, LONGEST_PAUSE = 2, 120


# One part's branch. Its finding comes in as `state.item` and leaves as `state.result`.


def needs_writing(state: State) -> bool:
    """It waited for another part's result, or its last query went wrong"""
    return bool(state.item.rewrite or not state.item.query)


def write(state: State) -> None:
    old: Finding = state.item
    finding = state.result = Finding(old.part, query=old.query, rewrite=True)
    state.set("written", finding)
    text = prompts.prompt(
        state,
        part={"question": old.part.question, "write": "SQL" if old.part.needs == "data" else "a search"},
        depends_on=prompts.evidence([each for each in state.get("findings") if each.part.id in old.part.depends_on]),
        earlier_try=old.query and {"query": old.query, "went_wrong": old.problem},
    )
    system = prompts.with_sources(prompts.WRITER, prompts.sources(state))
    with _failing_into(state, finding):
        finding.query = ask_claude(state, text, output=Rewritten, system=system, cache=True).query.strip()


def which_tool(state: State) -> str:
    """The tool that this part needs"""
    if state.has("written") and state.get("written").status != "waiting":
        return END
    return "query" if state.item.part.needs == "data" else "search"


def run_query(state: State) -> None:
    with _fetching(state) as finding:
        evidence = query(state, finding.query, for_claude=not is_direct(state), keep=False)
        if len(evidence.model_dump_json().encode()) > LARGEST_RESULT:
            raise Invalid(_("The result is too large to answer from. Choose fewer columns, or filter or group it."))
        finding.evidence = evidence


def run_search(state: State) -> None:
    with _fetching(state) as finding:
        finding.evidence = search(state, finding.query, keep=False)


@contextmanager
def _fetching(state: State) -> Iterator[Finding]:
    finding = state.result = Finding(state.item.part, "fetched", state.get("written", state.item).query)
    with _failing_into(state, finding):
        yield finding


@contextmanager
def _failing_into(state: State, finding: Finding) -> Iterator[None]:
    """A failure becomes part of the finding, so that one budget of retries covers every cause."""
    try:
        yield
    except (PermissionError, PermanentError) as error:
        finding.status, finding.problem = "missing", str(error)
        if getattr(error, "is_misspelt", False):
            finding.status, finding.rewrite = "failed", True
    except TimeoutError as error:
        finding.status, finding.problem = "failed", str(error)
    except TemporaryError as error:
        if isinstance(error, Busy) and state.get("retries", 0) >= MOST_RETRIES:
            raise  # The run's retries are spent, so the step's own wait for Claude.
        finding.status, finding.problem = "failed", str(error)
        finding.retry_after = min(max(error.retry_after or 0, SHORTEST_PAUSE), LONGEST_PAUSE)
    except Invalid as error:
        finding.status, finding.problem, finding.rewrite = "failed", str(error), True


# The main line.


def verify(state: State) -> None:
    findings: list[Finding] = state.get("findings")
    sources = describe_sources(state, for_claude=not is_direct(state)).result
    places = {each.part.id: index for index, each in enumerate(findings)}
    for asked, fetched in zip(state.get("ready"), state.get("fetched"), strict=True):
        broke = Finding(asked.part, "missing", asked.query, problem=_("Its look-up broke off."))
        finding = findings[places[asked.part.id]] = fetched or broke
        if finding.status == "fetched":
            verification.verify(state, finding, sources, for_claude=not is_direct(state))
        if finding.is_shown:
            state.add_evidence(finding.evidence)
        elif finding.rewrite and is_direct(state):
            finding.status = "missing"
    done = {each.part.id for each in findings if each.status == "verified"}
    state.set("ready", [each for each in findings if each.status == "waiting" and done >= set(each.part.depends_on)])


def may_retry(state: State) -> bool:
    return state.get("retries", 0) < MOST_RETRIES and any(each.status == "failed" for each in state.get("findings"))


def after_verify(state: State) -> str:
    """Parts that can now start, then retries, then the answer"""
    if state.get("ready"):
        return "tools"
    if may_retry(state):
        return "retry"
    return "draft" if any(each.is_shown for each in state.get("findings")) and not is_direct(state) else "answer"


def reopen_dependents(findings: list[Finding], changed: Finding) -> None:
    """They were looked up with a result that is about to be replaced."""
    for index, each in enumerate(findings):
        if changed.part.id in each.part.depends_on:
            findings[index] = Finding(each.part)
            reopen_dependents(findings, each)


def retry(state: State) -> None:
    state.set("retries", state.get("retries", 0) + 1)
    state.set("ready", [each for each in state.get("findings") if each.status == "failed"])


def pause(state: State) -> float:
    return float(max(each.retry_after for each in state.get("ready")))


def after_retry(state: State) -> str:
    """Wait first if Claude was busy"""
    return "pause" if pause(state) else "tools"


def refresh(state: State) -> None:
    """A draft is often sent back because its figures have changed, so everything is looked up again."""
    findings = [Finding(each.part, query="" if each.part.depends_on else each.query) for each in state.get("findings")]
    state.set("findings", findings)
    state.set("draft", Draft(answer=""))
    state.set("answer", None)
    state.set("ready", [each for each in findings if not each.part.depends_on])
