from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "project.accounts"

    def ready(self) -> None:
        from project.accounts import throttle
        from workflows.runtime import sweep

        sweep.register(throttle.forget_old_sign_ins, every=3600)
