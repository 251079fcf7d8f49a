from importlib import import_module

from django.apps import AppConfig


class SchedulesConfig(AppConfig):
    name = "workflows.triggers.schedules"

    def ready(self) -> None:
        import_module("workflows.triggers.schedules.ticks")
