"""The audit trail: what it holds, what `audit verify` finds, and its page."""

import csv
import io
import json
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from approvals.audit import verification
from approvals.models import AuditEntry, AuditHead
from approvals.policy import switches
from approvals.policy.policies import set_policy
from approvals.review import decisions
from project.accounts import groups, people, tokens
from project.accounts.models import Token
from tests.support.approvals import add_rule, text_of
from workflows import TemporaryError
from workflows.support import clock
from workflows.support.people import command_line_user
from workflows.support.refusals import Conflict, NotAllowed
from workflows.testing import advance, drain


@pytest.fixture
def story(pay, approver, requester):
    """Seven entries."""
    action = pay()
    with pytest.raises(NotAllowed):
        decisions.approve(action, requester, 1)
    decisions.approve(action, approver, 1, "=1+1 看過了")
    drain()
    return action


def audit(*arguments):
    call_command("audit", *arguments, stdout=(printed := io.StringIO()))
    return printed.getvalue()


def sql(*statements):
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement.replace("TRAIL", "approvals_auditentry"))


def test_each_entry_says_who_when_why_under_which_rule_and_of_what(story):
    entries = json.loads(audit("export", "--json"))
    assert [(entry["actor"], entry["event"].removeprefix("action.")) for entry in entries] == [
        ("requester", "draft"),
        ("", "validated"),
        ("", "pending_approval"),
        ("requester", "refused"),
        ("approver", "approved"),
        ("", "executing"),
        ("", "completed"),
    ]
    assert {entry["payload_hash"] for entry in entries} == {story.current.payload_hash}
    assert (entries[4]["reason"], entries[4]["rule"]) == ("=1+1 看過了", "default")
    assert audit("verify") == "The audit trail holds: 7 entries.\n"


def test_changes_of_role_group_and_token_are_in_the_chain(admin, requester):
    finance = groups.add(admin, "Finance")
    people.change(admin, requester, role="reviewer", groups=[finance])
    tokens.issue(admin, requester, "agent", ["read"])
    tokens.revoke(admin, Token.objects.get())
    groups.remove(admin, "Finance")

    entries = list(AuditEntry.objects.filter(actor="admin").order_by("number"))
    events = ["group.added", "user.changed", "token.issued", "token.revoked", "group.removed"]
    assert [entry.event for entry in entries] == events
    assert entries[1].detail["after"] == {"role": "reviewer", "groups": ["Finance"]}
    assert "holds" in audit("verify")


SWAP = [f"UPDATE TRAIL SET number = {new} WHERE number = {old}" for old, new in [(2, 99), (3, 2), (99, 3)]]
TEXTS = ("actor", "event", "subject", "status", "reason", "rule", "payload_hash", "detail_json", "previous")


@pytest.mark.parametrize(
    ("statements", "says"),
    [
        *(([f"UPDATE TRAIL SET {column} = 'x' WHERE number = 5"], "Entry 5 was altered") for column in TEXTS),
        (["UPDATE TRAIL SET at = '2020-01-01 00:00:00' WHERE number = 5"], "Entry 5 was altered"),
        (["DELETE FROM TRAIL WHERE number = 4"], "removed between 3 and 5"),
        (["DELETE FROM TRAIL WHERE number = 1"], "removed between 0 and 2"),
        (SWAP, "Entry 2 was altered or moved"),
        (["DELETE FROM TRAIL WHERE number > 5"], "should reach entry 7"),
        (["DELETE FROM TRAIL WHERE number > 5", "UPDATE approvals_audithead SET number = 5"], "where the trail ends"),
        (["DELETE FROM TRAIL", "DELETE FROM approvals_audithead"], "where the trail ends"),
    ],
)
def test_verify_finds_tampering_even_after_more_is_recorded(story, admin, statements, says):
    sql(*statements)
    with pytest.raises(CommandError, match=says):
        audit("verify")
    switches.set_paused(admin, True)
    with pytest.raises(CommandError, match="does not hold"):
        audit("verify")


@pytest.mark.parametrize("command", ["verify", "checkpoint", "export"])
def test_a_mistyped_data_folder_does_not_pass_for_an_empty_trail(command):
    command_line_user()  # as any earlier command in that folder may have made
    with pytest.raises(CommandError, match="There is no audit trail"):
        audit(command)


def test_another_key_verifies_nothing(story, settings):
    settings.COUNTERSIGN_SIGNING_KEY = "another"
    with pytest.raises(CommandError, match="signed with another key"):
        audit("verify")


