"""What a mailbox or a webhook brings in is a stranger's text. It may suggest an action, but never slip one through."""

import json
import re

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.kinds import addresses
from approvals.models import Action
from approvals.proposals.drafts import Draft
from approvals.reasons import Reason
from workflows.definitions.evidence import Evidence
from workflows.mail.addresses import wire_domain
from workflows.models import Run
from workflows.triggers.mailboxes import threads
from workflows.triggers.models import Arrival


def arrival_behind(run: Run | None, draft: Draft) -> Arrival | None:
    return Arrival.behind(run) if run and _addresses(draft) else None


def flags(arrival: Arrival | None, draft: Draft) -> list[str]:
    """For each recipient beyond the thread whom the stranger may have chosen."""
    if arrival is None:
        return []
    given, found = arrival.plain_input, []
    in_thread, elsewhere = set(), None
    if arrival.is_mail:
        # Whoever writes Reply-To writes Cc too, so being in Cc does not excuse it.
        elsewhere = _plain(given["reply_to"])
        in_thread = {_plain(each) for each in [*given["to"], *given["cc"]]} - {elsewhere} | {_plain(arrival.sender)}
    beyond = [each for each in _addresses(draft) if _plain(each) not in in_thread]
    outside = addresses.outside(beyond)
    for address in beyond:
        if _plain(address) == elsewhere:
            words = _("The message came from %(sender)s, but asks for replies to go to %(address)s. Check that.")
        elif _is_named(address, json.dumps(given, ensure_ascii=False)):
            words = _("Check the recipient %(address)s, who was named in what came in.")
        elif address in outside and not arrival.is_mail:
            words = _("Check the recipient %(address)s, who is outside, and may have been chosen by what came in.")
        elif address in outside:
            words = _("Check the recipient %(address)s, who is not in the thread.")
        else:
            continue
        found.append(words % {"address": address, "sender": arrival.sender})
    return found


def evidence(arrival: Arrival | None, draft: Draft) -> list[Evidence]:
    return [threads.nothing_newer(arrival)] if arrival and arrival.thread and _answers(arrival, draft) else []


def why_no_rule_may(action: Action, draft: Draft) -> str:
    arrival = arrival_behind(action.run, draft)
    is_a_reply = _answers(arrival, draft) if arrival and arrival.is_mail else _is_threaded(draft)
    if is_a_reply and not (arrival and arrival.is_verified):
        return Reason(gettext_noop("This answers a sender who is not verified, so no rule may approve it."))
    return ""


def _answers(arrival: Arrival, draft: Draft) -> bool:
    theirs = {_plain(arrival.sender), _plain(arrival.plain_input["reply_to"])}
    return _is_threaded(draft) or any(_plain(each) in theirs for each in _addresses(draft))


def _is_named(address: str, text: str) -> bool:
    """A domain beyond ASCII has many spellings, and is sent in yet another, so any such domain counts."""
    local, _at, domain = map(re.escape, address.rpartition("@"))
    return bool(re.search(rf"{local}@(?:{domain}|[\w.-]*[^\x00-\x7f])", text, re.IGNORECASE))


def _is_threaded(draft: Draft) -> bool:
    return draft.kind == "email" and bool(draft.payload.get("in_reply_to") or draft.payload.get("references"))


def _addresses(draft: Draft) -> list[str]:
    return [each for each in draft.recipients if "@" in each]


def _plain(address: str) -> str:
    local, _at, domain = address.rpartition("@")
    return f"{local}@{wire_domain(domain)}".lower()
