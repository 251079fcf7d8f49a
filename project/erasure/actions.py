"""Erasing the text from an action that is over.

A payload is never rewritten: it is either what was approved, or gone. If the text was only beside it, in the evidence,
a reason or a result, the payload stays and is sealed again. Only what was intact before is signed again, so an erasure
can't make a forgery genuine.
"""

from approvals import retention, signing
from approvals.audit.chain import record_on
from approvals.models import Action, Version, locked
from approvals.models.shared_evidence import stowed
from approvals.transitions import save
from project.erasure.needle import Needle
from project.erasure.open_work import UNSETTLED
from project.erasure.rows import rewrite
from project.erasure.search import holds
from workflows.support import clock
from workflows.support.people import User


def erase(pk: int, needle: Needle, files: set[str], actor: User | None) -> bool:
    """False if it, or its run, is still open."""
    with locked(Action.objects.get(pk=pk)) as action:
        if action.status in UNSETTLED or (action.run and not action.run.is_over):
            return False
        versions = {version.pk: version for version in action.versions.all()}
        decisions = list(action.decisions.all())
        for decision in decisions:
            decision.version = versions[decision.version_id]
        intact = {row for row in versions.values() if row.is_intact} | {row for row in decisions if row.is_genuine}
        changed = [column for version in versions.values() for column in _rewrite_grounds(version, needle)]
        if any(_must_go(version, needle, files) for version in versions.values()):
            retention.blank(action)
            changed.append("blanked")

        changed += rewrite(action, needle)
        for version in [] if action.blanked else versions.values():
            version.seal = version.expected_seal() if version in intact else version.seal
            version.save(update_fields=["grounds_json", "seal"])
        for decision in decisions:
            changed += rewrite(decision, needle)
            if decision in intact and not action.blanked:
                decision.signature = decision.expected_signature()
            decision.save(update_fields=["reason", "rule_name", "signature"])
        for delivery in action.deliveries.all():
            delivery.save(update_fields=rewrite(delivery, needle))

        if changed or not action.erased_at:
            action.erased_at = clock.now()
            save(action)
            Action.objects.filter(pk=pk).update(idempotency_key=action.idempotency_key)
            record_on(action, actor, "action.erased")
    return True


def _must_go(version: Version, needle: Needle, files: set[str]) -> bool:
    """If its payload holds the text, or it can't do without a file that is about to be deleted."""
    evidence = signing.from_text(version.grounds_json, {}).get("evidence", [])
    is_left_short = any(isinstance(each, dict) and each.get("digest") in files for each in evidence)
    return is_left_short or any(holds(text, needle, files) for text in (version.payload_json, version.destination_json))


def _rewrite_grounds(version: Version, needle: Needle) -> list[str]:
    """Evidence that it shares is stored anew, without the text. The old copy goes with the other files."""
    before = version.grounds_json
    if version.grounds and (erased := needle.taken_from_value(version.grounds)) != version.grounds:
        version.grounds_json = signing.to_text(stowed(erased) if "evidence" in erased else erased)
    else:
        version.grounds_json = needle.taken_from(before)
    return ["grounds_json"] * (version.grounds_json != before)
