"""Small steps for telling stories."""

from workflows import Step


def sets(name, **options):
    """A step that stores True under its own name."""
    return Step(name, lambda state: state.set(name, True), **options)


def fails(name, error=None, **options):
    def function(state):
        raise error or RuntimeError("boom")

    return Step(name, function, **options)


class Script:
    """A step function that does the next thing on its list at each call: raises it, or stores it under `key`."""

    def __init__(self, *acts, key="value"):
        self.acts, self.key, self.keys = list(acts), key, []

    @property
    def calls(self):
        return len(self.keys)

    def __call__(self, state):
        act = self.acts[min(self.calls, len(self.acts) - 1)]
        self.keys.append(state.idempotency_key)
        if isinstance(act, BaseException):
            raise act
        state.set(self.key, act)


def attempts(trial, step=None):
    found = trial.run.attempts.order_by("id")
    return [(a.step, a.status) for a in found] if step is None else [a.status for a in found.filter(step=step)]
