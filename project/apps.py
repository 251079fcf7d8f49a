from django.apps import AppConfig
from django.conf import settings

from project.catalogs.compiling import compile_catalogs


class ProjectConfig(AppConfig):
    name = "project"

    def ready(self) -> None:
        import project.celery
        import project.data.retention  # noqa: F401 (registers its sweep)

        compile_catalogs(settings.ASSETS / "locale", settings.COUNTERSIGN_HOME / "locale")
