from django.apps import AppConfig


class SourcesConfig(AppConfig):
    name = "workflows.sources"

    def ready(self) -> None:
        from workflows.definitions import evidence, registry
        from workflows.runtime import sweep
        from workflows.sources.imports import import_run, versions
        from workflows.sources.lookups import agenda, queries, rechecks, searches

        registry.add(import_run.import_source, shipped=True)
        for tool in queries.TOOLS.values():
            evidence.register(tool, rechecks.reread)
        evidence.register(searches.TOOL, searches.reread)
        evidence.register(agenda.TOOL, agenda.reread)
        sweep.register(versions.clear_out, every=300)
