from django.urls import path

from approvals.pages import action, inbox

urlpatterns = [
    path("inbox/", inbox.inbox, name="inbox"),
    path("inbox/badge/", inbox.badge, name="inbox_badge"),
    path("inbox/reject/", inbox.reject_many, name="inbox_reject"),
    path("inbox/<slug:public_id>/", action.action_page, name="action"),
    path("inbox/<slug:public_id>/news/", action.news, name="action_news"),
    path("inbox/<slug:public_id>/decide/", action.decide, name="action_decide"),
    path("inbox/<slug:public_id>/edit/", action.edit, name="action_edit"),
    path("inbox/<slug:public_id>/receipt/", action.receipt, name="action_receipt"),
]
