from django.apps import AppConfig


class ApprovalsConfig(AppConfig):
    name = "approvals"

    def ready(self) -> None:
        from approvals import action_wait
        from approvals.delivery import bounces, claim, lanes
        from approvals.kinds import base, email, permission, task, tool_call, webhook
        from approvals.learning import flows, guidance
        from approvals.models import policies
        from approvals.notices import batch_notices, chat, digests, outcomes
        from approvals.policy import probation
        from approvals.review import deadlines, inbox_index, stranded
        from approvals.tools import catalog, readings
        from workflows.definitions import evidence, registry
        from workflows.engine import access, wait_kinds
        from workflows.notices import sender
        from workflows.runtime import jobs, sweep
        from workflows.triggers.mailboxes import checks

        for kind in (email.Email, task.Task, webhook.Webhook, permission.Permission, tool_call.ToolCall):
            base.register(kind)
        base.register(guidance.Guidance)
        for workflow in (flows.rehearsal, flows.suggest_guidance):
            registry.add(workflow, shipped=True)
        jobs.register(lanes.SEND)
        jobs.register(lanes.SEND_BATCHES)
        jobs.register(chat.POST)
        sweep.register(deadlines.keep_deadlines, every=1)
        sweep.register(claim.recover, every=1)
        sweep.register(inbox_index.refile_if_booked, every=0.5)
        sweep.register(outcomes.tell, every=0)
        sweep.register(batch_notices.tell, every=0)
        sweep.register(digests.release, every=0)
        sweep.register(probation.switch_off_struck, every=5)
        sweep.register(probation.notice_a_new_model, every=60)
        sweep.register(stranded.look, every=30)
        sweep.register(readings.forget_old_readings, every=60)
        evidence.register(catalog.DEFINITION, catalog.reread)
        sender.only_if(digests.is_wanted)
        wait_kinds.register(action_wait.ActionWait())
        access.also_visible(action_wait.runs_to_judge)
        access.withheld(action_wait.actions_not_theirs)
        policies.refile_booked.connect(inbox_index.refile_the_oldest)
        checks.bounced.connect(bounces.note)
