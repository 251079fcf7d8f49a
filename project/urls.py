from django.urls import include, path

from project import error_pages
from project.api.reference import reference
from project.api.root import api
from project.insight.views import insight
from project.status.views import status

urlpatterns = [
    path("api/v1/docs", reference, name="api_docs"),
    path("api/v1/", api.urls),
    path("insight/", insight, name="insight"),
    path("status/", status, name="status"),
    path("", include("project.accounts.urls")),
    path("", include("project.ask.urls")),
    path("", include("project.home.urls")),
    path("", include("project.watch.urls")),
    path("", include("workflows.urls")),
    path("", include("workflows.notices.urls")),
    path("", include("workflows.schedules.urls")),
    path("", include("workflows.sources.urls")),
    path("", include("workflows.sources.todos.urls")),
    path("", include("approvals.urls")),
]

handler400 = error_pages.bad_request
handler403 = error_pages.forbidden
handler404 = error_pages.not_found
handler500 = error_pages.server_error
