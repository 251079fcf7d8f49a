"""A compensation, dressed as a step so that it is leased, retried and shown like any other."""

from typing import Any

from django.utils.translation import gettext as _

from workflows.definitions.outcomes import Again, Done, Fail, Outcome
from workflows.definitions.pauses import ask
from workflows.definitions.state import State
from workflows.definitions.steps import Step

LEAST_RETRIES = 2


class Undo(Step):
    kind = "undo"

    def __init__(self, name: str, original: Step | None) -> None:
        super().__init__(name, self.begin, label=original.label if original else name)
        self.original = original
        if original:
            self.retries, self.retry_delay = max(original.retries, LEAST_RETRIES), original.retry_delay
            self.timeout = original.timeout

    def begin(self, state: State) -> Outcome:
        if self.original is None:
            return Fail(_("The workflow no longer has the step “%(step)s”.") % {"step": self.name})
        return self.original.undo(state)

    def give_up(self, state: State, failure: Fail) -> Outcome:
        question = _("Undoing “%(step)s” failed: %(cause)s") % {"step": self.label, "cause": failure.message}
        return ask(question, [_("Try again"), _("I have dealt with it by hand")], admins=True)

    def resume(self, state: State, resolution: Any) -> Outcome:
        if resolution["choice"] == 0:
            return Again()
        state.warn(_("%(person)s undid “%(step)s” by hand.") % {"person": resolution["by"], "step": self.label})
        return Done()
