"""What "Email this" and "Propose a task" start: one action each, whose payload is the run's input."""

from typing import Any

from django.utils.translation import gettext_lazy

from approvals import ActionStep, Email, Kind, Task
from workflows import State, Workflow


def _proposing(name: str, kind: type[Kind], step: str, step_label: Any, label: Any) -> Workflow:
    def draft(state: State) -> Kind:
        # The reviewer should know that what is being passed on was incomplete.
        for warning in state.run.parent.warnings if state.run.parent else []:
            state.warn(warning)
        return kind(**state.input)

    # A person typed the payload, so drafting again would change nothing: a reviewer edits it or rejects it.
    return Workflow(name, [ActionStep(step, draft, label=step_label, max_send_backs=0)], label=label, listed=False)


email_result = _proposing(
    "email_result", Email, "email", gettext_lazy("Send the email"), gettext_lazy("Email a result")
)
propose_task = _proposing("propose_task", Task, "task", gettext_lazy("Add the task"), gettext_lazy("Propose a task"))
