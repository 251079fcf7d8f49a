from django.urls import path

from project.reports import views

urlpatterns = [
    path("reports/", views.reports, name="reports"),
    path("reports/from/<slug:public_id>/", views.new, name="report_new"),
    path("reports/<slug:public_id>/", views.detail, name="report"),
    path("reports/<slug:public_id>/edit/", views.edit, name="report_edit"),
    path("reports/<slug:public_id>/delete/", views.delete, name="report_delete"),
]
