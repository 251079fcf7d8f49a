from importlib import import_module

from django.apps import AppConfig

# Each of these registers something on import: a kind, a wait, a job or a sweep pass.
REGISTERING = (
    "kinds.email",
    "kinds.task",
    "kinds.webhook",
    "action_wait",
    "delivery.claim",
    "review.deadlines",
    "review.inbox_index",
    "notices.chat",
)


class ApprovalsConfig(AppConfig):
    name = "approvals"

    def ready(self) -> None:
        for module in REGISTERING:
            import_module(f"approvals.{module}")
        booked = import_module("approvals.models.policies").refile_booked
        booked.connect(import_module("approvals.review.inbox_index").refile_the_oldest)
