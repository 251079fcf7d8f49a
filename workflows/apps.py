from django.apps import AppConfig


class WorkflowsConfig(AppConfig):
    name = "workflows"

    def ready(self) -> None:
        from workflows.engine import access, driver, leases, questions, wait_kinds, waits, withdrawals
        from workflows.files import file
        from workflows.runtime import jobs, sweep
        from workflows.support import codec

        codec.register("file", file.File, file.to_json, file.from_json)
        jobs.register(driver.DRIVE)
        sweep.register(waits.expire_due, every=0)
        sweep.register(leases.recover_lapsed, every=0)
        sweep.register(withdrawals.work_through, every=0, apart=True)
        wait_kinds.register(wait_kinds.Timer())
        wait_kinds.register(questions.Question())
        access.also_visible(questions.asked_of_their_group)
