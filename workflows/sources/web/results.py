"""The pages that evidence links to: a query's rows, a search's hits, and a document's page."""

import json
import re
from decimal import Decimal
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from workflows.sources import catalog
from workflows.sources.documents.passages import excerpt
from workflows.sources.lookups.queries import query_url, run_query
from workflows.sources.lookups.searches import run_search
from workflows.sources.models import Source
from workflows.sources.sql.literals import identifier
from workflows.sources.text import clean
from workflows.support.refusals import Refused
from workflows.web.request import Request

NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|DOUBLE|FLOAT|DECIMAL.*")
# A text file is one page however long it is, so a page is shown this many passages at a time.
WINDOW = 60


def drawn(result: dict[str, Any]) -> dict[str, Any]:
    """A query's result with each cell as text, beside whether it is a number."""
    numeric = [bool(NUMERIC.fullmatch(kind)) for kind in result["types"]]

    def written(cell: Any, kind: str) -> str:
        if cell is None:
            return ""
        if isinstance(cell, str):
            return cell.replace("T", " ") if kind.startswith("TIMESTAMP") else clean(cell)
        if isinstance(cell, float):
            return f"{Decimal(str(cell)):f}".removesuffix(".0")
        return json.dumps(cell, ensure_ascii=False)

    return {
        "columns": list(zip(result["columns"], numeric, strict=True)),
        "rows": [list(zip(map(written, row, result["types"]), numeric, strict=True)) for row in result["rows"]],
        "truncated": result["truncated"],
    }


def query(request: Request) -> HttpResponse:
    sql, params = request.GET.get("sql", "").strip(), request.GET.get("params", "").strip()
    tables = [
        (table, query_url(f"SELECT * FROM {identifier(table.name)} LIMIT 100"))
        for table in catalog.tables_for(request.user).defer("excerpt")[:100]
    ]
    context: dict[str, Any] = {"sql": clean(sql), "params": clean(params), "tables": tables, "warnings": []}
    status = 200
    try:
        if sql:
            evidence = run_query(request.user, sql, _parameters(params), warn=context["warnings"].append)
            context |= {"evidence": evidence, "result": drawn(evidence.result)}
    except (Refused, TimeoutError) as refusal:
        context["error"], status = refusal, getattr(refusal, "status", 422)
    return render(request, "sources/query.html", context, status=status)


def _parameters(text: str) -> Any:
    try:
        return json.loads(text) if text else None
    except (ValueError, RecursionError) as error:
        raise Refused(_('Write the parameters as JSON, like ["North", 10].')) from error


def search(request: Request) -> HttpResponse:
    text, only = clean(request.GET.get("q", "")).strip(), clean(request.GET.get("source", ""))
    names = list(catalog.ready(request.user, Source.Kind.DOCUMENT).values_list("name", flat=True))
    context: dict[str, Any] = {"text": text, "only": only, "documents": names, "warnings": []}
    status = 200
    try:
        if text:
            found = run_search(
                request.user, text, warn=context["warnings"].append, sources=[only] if only else [], limit=10
            )
            context["hits"] = [{**hit, "excerpt": excerpt(hit["text"], text)} for hit in found.result["hits"]]
    except Refused as refusal:
        context["error"], status = refusal, refusal.status
    return render(request, "sources/search.html", context, status=status)


def document_page(request: Request, public_id: str, number: int) -> HttpResponse:
    source = get_object_or_404(catalog.ready(request.user, Source.Kind.DOCUMENT), public_id=public_id)
    version = source.current
    assert version
    if wanted := _whole_number(request, "to"):
        return redirect("source_page", public_id, min(wanted, version.size))
    # After a replacement the same number is another passage, and marking that one would mislead.
    replaced = request.GET.get("version", str(version.number)) != str(version.number)
    if not replaced and not 1 <= number <= version.size:
        raise Http404
    number = min(number, version.size)
    marked, start = (None if replaced else _whole_number(request, name) for name in ("passage", "from"))
    on_page = version.passages.filter(page=number).order_by("number")
    passages = list(on_page.filter(number__gte=start or (marked or 0) - WINDOW // 2)[: WINDOW + 1])
    context = {
        "source": source,
        "number": number,
        "marked": marked,
        "replaced": replaced,
        "passages": passages[:WINDOW],
        "more_from": passages[WINDOW].number if len(passages) > WINDOW else None,
        "has_earlier": bool(passages) and on_page.filter(number__lt=passages[0].number).exists(),
    }
    return render(request, "sources/page.html", context)


def _whole_number(request: Request, name: str) -> int | None:
    text = request.GET.get(name, "")
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else None
