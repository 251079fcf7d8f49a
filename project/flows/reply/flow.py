"""`reply`: the answer to a customer's message, from their own rows, or else a task for a person."""

from django.utils.translation import gettext_lazy as _

from approvals import ActionStep
from project.flows.ask.flow import ROUNDS, claude_step
from project.flows.reply import steps
from project.flows.reply.records import Enquiry
from workflows import END, Route, Step, Workflow

# No message may go unseen because Claude failed, so each step that calls it is optional, and a person writes instead.
reply = Workflow(
    "reply",
    [
        Step("begin", steps.begin, label=_("Take the message"), then=Route(steps.after_begin, to=["read", "reply"])),
        claude_step(
            "read",
            steps.read,
            label=_("Read the message"),
            required=False,
            then=Route(steps.after_read, to=["look_up", "leave", "reply"]),
        ),
        Step("leave", steps.leave, label=_("Leave it unanswered"), then=END),
        Step(
            "look_up",
            steps.look_up,
            label=_("Look things up"),
            then=Route(steps.after_look_up, to=["mend", "draft"]),
        ),
        claude_step(
            "mend",
            steps.mend,
            label=_("Mend the look-ups"),
            required=False,
            max_visits=ROUNDS,
            then=Route(steps.after_mend, to=["look_up", "draft"]),
        ),
        claude_step("draft", steps.draft, label=_("Draft the reply"), required=False),
        Step(
            "check",
            steps.check,
            label=_("Check the figures"),
            then=Route(steps.after_check, to=["redraft", "reply", "hand_over"]),
        ),
        claude_step(
            "redraft",
            steps.redraft,
            label=_("Redraft the reply"),
            guided_as="draft",
            required=False,
            max_visits=ROUNDS,
            then=Route(steps.after_redraft, to=["check", "reply", "hand_over"]),
        ),
        ActionStep(
            "reply",
            steps.reply,
            flags=steps.flags,
            label=_("Propose the reply"),
            max_send_backs=ROUNDS - 1,
            on_send_back="begin",
            then=END,
        ),
        ActionStep("hand_over", steps.hand_over, label=_("Hand it to a person"), max_send_backs=0),
    ],
    input=Enquiry,
    label=_("Reply to a customer"),
    description=_("Answers each message in a mailbox from that customer's own rows, with every figure checked."),
)
