from django.urls import path

from workflows.notices import views

urlpatterns = [
    path("outbox/", views.outbox, name="outbox"),
    path("outbox/<slug:public_id>/files/<slug:digest>/", views.attachment, name="outbox_file"),
]
