from django.urls import path

from project.ask import views

urlpatterns = [
    path("ask/", views.ask, name="ask"),
    path("ask/sample/", views.load_sample, name="ask_sample"),
    path("ask/<slug:public_id>/", views.conversation, name="ask_conversation"),
]
