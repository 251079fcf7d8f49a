"""Fixed tags for the product's own types that a run may hold. Some are inside signed text, so a tag never changes.

Each tag begins with the name on the left. When a module moves, change only the name on the right.
"""

HOMES = {
    "approvals.kinds.email": "approvals.kinds.email",
    "approvals.kinds.task": "approvals.kinds.task",
    "approvals.kinds.tool_call": "approvals.kinds.tool_call",
    "approvals.kinds.webhook": "approvals.kinds.webhook",
    "approvals.learning.guidance": "approvals.learning.guidance",
    "project.flows.ask.records": "project.flows.ask.records",
    "project.flows.brief_facts": "project.flows.daily_brief.facts",
    "project.flows.reply.records": "project.flows.reply.records",
    "project.flows.watch.judging": "project.flows.watch.verdicts",
    "project.flows.watch.periods": "project.flows.watch.periods",
    "project.flows.watch.series": "project.flows.watch.series",
    "project.flows.watch.terms": "project.flows.watch.terms",
    "workflows.evidence": "workflows.definitions.evidence",
    "workflows.sources.weather.forecast": "workflows.sources.weather.forecast",
    "workflows.state": "workflows.definitions.state",
}
