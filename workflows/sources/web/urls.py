from django.urls import path

from workflows.sources.web import results, source, source_list

urlpatterns = [
    path("sources/", source_list.sources, name="sources"),
    path("sources/hosts/", source_list.hosts, name="sources_hosts"),
    path("sources/query/", results.query, name="sources_query"),
    path("sources/search/", results.search, name="sources_search"),
    path("sources/<slug:public_id>/", source.source, name="source"),
    path("sources/<slug:public_id>/pages/<int:number>/", results.document_page, name="source_page"),
    path("sources/<slug:public_id>/original/", source.original, name="source_original"),
    path("sources/<slug:public_id>/progress/", source.progress, name="source_progress"),
    path("sources/<slug:public_id>/replace/", source.replace, name="source_replace"),
    path("sources/<slug:public_id>/append/", source.append, name="source_append"),
    path("sources/<slug:public_id>/correct/", source.correct, name="source_correct"),
    path("sources/<slug:public_id>/settings/", source.settings, name="source_settings"),
    path("sources/<slug:public_id>/refresh/", source.refresh, name="source_refresh"),
    path("sources/<slug:public_id>/delete/", source.delete, name="source_delete"),
]