def test_only_a_checkpoint_finds_a_trail_rolled_back_whole(story, admin, tmp_path):
    earlier_head, file = AuditHead.objects.get(), tmp_path / "checkpoint.json"
    switches.set_paused(admin, True)
    file.write_text(audit("checkpoint"))
    assert "holds" in audit("verify", "--checkpoint", file)

    sql("DELETE FROM TRAIL WHERE number = 8")
    with pytest.raises(Conflict, match="cannot be signed"):
        verification.checkpoint()
    earlier_head.save()
    switches.set_just_me(admin, True)

    assert "holds" in audit("verify")
    with pytest.raises(CommandError, match="no longer holds entry 8"):
        audit("verify", "--checkpoint", file)
    file.write_text(file.read_text().replace('"number": 8', '"number": 7'))
    with pytest.raises(CommandError, match="That checkpoint was altered"):
        audit("verify", "--checkpoint", file)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("", 8),
        ("q=看過", 1),
        ("q=pay 100", 7),
        ("topic=refused", 1),
        ("topic=policy", 1),
        ("topic=decisions&actor=APPROVER", 1),
        ("since={today}&until={today}", 8),
        ("until=2020-01-01", 0),
        ("page=99", 8),
    ],
)
def test_the_page_and_its_exports_find_the_same(story, admin, auditor, client_for, query, found):
    switches.set_paused(admin, True)
    client, query = client_for(auditor), query.format(today=clock.now().date())
    assert text_of(client.get(f"/audit/?{query}")).count('<td class="what">') == found
    assert len(json.loads(client.get(f"/audit/export.json?{query}").getvalue())) == found


@pytest.mark.parametrize("query", ["q=%00", "until=9999-12-31", "since=soon", "topic=x"])
def test_a_bad_search_is_explained_and_exports_nothing(story, auditor, client_for, query):
    assert "errorlist" in text_of(client_for(auditor).get(f"/audit/?{query}"))
    assert client_for(auditor).get(f"/audit/export.csv?{query}").status_code == 422


def test_a_change_of_policy_reads_as_before_and_after(admin, client_for):
    set_policy(admin, "email")
    set_policy(admin, "email", waits_for=timedelta(hours=36))
    assert "A request waits for</span> <del>7 days</del> <ins>36 hours</ins>" in text_of(
        client_for(admin).get("/audit/")
    )


def test_a_spreadsheet_reads_the_csv_as_text(story, auditor, client_for):
    data = client_for(auditor).get("/audit/export.csv").getvalue()
    assert data.startswith(b"\xef\xbb\xbf")
    assert list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))[4]["reason"] == "'=1+1 看過了"


def test_an_auditor_verifies_on_the_page(story, auditor, client_for):
    client = client_for(auditor)
    checkpoint = client.get("/audit/checkpoint.json").content

    def verify(data):
        return text_of(client.post("/audit/verify/", {"checkpoint": io.BytesIO(data)}, follow=True))

    assert "holds: 7 entries. It reaches the checkpoint" in verify(checkpoint)
    assert "not a checkpoint" in verify(b"\xff[1]")
    sql("UPDATE TRAIL SET reason = 'Fine' WHERE number = 5")
    page = verify(checkpoint)
    assert "Entry 5 was altered" in page
    assert page.count(">Broken<") == 1


def test_decisions_are_what_people_and_rules_decided(pay, bank, admin, approver, second_approver, client_for):
    set_policy(admin, "payment", quorum=2, autonomy="automatic")
    add_rule(admin, "payment", "Small", ("amount", "below", "10"))
    action = decisions.edit(pay(), approver, 1, {"amount": "50"})
    for user in (approver, second_approver):
        decisions.approve(action, user, 2)
    bank.script.extend([TemporaryError("Busy"), RuntimeError("Lost")])
    drain(), advance(2)
    decisions.settle(action, approver, 3, "completed", "Seen")
    pay(1)

    reply = client_for(admin).get("/audit/export.json?topic=decisions")
    found = [(one["actor"], one["status"]) for one in json.loads(b"".join(reply.streaming_content))]
    first = [("approver", "pending_approval")] * 2
    assert found == [*first, ("second_approver", "approved"), ("approver", "completed"), ("", "approved")]


@pytest.mark.parametrize("text", ["OPS@partner", "école", "new@example", "Reworded"])
def test_search_finds_a_recipient_or_title_even_one_that_was_edited_away(propose, admin, approver, client_for, text):
    action = propose(subject="École")
    decisions.edit(action, approver, 1, {"to": ["new@example.com"], "subject": "Reworded", "body": ""})
    assert action.public_id in client_for(admin).get("/audit/", {"q": text}).text


def test_the_trails_own_words_are_in_the_readers_language(admin, requester, client_for):
    set_policy(admin, "email", autonomy="draft_only")
    switches.set_just_me(admin, True)
    people.change(admin, requester, role="reviewer")
    tokens.issue(admin, admin, "", ["propose"])
    people.change_own(admin, language="zh-hant")
    table = client_for(admin).get("/audit/").text.partition("<tbody>")[2]
    assert [word for word in ("draft_only", "just_me", "email/*", "reviewer", "propose") if word in table] == []
