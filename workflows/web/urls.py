from django.urls import path

from workflows.web import operations, run_list, run_page, workflow_pages

urlpatterns = [
    path("runs/", run_list.run_list, name="runs"),
    path("runs/<slug:public_id>/", run_page.run_page, name="run"),
    path("runs/<slug:public_id>/files/<slug:digest>/", run_page.run_file, name="run_file"),
    path("runs/<slug:public_id>/cancel/", operations.cancel, name="run_cancel"),
    path("runs/<slug:public_id>/retry/", operations.retry, name="run_retry"),
    path("runs/<slug:public_id>/rerun/", operations.rerun, name="run_rerun"),
    path("questions/<slug:public_id>/answer/", operations.answer, name="question_answer"),
    path("workflows/", workflow_pages.workflow_list, name="workflows"),
    path("workflows/<path:name>/", workflow_pages.workflow_page, name="workflow"),
]
