"""A rehearsal's page: its progress, and then each old draft, new draft and approved version side by side."""

from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from approvals.learning import flows, rehearsals
from approvals.models import Action
from approvals.proposals import diffs
from approvals.review.access import require_reader
from project.web.insight.corrections import names_of
from workflows.definitions import outline, registry
from workflows.definitions.values import RESULT
from workflows.engine import access
from workflows.models import Attempt, Run
from workflows.support import codec
from workflows.web.request import Request, paged

PAGE = 20
ORDER = ("further", "failed", "closer", "same", "skipped")


@require_safe
def page(request: Request, public_id: str) -> HttpResponse:
    require_reader(request.user)
    run = access.get_run(request.user, public_id)
    if run.workflow not in (flows.rehearsal.name, flows.suggest_guidance.name) or not registry.is_shipped(run.workflow):
        raise Http404
    proposal = run.actions.order_by("pk").last()
    is_under_way = not (run.is_over or proposal)
    if request.htmx and not is_under_way:
        return HttpResponseClientRefresh()

    done = run.attempts.filter(kind="item", status=Attempt.Status.COMPLETED).order_by("branch")
    results = [codec.plain(text)[RESULT] for text in done.values_list("output_json", flat=True)]
    plan, total = rehearsals.Plan(**run.input), run.branches.filter(fork__step="rehearse").count()
    unfinished = [] if is_under_way else [None] * (total - len(results))
    context: dict[str, Any] = {
        **names_of(plan.workflow, plan.step),
        "run": run,
        "plan": plan,
        "is_under_way": is_under_way,
        "tally": rehearsals.tally([*results, *unfinished]),
        "done": len(results),
        "total": total,
    }
    if request.htmx:
        return render(request, "insight/rehearsal.html#progress", context)
    workflow = registry.find(plan.workflow)
    listed = paged(request, sorted(results, key=lambda each: ORDER.index(each["verdict"])), PAGE)
    context |= {"page": listed, "cases": _side_by_side(list(listed)), "proposal": proposal, "tried": _tried(run, plan)}
    context["will_run"] = outline.steps_from(workflow, plan.step) if workflow else []
    return render(request, "insight/rehearsal.html", context)


def _tried(run: Run, plan: rehearsals.Plan) -> str | None:
    written = run.attempts.filter(step="write", status=Attempt.Status.COMPLETED).values_list("output_json", flat=True)
    return next((codec.plain(text)["text"] for text in written), plan.guidance)


def _side_by_side(results: list[rehearsals.Result]) -> list[dict[str, Any]]:
    ids = [each[name] for each in results for name in ("action", "first")]
    actions = Action.objects.prefetch_related("versions").in_bulk(ids, field_name="public_id")
    found = []
    for result in (each for each in results if each["action"] in actions):
        action, columns = actions[result["action"]], []
        if "after" in result and not action.blanked:
            old, final = (
                min(actions[result["first"]].versions.all(), key=lambda each: each.number).payload,
                action.current.payload,
            )
            new = result["draft"]
            differ = [
                name
                for name in {**final, **(new or {})}
                if len({diffs.as_text(each.get(name)) for each in (old, new or {}, final)}) > 1
            ]
            names = differ or [max(final, key=lambda name: len(diffs.as_text(final[name])), default="")]
            columns = [None if each is None else _marked(each, final, names) for each in (old, new, final)]
        found.append({**result, "action": action, "columns": columns})
    return found


def _marked(
    payload: dict[str, Any], final: dict[str, Any], names: list[str]
) -> list[tuple[str, list[tuple[str, str]]]]:
    """Its fields, with the words marked that the approved version lacks."""
    pairs = [(name, diffs.as_text(payload.get(name)), diffs.as_text(final.get(name))) for name in names]
    return [(name, [each for each in diffs.pieces(ours, theirs) if each[0] != "added"]) for name, ours, theirs in pairs]
