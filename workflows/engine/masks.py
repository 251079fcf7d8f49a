"""A run's values as people are shown them: without secrets, and without telling anyone that they guessed a password.

So a password is left as it is where a user may have put it into the run: they see their own words, right or wrong.
"""

from collections.abc import Iterator
from typing import Any

from workflows.definitions import evidence, registry
from workflows.definitions.values import ACTION
from workflows.models import Run
from workflows.support import codec
from workflows.support.redaction import Secret, redact, throughout


class Mask:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._given: dict[Secret, bool] = {}

    def text(self, text: str) -> str:
        return redact(text, keep=self._was_given)

    def for_claude(self, text: str) -> str:
        """Claude computes with what it is sent, so a password is masked only where it is plainly one: in a URL."""
        return redact(text, keep=lambda secret: not secret.is_in_a_url or self._was_given(secret))

    def plain(self, stored: str) -> Any:
        """A stored value in JSON's own types."""
        value = codec.plain(stored)
        return value if self.text(stored) == stored else throughout(value, self.text)

    def _was_given(self, secret: Secret) -> bool:
        # The product's own workflows never read a password, so all that they hold came from people.
        if registry.is_shipped(self.run.workflow):
            return True
        if secret not in self._given:
            self._given[secret] = any(map(secret.is_guessed_in, self._said()))
        return self._given[secret]

    def _said(self) -> Iterator[str]:
        """Its input, the answers to its questions, what reviewers said and edited, and what it read from sources."""
        yield self.run.input_json
        yield self.run.reference
        yield from self.run.waits.values_list("resolution_json", flat=True)
        for stored in self.run.attempts.filter(kind="action").values_list("output_json", flat=True).iterator():
            ended = [value for key, value in codec.plain(stored or "{}").items() if key.startswith(ACTION)]
            yield codec.as_text([action["payload"] for action in ended])
        for stored in self.run.attempts.exclude(evidence_json="").values_list("evidence_json", flat=True).iterator():
            found = codec.plain(stored)
            yield codec.as_text([one for one in found if evidence.can_reread(evidence.Evidence(tool=one["tool"]))])
