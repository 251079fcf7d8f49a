from django.urls import path

from project.watch import pin_views, views

urlpatterns = [
    path("watches/", views.watches, name="watches"),
    path("watches/new/", views.new, name="watch_new"),
    path("watches/preview/", views.preview, name="watch_preview"),
    path("watches/pins/new/", pin_views.form, name="pin_new"),
    path("watches/pins/preview/", pin_views.preview, name="pin_preview"),
    path("watches/pins/<slug:public_id>/", pin_views.form, name="pin"),
    path("watches/pins/<slug:public_id>/delete/", pin_views.delete, name="pin_delete"),
    path("watches/<slug:public_id>/", views.detail, name="watch"),
    path("watches/<slug:public_id>/edit/", views.edit, name="watch_edit"),
    path("watches/<slug:public_id>/figures/", views.figures, name="watch_figures"),
    path("watches/<slug:public_id>/delete/", views.delete, name="watch_delete"),
]
