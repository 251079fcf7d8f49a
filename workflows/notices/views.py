from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from workflows.mail.outbox import SavedMail
from workflows.web.downloads import download
from workflows.web.request import Request, paged


def outbox(request: Request) -> HttpResponse:
    saved = SavedMail.objects.visible_to(request.user).order_by("-id")
    page = paged(request, saved)
    return render(request, "notices/outbox.html", {"page": page, "has_server": bool(settings.EMAIL_URL)})


def attachment(request: Request, public_id: str, digest: str) -> HttpResponse:
    return download(
        get_object_or_404(SavedMail.objects.visible_to(request.user), public_id=public_id).attachments, digest
    )
