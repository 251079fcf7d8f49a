from django.urls import path

from workflows.todos import views

urlpatterns = [
    path("todos/", views.todos, name="todos"),
    path("todos/import/", views.upload, name="todos_import"),
    path("todos/<slug:public_id>/", views.edit, name="todo"),
    path("todos/<slug:public_id>/complete/", views.complete, name="todo_complete"),
    path("todos/<slug:public_id>/delete/", views.delete, name="todo_delete"),
    path("todos/<slug:public_id>/restore/", views.restore, name="todo_restore"),
]
