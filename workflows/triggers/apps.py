from django.apps import AppConfig


class TriggersConfig(AppConfig):
    name = "workflows.triggers"

    def ready(self) -> None:
        from workflows.definitions import evidence
        from workflows.runtime import jobs, sweep
        from workflows.triggers import arrivals
        from workflows.triggers.mailboxes import checks, threads

        jobs.register(checks.CHECK)
        sweep.register(arrivals.start_queued, every=0)
        evidence.register(threads.TOOL, threads.reread)
