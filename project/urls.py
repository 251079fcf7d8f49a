from django.urls import include, path, re_path

from project.api.mcp import protocol
from project.api.metrics.view import metrics
from project.api.reference import reference
from project.api.root import api
from project.erasure.views import erase
from project.web import error_pages
from project.web.followups import views as followups
from project.web.home.views import home
from project.web.insight import corrections, guidance, rehearsals
from project.web.insight.views import insight
from project.web.status.views import status

urlpatterns = [
    path("api/v1/docs", reference, name="api_docs"),
    path("api/v1/", api.urls),
    re_path(r"^mcp/?$", protocol.endpoint, name="mcp"),
    path("metrics", metrics, name="metrics"),
    path("", home, name="home"),
    path("insight/", insight, name="insight"),
    path("insight/corrections/", corrections.page, name="corrections"),
    path("insight/corrections/export/", corrections.export, name="corrections_export"),
    path("insight/guidance/", guidance.page, name="guidance"),
    path("insight/rehearsals/<slug:public_id>/", rehearsals.page, name="rehearsal"),
    path("status/", status, name="status"),
    path("erase/", erase, name="erase"),
    path("runs/<slug:public_id>/email/", followups.email, name="email_result"),
    path("runs/<slug:public_id>/task/", followups.task, name="propose_task"),
    path("", include("project.accounts.urls")),
    path("", include("project.ask.urls")),
    path("", include("project.mailings.urls")),
    path("", include("project.reports.urls")),
    path("", include("project.triggers.urls")),
    path("", include("project.watch.urls")),
    path("", include("workflows.web.urls")),
    path("", include("workflows.notices.urls")),
    path("", include("workflows.triggers.schedules.urls")),
    path("", include("workflows.sources.web.urls")),
    path("", include("workflows.todos.urls")),
    path("", include("approvals.web.urls")),
]

handler400 = error_pages.bad_request
handler403 = error_pages.forbidden
handler404 = error_pages.not_found
handler500 = error_pages.server_error
