import json
import logging
import sys
import threading
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db import connection
from django.urls import reverse
from pydantic import ValidationError

from approvals.learning import rehearsals
from approvals.learning.rehearsals import Plan, Result
from workflows.definitions import outline
from workflows.engine import runs
from workflows.support.commands import PlainCommand
from workflows.support.refusals import Invalid
from workflows.support.validation import explain_all


class Command(PlainCommand):
    help = "Draft past cases again with today's code, and compare them with what reviewers approved."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("workflow")
        parser.add_argument("--step", required=True, help="to start from")
        parser.add_argument("--last", type=int, metavar="N", help=f"cases (default: {rehearsals.USUAL_CASES})")
        parser.add_argument("--guidance", metavar="TEXT", help="in the place of that step's own")
        parser.add_argument("--model")
        parser.add_argument("--budget", type=float, metavar="DOLLARS", help=f"(default: {rehearsals.USUAL_BUDGET})")
        parser.add_argument("--max-further", type=int, metavar="N", help="fail if more than this many move away")
        parser.add_argument("--json", action="store_true", dest="as_json", help="print JSON alone")

    def handle(self, *args: Any, as_json: bool, max_further: int | None, **options: Any) -> None:
        try:
            plan = Plan(**{name: options[name] for name in Plan.model_fields if options[name] is not None})
        except ValidationError as error:
            raise Invalid(explain_all(error)) from None
        chosen = rehearsals.chosen(plan)
        steps = [step.name for step in outline.steps_from(runs.find_workflow(plan.workflow), plan.step)]
        self.stderr.style_func = None
        self.stderr.write(f"Rehearsing {len(chosen)} cases. These steps may run: {', '.join(steps)}.")
        logging.getLogger("workflows.engine.execution").setLevel(logging.ERROR)  # The progress says it already.
        with redirect_stdout(sys.stderr):
            results, cost = self._rehearse(plan, chosen)

        tally = rehearsals.tally(results)
        if as_json:
            self.stdout.write(
                json.dumps({**tally, "cost": float(cost), "steps": steps, "results": results}, ensure_ascii=False)
            )
        else:
            counts = ", ".join(f"{tally[name]} {name}" for name in (*rehearsals.COMPARED, "skipped", "failed"))
            self.stdout.write(f"{counts}, for ${cost:.2f}.\n{rehearsals.MEASURE}")
        if tally["failed"] or (max_further is not None and not tally["cases"]):
            raise Invalid(f"Only {tally['cases']} of {len(chosen)} cases could be compared.")
        if max_further is not None and tally["further"] > max_further:
            raise Invalid(f"{tally['further']} drafts moved further away, and at most {max_further} may.")

    def _rehearse(self, plan: Plan, chosen: list[str]) -> tuple[list[Result], Decimal]:
        """Here, and not on the workers, which may have other code."""
        costs: list[Decimal] = []
        cancelled = threading.Event()

        def one(action_id: str) -> Result:
            try:
                return rehearsals.rehearse(plan, action_id, meter)
            finally:
                connection.close()

        def spend(_input_tokens: int, _output_tokens: int, cost: Decimal | float, **call: str) -> None:
            costs.append(Decimal(str(cost)))

        meter = rehearsals.Meter(plan.budget, lambda: None if cancelled.is_set() else sum(costs, Decimal()), spend)
        results = []
        with ThreadPoolExecutor(rehearsals.SIDE_BY_SIDE) as pool:
            try:
                for number, result in enumerate(pool.map(one, chosen), 1):
                    results.append(result)
                    said = result.get("why") or f"{result['before']:.0%} → {result['after']:.0%}"
                    link = settings.COUNTERSIGN_URL + reverse("action", args=[result["action"]])
                    self.stderr.write(f"  {number}/{len(chosen)}  {result['verdict']:<8} {said}  {link}")
            finally:
                cancelled.set()
        return results, sum(costs, Decimal())
