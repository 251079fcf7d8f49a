from django.apps import AppConfig


class SavedQueriesConfig(AppConfig):
    name = "project.saved_queries"
    # Its tables and migrations are stored under this label.
    label = "watch"
