from django.urls import include, path

from project.api import api

urlpatterns = [
    path("api/v1/", api.urls),
    path("", include("project.accounts.urls")),
    path("", include("project.home.urls")),
    path("", include("workflows.urls")),
    path("", include("workflows.notices.urls")),
    path("", include("workflows.schedules.urls")),
    path("", include("workflows.sources.urls")),
    path("", include("workflows.sources.todos.urls")),
    path("", include("approvals.urls")),
]
