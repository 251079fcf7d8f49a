from importlib import import_module

from django.apps import AppConfig


class SchedulesConfig(AppConfig):
    name = "workflows.schedules"

    def ready(self) -> None:
        import_module("workflows.schedules.firing")
