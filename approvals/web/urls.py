from django.urls import path

from approvals.web import action, audit, endpoints, inbox, policy, rules, tools
from approvals.web.batches import views as batch

urlpatterns = [
    path("inbox/", inbox.inbox, name="inbox"),
    path("inbox/badge/", inbox.badge, name="inbox_badge"),
    path("inbox/reject/", inbox.reject_many, name="inbox_reject"),
    path("inbox/batches/<slug:public_id>/", batch.page, name="batch"),
    path("inbox/batches/<slug:public_id>/progress/", batch.progress, name="batch_progress"),
    path("inbox/batches/<slug:public_id>/decide/", batch.decide, name="batch_decide"),
    path("inbox/<slug:public_id>/panel/", batch.panel, name="action_panel"),
    path("inbox/<slug:public_id>/", action.action_page, name="action"),
    path("inbox/<slug:public_id>/news/", action.news, name="action_news"),
    path("inbox/<slug:public_id>/decide/", action.decide, name="action_decide"),
    path("inbox/<slug:public_id>/edit/", action.edit, name="action_edit"),
    path("inbox/<slug:public_id>/files/<slug:digest>/", action.attachment, name="action_file"),
    path("inbox/<slug:public_id>/receipt/", action.receipt, name="action_receipt"),
    path("policy/", policy.overview, name="policy"),
    path("policy/switch/", policy.switch, name="policy_switch"),
    path("policy/edit/", policy.edit, name="policy_edit"),
    path("policy/rules/new/", rules.edit, name="rule_add"),
    path("policy/rules/<slug:public_id>/", rules.edit, name="rule"),
    path("policy/rules/<slug:public_id>/change/", rules.change, name="rule_change"),
    path("policy/endpoints/", endpoints.listing, name="endpoints"),
    path("policy/endpoints/<slug:public_id>/", endpoints.change, name="endpoint_change"),
    path("policy/tools/", tools.listing, name="tool_servers"),
    path("policy/tools/<slug:public_id>/", tools.one, name="tool_server"),
    path("audit/", audit.trail, name="audit"),
    path("audit/export.csv", audit.download, {"format": "csv"}, name="audit_csv"),
    path("audit/export.json", audit.download, {"format": "json"}, name="audit_json"),
    path("audit/checkpoint.json", audit.checkpoint, name="audit_checkpoint"),
    path("audit/verify/", audit.verify, name="audit_verify"),
]
