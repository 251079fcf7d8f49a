from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "project.accounts"

    def ready(self) -> None:
        from project.accounts import throttle  # noqa: F401 (registers its sweep)
