from django.urls import path

from project.triggers import views
from workflows.triggers import webhooks

urlpatterns = [
    path("hooks/<slug:public_id>", webhooks.receive, name="webhook"),
    path("schedules/triggers/new/mailbox/", views.edit, {"kind": "mailbox"}, name="trigger_new_mailbox"),
    path("schedules/triggers/new/webhook/", views.edit, {"kind": "webhook"}, name="trigger_new_webhook"),
    path("schedules/triggers/<slug:public_id>/", views.detail, name="trigger"),
    path("schedules/triggers/<slug:public_id>/edit/", views.edit, name="trigger_edit"),
    path("schedules/triggers/<slug:public_id>/operate/", views.operate, name="trigger_operate"),
]
