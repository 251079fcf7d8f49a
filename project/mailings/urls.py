from django.urls import path

from project.mailings import views

urlpatterns = [
    path("sources/write/", views.new, name="mailing_new"),
    path("sources/write/preview/", views.preview, name="mailing_preview"),
    path("sources/write/preview/<slug:public_id>/", views.drafts, name="mailing_drafts"),
]
