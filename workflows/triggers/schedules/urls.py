from django.urls import path

from workflows.triggers.schedules import timetable, views

urlpatterns = [
    path("schedules/", views.schedules, name="schedules"),
    path("schedules/new/", views.new, name="schedule_new"),
    path("schedules/preview/", views.preview, name="schedule_preview"),
    path("schedules/<slug:public_id>/", views.detail, name="schedule"),
    path("schedules/<slug:public_id>/pause/", views.switch, {"change": timetable.pause}, name="schedule_pause"),
    path("schedules/<slug:public_id>/resume/", views.switch, {"change": timetable.resume}, name="schedule_resume"),
    path("schedules/<slug:public_id>/run/", views.run_now, name="schedule_run"),
    path("schedules/<slug:public_id>/delete/", views.delete, name="schedule_delete"),
]
