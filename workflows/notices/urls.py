from django.urls import path

from workflows.notices import views

urlpatterns = [path("outbox/", views.outbox, name="outbox")]
