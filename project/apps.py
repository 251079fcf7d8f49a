from django.apps import AppConfig
from django.conf import settings

from project.config.catalogs.compiler import compile_catalogs


class ProjectConfig(AppConfig):
    name = "project"

    def ready(self) -> None:
        from project.backups import retention, unused_files
        from project.stack import celery
        from workflows.runtime import sweep

        celery.app.set_default()
        sweep.register(retention.prune_by_setting, every=60, apart=True)
        sweep.register(unused_files.delete_by_setting, every=3600, apart=True)
        compile_catalogs(settings.ASSETS / "locale", settings.COUNTERSIGN_HOME / "locale")
