from importlib import import_module

from django.apps import AppConfig


class SubmissionsConfig(AppConfig):
    name = "project.submissions"

    def ready(self) -> None:
        import_module("project.submissions.middleware")  # for its sweep pass
