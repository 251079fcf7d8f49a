from django.apps import AppConfig


class SchedulesConfig(AppConfig):
    name = "workflows.triggers.schedules"

    def ready(self) -> None:
        from workflows.engine import runs
        from workflows.runtime import sweep
        from workflows.triggers.schedules import reports, ticks

        sweep.register(reports.report_finished_runs, every=1)
        sweep.register(ticks.start_due_runs, every=1)
        runs.retried.connect(reports.report_again)
