from django.apps import AppConfig


class NoticesConfig(AppConfig):
    name = "workflows.notices"

    def ready(self) -> None:
        from workflows.notices.sender import SEND_NOTICE
        from workflows.runtime import jobs

        jobs.register(SEND_NOTICE)
