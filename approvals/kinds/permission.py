from typing import Any, ClassVar

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import Field, JsonValue

from approvals.kinds.base import Kind, Sending
from approvals.kinds.calls import in_one_line
from workflows.support.errors import PermanentError


class Permission(Kind, name="permission", label=gettext_lazy("Permission"), locked=["tool", "summary"]):
    """Leave to do something yourself. Once it is approved, claim it, do what the claim says, and report."""

    card_template: ClassVar[str] = "approvals/cards/call.html"
    _is_left_to_proposer: ClassVar[bool] = True

    tool: str = Field(min_length=1, max_length=200, description="What you would use, such as Bash.")
    arguments: dict[str, JsonValue]
    summary: str | None = Field(None, max_length=2000, description="What it does, in your own words.")

    def preview(self) -> str:
        """Never the summary, which need not be true."""
        return in_one_line(self.tool, self.arguments)

    def consequence(self) -> str:
        return _("Approve for one use")

    def _schemas(self) -> dict[str, dict[str, Any]]:
        return {"arguments": {}}

    def execute(self, sending: Sending) -> None:
        raise PermanentError(_("Only whoever asked for a permission can use it."))
