from importlib import import_module

from django.apps import AppConfig


class SubmissionsConfig(AppConfig):
    name = "project.web.submissions"

    def ready(self) -> None:
        import_module("project.web.submissions.middleware")  # for its sweep pass
