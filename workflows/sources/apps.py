from django.apps import AppConfig


class SourcesConfig(AppConfig):
    name = "workflows.sources"

    def ready(self) -> None:
        from workflows.definitions import registry
        from workflows.engine.sweep import every
        from workflows.evidence import replays
        from workflows.sources import agenda, importing, queries, rechecks, searches, versions

        registry.add(importing.import_source, shipped=True)
        for tool in queries.TOOLS.values():
            replays(tool)(rechecks.replay)
        replays(searches.TOOL)(searches.replay)
        replays(agenda.TOOL)(agenda.replay)
        every(300)(versions.clear_out)
