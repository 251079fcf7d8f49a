"""What a reviewer is shown of a call, and how they edit it."""

import re
from datetime import timedelta
from html import unescape

import pytest

from approvals.delivery import permissions
from approvals.review import decisions
from approvals.tools import servers
from approvals.web.calls import parts_of
from approvals.web.unseen import reveal_code
from tests.support.approvals import fresh, text_of
from workflows import testing
from workflows.support.refusals import Conflict


def shapes(**arguments):
    return [(part.name, part.shape, part.value) for part in parts_of(arguments)]


def test_a_command_comes_first_and_every_other_argument_follows():
    assert shapes(timeout=5, command="ls", content="x") == [
        ("command", "command", "ls"),
        ("timeout", "value", 5),
        ("content", "value", "x"),
    ]


def test_a_change_to_a_file_is_a_diff_of_every_line():
    assert shapes(new_string="a\nc\n", file_path="/f", old_string="a\nb", replace_all=True) == [
        ("file_path", "value", "/f"),
        ("old_string → new_string", "diff", [("same", "a"), ("removed", "b"), ("added", "c"), ("added", "")]),
        ("replace_all", "value", True),
    ]
    assert shapes(path="/f", content="a")[1] == ("content", "diff", [("added", "a")])
    assert shapes(edits=[{"oldText": "a", "newText": "", "dry": 1}]) == [
        ("edits 1: oldText → newText", "diff", [("removed", "a")]),
        ("edits 1: dry", "value", 1),
    ]
    assert shapes(patch="--- f\n@@\n-a\n+b")[0][2] == [
        ("note", "--- f"),
        ("note", "@@"),
        ("removed", "a"),
        ("added", "b"),
    ]
    assert shapes(old_string="a", new_string=None) == [("old_string", "value", "a"), ("new_string", "value", None)]


@pytest.mark.parametrize("character", "\r\x1b\xa0\xad\u200b\u200d\u200f\u202e\u2028\u3000\u3164\ufe0f\ue000\U000e0041")
def test_a_character_that_cannot_be_seen_is_named(character):
    assert reveal_code(f"<部署\t{character}é\n") == f"&lt;部署\t<mark>U+{ord(character):04X}</mark>é\n"


@pytest.mark.parametrize(("change", "says_so"), [({"content": "a"}, True), ({"old": "a", "new": "b"}, False)])
def test_writing_a_whole_file_says_that_it_overwrites(propose, approver, client_for, change, says_so):
    action = propose("permission", tool="Write", arguments={"file_path": "/f", **change})
    assert ("replaces all that is there" in text_of(client_for(approver).get(action.get_absolute_url()))) == says_so


def test_the_title_is_the_command_and_never_the_agents_summary(propose, approver, client_for):
    action = propose("permission", tool="Bash", arguments={"command": "rm -rf\xa0<x>"}, summary="Lists files")
    page = client_for(approver).get(action.get_absolute_url()).content.decode()
    assert action.title == "Bash: rm -rf <x>"
    assert "<code>rm -rf<mark>U+00A0</mark>&lt;x&gt;</code>" in page


def test_a_title_keeps_two_commands_apart_and_is_never_reordered(propose):
    action = propose("permission", tool="Bash", arguments={"command": "echo \u202ea\nrm b\n"})
    assert action.title == "Bash: echo [U+202E]a ⏎ rm b"


def edit(client, action, **typed):
    form = {f"payload-arguments.{name}": text for name, text in typed.items()}
    return client.post(f"{action.get_absolute_url()}edit/", {"version": fresh(action).version, **form})


def test_a_permissions_arguments_keep_their_types_and_their_spaces(propose, approver, client_for):
    given = {"old_string": "a\r\nb", "new_string": "x", "count": 1, "all": False, "more": {"a": [1]}, "none": None}
    action = propose("permission", tool="Edit", arguments=given)
    edit(client_for(approver), action, old_string="a\r\nb", new_string="  y ", count="2", all="true", none="")
    assert fresh(action).current.payload["arguments"] == given | {"new_string": "  y ", "count": 2, "all": True}


