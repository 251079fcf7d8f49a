from importlib import import_module

from django.apps import AppConfig


class NoticesConfig(AppConfig):
    name = "workflows.notices"

    def ready(self) -> None:
        import_module("workflows.notices.notify")
