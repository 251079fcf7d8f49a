from django.apps import AppConfig


class SourcesConfig(AppConfig):
    name = "workflows.sources"

    def ready(self) -> None:
        from workflows.definitions import registry
        from workflows.definitions.evidence import replays
        from workflows.runtime.sweep import every
        from workflows.sources.imports import import_run, versions
        from workflows.sources.lookups import agenda, queries, rechecks, searches

        registry.add(import_run.import_source, shipped=True)
        for tool in queries.TOOLS.values():
            replays(tool)(rechecks.replay)
        replays(searches.TOOL)(searches.replay)
        replays(agenda.TOOL)(agenda.replay)
        every(300)(versions.clear_out)
