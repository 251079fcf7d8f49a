from importlib import import_module

from django.apps import AppConfig


class WorkflowsConfig(AppConfig):
    name = "workflows"

    def ready(self) -> None:
        # Each registers its job, sweep or kind of wait.
        for module in ("workflows.engine.driver", "workflows.engine.questions"):
            import_module(module)
