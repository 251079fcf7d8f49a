"""Countersign, called through the same functions that its pages and API call."""

import time
from typing import Any

import django

from benchmarks.contenders.course import Course


def main() -> None:
    from approvals.review import decisions
    from project.accounts.models import User
    from workflows.engine import questions, runs
    from workflows.models import Run

    course = Course()
    requester, approver = (User.objects.get(username=name) for name in ("requester", "approver"))

    def park(workflow: str, waiting_on: str) -> Any:
        run = runs.start(workflow, requester)
        while not (found := getattr(run, waiting_on).first()):
            time.sleep(0.01)
        return found

    course.step(lambda: runs.start("long", requester))
    course.throughput(lambda: runs.start("short", requester), Run.objects.filter(finished_at=None).exists)
    course.resume(
        lambda: park("gated", "actions"),
        lambda action: decisions.approve(action, approver, 1),
        decided="returned",
        effect="effect",
        after="after",
    )
    course.resume(
        lambda: park("gated", "actions"), lambda action: decisions.reject(action, approver, 1, "No"), rejection="after"
    )
    course.resume(
        lambda: park("asking", "waits"), lambda wait: questions.answer(wait, requester, "Yes"), answer="after"
    )
    course.report()


if __name__ == "__main__":
    django.setup()
    main()
