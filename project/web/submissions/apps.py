from django.apps import AppConfig


class SubmissionsConfig(AppConfig):
    name = "project.web.submissions"

    def ready(self) -> None:
        from project.web.submissions import middleware
        from workflows.runtime import sweep

        sweep.register(middleware.forget_old_submissions, every=3600)
