from django.urls import include, path

from project.web.home.views import home

urlpatterns = [path("", home, name="home"), path("", include("project.web.followups.urls"))]