def test_a_tools_arguments_are_edited_in_a_form_made_from_its_schema(crm, propose, approver, client_for):
    action = propose("tool_call", server="crm", tool="refund", arguments={"order": "7", "amount": 5, "note": "Hi"})
    client = client_for(approver)
    page = client.get(f"{action.get_absolute_url()}edit/").content.decode()
    assert re.findall(r'name="payload-arguments\.(\w+)"', page) == ["order", "amount", "how", "note", "tags"]
    assert '<option value="credit">' in page
    assert "Its &lt;b&gt;number" in page

    assert "amount: 0 is less than the minimum of 1" in text_of(edit(client, action, amount="0"))
    edit(client, action, order="8", amount="3", how="card", note="", tags="a, b\r\nc")
    assert fresh(action).current.payload["arguments"] == {
        "order": "8",
        "amount": 3,
        "how": "card",
        "tags": ["a, b", "c"],
    }


def as_a_browser_sends(page):
    sent = re.findall(r'<textarea name="payload-arguments\.(\w+)"[^>]*>\n(.*?)</textarea>', page, re.S)
    sent += re.findall(r'<input type="text" name="payload-arguments\.(\w+)"(?: value="(.*?)")?', page)
    for name, options in re.findall(r'<select name="payload-arguments\.(\w+)"(.*?)</select>', page, re.S):
        sent.append(
            (name, (re.search(r'value="([^"]*)" selected', options) or re.search(r'value="(.*?)"', options))[1])
        )
    return {name: unescape(text) for name, text in sent}


def test_an_edit_changes_no_other_argument_whatever_the_schema(crm, propose, approver, client_for):
    text, texts = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
    odd = {
        "titled": ({"oneOf": [{"const": "keep", "title": "Keep"}, {"const": "delete"}]}, "delete"),
        "open": ({"anyOf": [{"enum": ["main"]}, text]}, "mine"),
        "flag": ({"type": ["boolean", "string"]}, "auto"),
        "listed": ({"anyOf": [texts, {"type": "boolean"}]}, True),
        "day": (text | {"format": "date"}, "tomorrow"),
        "mixed": ({"enum": ["all", 1, None]}, "all"),
        "either": ({"type": ["string", "integer"]}, 5),
        "anything": (True, {"a": 1}),
        "note": ({"anyOf": [text, {"type": "null"}], "description": "For the customer.", "default": "Hi"}, None),
    }
    crm.tools[0]["inputSchema"] = {"type": "object", "properties": {name: each[0] for name, each in odd.items()}}
    servers.check(None, crm.row)
    given, client = {name: each[1] for name, each in odd.items()}, client_for(approver)
    action = propose("tool_call", server="crm", tool="refund", arguments=given)
    page = client.get(f"{action.get_absolute_url()}edit/").content.decode()
    assert as_a_browser_sends(page).keys() == odd.keys()
    assert 'For the customer. Its default is "Hi".' in unescape(page)

    edit(client, action, **as_a_browser_sends(page) | {"mixed": "1", "either": "6"})
    assert fresh(action).current.payload["arguments"] == given | {"mixed": 1, "either": 6}


def test_an_edited_file_keeps_its_line_endings(propose, approver, client_for):
    action = propose("permission", tool="Write", arguments={"dos": "a\r\nb\r\n", "unix": "a\nb\n"})
    edit(client_for(approver), action, dos="a\r\nc\r\n", unix="a\r\nc\r\n")
    assert fresh(action).current.payload["arguments"] == {"dos": "a\r\nc\r\n", "unix": "a\nc\n"}


def test_an_edit_to_a_long_file_is_shown_by_itself(propose, approver, client_for):
    text, client = "".join(f"line {number}\n" for number in range(3000)), client_for(approver)
    action = propose("permission", tool="Write", arguments={"path": "/f", "content": text})
    edit(client, action, content=text.replace("line 77\n", "row 77\n"))
    [shown] = re.findall(r'<dl class="facts diff">(.*?)</dl>', client.get(action.get_absolute_url()).text, re.S)
    assert ("line 76\n<del>line</del><ins>row</ins> 77\n" in shown, shown.count("\n") < 12) == (True, True)


def test_a_permission_is_never_said_to_be_sent(propose, requester, approver):
    unanswered, lapsed, withdrawn, used = (propose("permission", tool="Bash", arguments={"n": n}) for n in range(4))
    decisions.withdraw(withdrawn, requester)
    for action in (lapsed, used):
        decisions.approve(action, approver, 1)
    permissions.claim(fresh(used), requester, "t")
    with pytest.raises(Conflict, match="the agent is using it"):
        decisions.approve(used, approver, 1)
    testing.advance(timedelta(days=8))
    testing.drain()
    for action in map(fresh, (unanswered, lapsed, withdrawn, used)):
        with pytest.raises(Conflict) as refusal:
            decisions.approve(action, approver, action.version)
        assert action.reason
        assert "sent" not in f"{action.reason} {refusal.value}"
