from django.urls import include, path

from project.home.views import home

urlpatterns = [path("", home, name="home"), path("", include("project.followups.urls"))]
