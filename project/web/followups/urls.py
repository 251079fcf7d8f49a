from django.urls import path

from project.web.followups import views

urlpatterns = [
    path("runs/<slug:public_id>/email/", views.email, name="email_result"),
    path("runs/<slug:public_id>/task/", views.task, name="propose_task"),
]
