"""The step that proposes an action and waits for its outcome."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from approvals import action_wait, reasons
from approvals.delivery import compensation
from approvals.kinds.base import Kind
from approvals.models import Action
from approvals.models.shared_evidence import stowed
from approvals.proposals import drafts, facts, redrafts, strangers
from approvals.review.access import find_action
from approvals.statuses import Status
from workflows.definitions.evidence import Stored
from workflows.definitions.outcomes import Done, Fail, Outcome, Rejected, Suspend
from workflows.definitions.state import ActionResult, State, sheet_of
from workflows.definitions.steps import Detour, Step
from workflows.definitions.values import ACTION, encode
from workflows.support import codec, past
from workflows.support.coroutines import call
from workflows.support.errors import DefinitionError, PermanentError
from workflows.support.refusals import Invalid


class ActionStep(Step):
    """`draft(state)` returns an action, such as an `Email`. Nothing is carried out until it is approved.

    `recheck(state, payload)` returns facts that must be the same just before sending. Each `on_…` names the step to go
    to. A send-back with no `on_send_back` drafts again, with the reviewer's reason in `state.action(name).reason`;
    if its facts had changed, it first goes back to the step that read them.
    `flags(state, payload)` returns warnings for the reviewer. No automatic rule approves an action that has any.
    """

    kind = "action"

    def __init__(
        self,
        name: str,
        draft: Callable[[State], Kind],
        recheck: Callable[[State, Any], Any] | None = None,
        on_reject: str | None = None,
        on_send_back: str | None = None,
        on_expire: str | None = None,
        *,
        max_send_backs: int = 3,
        flags: Callable[[State, Any], Sequence[str]] | None = None,
        **options: Any,
    ) -> None:
        if not callable(draft) or not all(each is None or callable(each) for each in (recheck, flags)):
            raise DefinitionError(f"Step “{name}”: draft, recheck and flags must be functions.")
        if not isinstance(max_send_backs, int) or max_send_backs < 0:
            raise DefinitionError(f"Step “{name}”: max_send_backs must be a whole number, 0 or more.")
        super().__init__(name, draft, **options)
        self.recheck, self.flags, self.max_send_backs = recheck, flags, max_send_backs
        self.on_reject, self.on_send_back, self.on_expire = on_reject, on_send_back, on_expire

    def detours(self) -> list[Detour]:
        edges = [("rejected", self.on_reject), ("sent back", self.on_send_back), ("expired", self.on_expire)]
        return [Detour(label, target, bounded=label == "sent back") for label, target in edges if target]

    def begin(self, state: State) -> Outcome:
        if past.current():
            return Suspend(action_wait.ActionWait.name, drafts.dump(self._model(state)))
        data: dict[str, Any] = {"key": state.idempotency_key, "max_send_backs": self.max_send_backs}
        if not action_wait.is_standing(state.idempotency_key):
            data |= self._draft(state)
        return Suspend(action_wait.ActionWait.name, data)

    def resume(self, state: State, resolution: Any) -> Outcome:
        action, done = action_wait.as_it_ended(resolution["action"])
        status, reason = resolution["status"], reasons.for_reader(resolution["why"])
        payload = _payload_of(action)
        result = codec.loads(done.result_json) if done else None
        sheet_of(state).put(ACTION + self.name, ActionResult(action.public_id, status, payload, result, reason))
        said = {"step": self.label, "reason": reason}

        match status:
            case Status.COMPLETED:
                if done and done.missed:
                    state.warn(_("“%(step)s” did not reach %(missed)s.") % {**said, "missed": ", ".join(done.missed)})
                can_undo = isinstance(payload, Kind) and payload.can_compensate()
                return Done(undo_when="failed" if can_undo else "")
            case Status.DRAFT_ONLY:
                state.warn(_("“%(step)s” was kept as a draft and not carried out, as the policy says.") % said)
                return Done()
            case Status.SENT_BACK:
                if not self.on_send_back and (back := redrafts.way_back(action, state)):
                    return Done(goto=back.step, kept=back.kept, rereads=True)
                return Done(goto=self.on_send_back or self.name, rereads=redrafts.facts_changed(action))
            case Status.REJECTED | Status.CANCELLED if self.on_reject:
                return Done(goto=self.on_reject)
            case Status.REJECTED:
                return Rejected(_("%(who)s rejected “%(step)s”: %(reason)s") % {**said, "who": _last_decider(action)})
            case Status.CANCELLED:
                return Rejected(_("“%(step)s” was cancelled. %(reason)s") % said)
            case Status.EXPIRED:
                return Done(goto=self.on_expire) if self.on_expire else Fail(reason, spare=True)
        return Fail(reason)

    def undo(self, state: State) -> Outcome:
        done = state.action(self.name)
        if done and done.status == Status.COMPLETED:
            compensation.undo(find_action(done.id), partial(super().undo, state) if self.compensate else None)
        return Done()

    def _model(self, state: State) -> Kind:
        model = call(self.function, state)
        if not isinstance(model, Kind):
            message = _("Its draft function must return an action, such as an Email, and not %(type)s.")
            raise PermanentError(message % {"type": type(model).__name__})
        return model

    def _draft(self, state: State) -> dict[str, Any]:
        model = self._model(state)
        # Later steps are given the payload, so it must be storable. Finding out after sending would be too late.
        encode(self.name, model)
        payload = drafts.dump(model)
        try:
            draft = drafts.check(model.kind_name, payload, state.user)
        except Invalid as problem:
            draft = drafts.Draft(model.kind_name, payload, title=str(self.label))
            return {"draft": vars(draft), "grounds": facts.grounds_from([], reread=False), "problem": str(problem)}
        arrival = strangers.arrival_behind(state.run, draft)
        flags = [*strangers.flags(arrival, draft), *(call(self.flags, state, model) if self.flags else [])]
        evidence = [*sheet_of(state).stored_evidence(), *map(Stored.of, strangers.evidence(arrival, draft))]
        evidence += map(Stored.of, model._rests_on())
        grounds = facts.grounds_from(evidence, state.warnings, reread=True)
        last = state.action(self.name)
        if (
            last
            and last.status == Status.SENT_BACK
            and redrafts.is_outdated(draft.payload, grounds, find_action(last.id))
        ):
            flags.append(_("This draft still rests on the old facts: the workflow did not read them again. Edit it."))
        grounds["warnings"][:0] = map(str, flags)
        if flags:
            grounds["flagged"] = True
        grounds = facts.with_recheck(grounds, self, state, drafts.model_from(draft))
        return {"draft": vars(draft), "grounds": stowed(grounds) if sheet_of(state).place.branch.item_json else grounds}


def _payload_of(action: Action) -> Kind | dict[str, Any] | None:
    """Later steps act on this, so one that was altered in the database is not passed on."""
    if not action.current.is_intact:
        return None
    try:
        return drafts.model_of(action.current)
    except Invalid:
        return action.current.payload


def _last_decider(action: Action) -> str:
    decision = action.decisions.select_related("actor").order_by("pk").last()
    return str(decision.actor) if decision else ""
