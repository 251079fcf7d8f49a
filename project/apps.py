from django.apps import AppConfig
from django.conf import settings

from project.translations import compile_catalogs


class ProjectConfig(AppConfig):
    name = "project"

    def ready(self) -> None:
        import project.celery  # noqa: F401 (tasks are published through it)

        compile_catalogs(settings.ASSETS / "locale", settings.COUNTERSIGN_HOME / "locale")
