"""`team_brief`: everyone's daily brief as one resumable batch. Each goes to its reader and to nobody else."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext, pgettext

from project.accounts.models import User
from project.flows.daily_brief import facts
from project.flows.daily_brief.flow import NoInput, brief_steps
from project.flows.phrases import as_text
from workflows import ForEachStep, State, Step, Workflow, notify, speaking_as


def list_people(state: State) -> None:
    state.set("people", list(User.objects.filter(is_active=True).order_by("username").values_list("pk", flat=True)))


def reader_of(state: State) -> User:
    return User.objects.get(pk=state.item, is_active=True)


def deliver(state: State) -> None:
    with speaking_as(reader := reader_of(state)):
        notify(reader, facts.title(state.get("now")), state.result, key=state.idempotency_key, markdown=True)
    # An item's result goes back to the batch, which admins read.
    state.result = True


def sum_up(state: State) -> None:
    people, outcomes = state.get("people"), state.get("delivered")
    left_out = [person for person, delivered in zip(people, outcomes, strict=True) if not delivered]
    summary = ngettext(
        "Wrote a brief for %(done)d of %(count)d person, and queued it for them alone.",
        "Wrote briefs for %(done)d of %(count)d people, and queued each for its reader alone.",
        len(people),
    )
    state.result = summary % {"done": len(people) - len(left_out), "count": len(people)}
    if left_out:
        names = [as_text(str(person)) for person in User.objects.filter(pk__in=left_out).order_by("username")]
        joined = pgettext("between items of a list", ", ").join(names)
        state.result += "\n\n" + _("No brief could be written for: %(names)s.") % {"names": joined}


team_brief = Workflow(
    "team_brief",
    [
        Step("people", list_people, label=gettext_lazy("List people")),
        ForEachStep(
            "briefs",
            Workflow(
                "one_brief",
                [*brief_steps(reader_of), Step("deliver", deliver, label=gettext_lazy("Deliver"), retries=2)],
            ),
            items_key="people",
            result_key="delivered",
            label=gettext_lazy("A brief for each person"),
        ),
        Step("summary", sum_up, label=gettext_lazy("Sum up")),
    ],
    label=gettext_lazy("Team brief"),
    description=gettext_lazy("Everyone's daily brief, each emailed to its reader alone."),
    input=NoInput,
    role="admin",
    private=True,
)
