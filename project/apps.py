from django.apps import AppConfig
from django.conf import settings

from project.config.catalogs.compiler import compile_catalogs


class ProjectConfig(AppConfig):
    name = "project"

    def ready(self) -> None:
        import project.backups.retention
        import project.stack.celery  # noqa: F401

        compile_catalogs(settings.ASSETS / "locale", settings.COUNTERSIGN_HOME / "locale")
