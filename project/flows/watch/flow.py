"""`watch`: read a query, judge it by code, and propose an email or a task when its condition has become true.

An `Alert` row stands for each thing that has been proposed and is still true. It goes when that thing is seen to be
healthy or its proposal expires, and never because data is missing. The row is unique, so two runs can't both propose.
A change belongs to its period, so another fall a week later is news.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db.models import QuerySet
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals import ActionStep, Email, Kind, Task
from project.flows.phrases import as_text, bullets
from project.flows.watch import sentences
from project.flows.watch.series import Unjudgeable
from project.flows.watch.terms import Terms
from project.flows.watch.verdicts import MOST_ROWS, Finding, Verdict, judge, last_updated, shares_in
from project.saved_queries.models import Alert, is_reported_by_its_schedule, watch_of
from workflows import END, Invalid, PermanentError, Route, State, Step, Workflow, describe_sources, notify, query

REDRAFTS, RETRIES = 3, 2


def read(state: State) -> None:
    # After a send-back, nothing that this run proposed still stands.
    Alert.objects.filter(run=state.run).delete()
    # A schedule forgets its older runs, perhaps while this one waits for a decision.
    state.set("key", _key(state))
    known = len(state.warnings)
    with _reporting_bad_data(state):
        evidence = query(state, _terms(state).sql, for_claude=False, max_rows=MOST_ROWS, keep=False)
        # A linked source that could not be fetched is answered from its old copy, with a warning.
        if (causes := state.warnings[known:]) and not evidence.result["truncated"]:
            raise Unjudgeable(_("The data is stale. %(cause)s") % {"cause": " ".join(causes)})
    result, described = evidence.result, describe_sources(state, for_claude=False).result
    updated_at, shares = last_updated(result, described), shares_in(_terms(state).sql, result, described)
    state.set("reading", {"result": result, "updated_at": updated_at, "now": state.now, "shares": shares})
    state.add_evidence(evidence)
    for doubt in result.get("doubts", []):
        state.warn(doubt)


def verify(state: State) -> None:
    with _reporting_bad_data(state):
        verdict = _verdict(state)
    if ahead := sentences.ahead(verdict):
        state.warn(ahead)
    if gaps := sentences.gaps(verdict):
        state.warn(gaps)
        _tell_owner(state, "gaps", _("Your watch “%(title)s” could be checked only in part"), gaps)


@contextmanager
def _reporting_bad_data(state: State) -> Iterator[None]:
    try:
        yield
    except (Invalid, PermanentError, PermissionError, TimeoutError) as error:
        tries_again = isinstance(error, TimeoutError) and state.run.attempts.filter(step="read").count() <= RETRIES
        if not (tries_again or is_reported_by_its_schedule(state.run)):
            _tell_owner(state, "failed", _("Your watch “%(title)s” could not be checked"), str(error))
        raise


def _tell_owner(state: State, topic: str, subject: str, text: str) -> None:
    """At most once a day."""
    terms, body = _terms(state), f"{text}\n\n{settings.COUNTERSIGN_URL}{state.run.get_absolute_url()}"
    notify(state.user, subject % {"title": terms.title}, body, key=f"watch-{topic}:{_key(state)}:{state.now.date()}")


def decide(state: State) -> None:
    terms, verdict = _terms(state), _verdict(state)
    period = verdict.periods[-1].label if terms.compares_periods else ""
    met = {Alert.digest(finding.name, period): finding for finding in verdict.where(True)}
    judged = {Alert.digest(finding.name) for finding in verdict.findings if finding.holds is not None}
    standing = set(_alerts(state).values_list("about", flat=True))
    _alerts(state).filter(about__in=[about for about in standing - met.keys() if about[:32] in judged]).delete()
    key = _key(state)
    claims = [Alert(owner=state.user, key=key, about=about, run=state.run) for about in met.keys() - standing]
    Alert.objects.bulk_create(claims, ignore_conflicts=True)
    mine = set(_alerts(state).filter(run=state.run).values_list("about", flat=True))
    state.set("new", [finding.name for about, finding in met.items() if about in mine])

    if mine:
        outcome = _("The condition is met.")
        if caveat := sentences.unfinished(verdict):
            state.warn(caveat)
    elif met:
        outcome = _("The condition is still met. It was proposed before, so nothing new is.")
    else:
        outcome = (
            _("The condition is not met by what could be judged.")
            if verdict.where(None)
            else _("The condition is not met.")
        )
    listed = bullets(sentences.lines(terms, verdict, list(met.values())))
    state.result = "\n\n".join(
        filter(None, [f"## {as_text(terms.title)}", outcome, listed, sentences.left_out(verdict)])
    )


def anything_new(state: State) -> str:
    return "propose" if state.get("new") else END


def draft(state: State) -> Kind:
    terms, verdict = _terms(state), _verdict(state)
    new: list[Finding] = [finding for finding in verdict.findings if finding.name in state.get("new")]
    facts = "\n".join(f"- {Truncator(line).chars(280)}" for line in sentences.lines(terms, verdict, new))
    origin = _("From the watch “%(title)s”, checked at %(time)s.") % {
        "title": terms.title,
        "time": f"{state.get('reading')['now']:%Y-%m-%d %H:%M %Z}",
    }
    body = "\n\n".join(filter(None, [terms.note, facts, sentences.unfinished(verdict), origin]))
    return proposal(terms, sentences.subject(terms, verdict, new), body)


def proposal(terms: Terms, subject: str, body: str) -> Kind:
    if terms.propose == "task":
        return Task(title=subject, notes=body, assignee=terms.assignee)
    return Email.model_validate({"to": terms.to, "subject": subject, "body": body})


def ask_again_later(state: State) -> None:
    Alert.objects.filter(run=state.run).delete()
    state.warn(_("The proposal expired. The next check proposes it again if the condition still holds."))


def _terms(state: State) -> Terms:
    return Terms.model_validate(state.input)


def _verdict(state: State) -> Verdict:
    return judge(_terms(state), **state.get("reading"))


def _key(state: State) -> str:
    return state.get("key") or _terms(state).key(watch_of(state.run))


def _alerts(state: State) -> QuerySet[Alert]:
    return Alert.objects.filter(owner=state.user, key=_key(state))


watch = Workflow(
    "watch",
    [
        Step(
            "read", read, label=gettext_lazy("Run the query"), retries=RETRIES, retry_delay=5, max_visits=1 + REDRAFTS
        ),
        Step("verify", verify, label=gettext_lazy("Verify the data"), requires=("reading",)),
        Step("decide", decide, label=gettext_lazy("Judge the condition"), then=Route(anything_new, ["propose", END])),
        ActionStep(
            "propose",
            draft,
            label=gettext_lazy("Propose"),
            on_send_back="read",
            max_send_backs=REDRAFTS,
            on_expire="expired",
            then=END,
        ),
        Step("expired", ask_again_later, label=gettext_lazy("Ask again next time")),
    ],
    input=Terms,
    only_through={"propose": "verify"},
    label=gettext_lazy("Watch"),
    description=gettext_lazy(
        "Checks a query, and proposes an email or a task when its condition becomes true. Set one up under Watches."
    ),
)
