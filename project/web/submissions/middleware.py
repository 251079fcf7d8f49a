"""Gives a repeated POST the reply that the first one got.

A submission is one browser's `once` with everything sent beside it. The page's script renews `once` whenever the page
is shown, so a press after Back is a new submission. A view that changes something redirects, and only such replies are
kept: after a refusal, the same form may be sent again. A view that must show its result in place says `done`.
"""

import base64
import hashlib
import json
import time
from datetime import timedelta

from cryptography.fernet import Fernet
from django.conf import settings
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.response import ResponseHeaders
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from project.web import error_pages
from project.web.submissions.models import Submission
from workflows.support import clock
from workflows.web.replies import has_had_effect
from workflows.web.request import Handler

KEPT_FOR = timedelta(days=1)
WAIT_SECONDS, LOOK_SECONDS = 20, 0.05


def once(get_response: Handler) -> Handler:
    """Goes outside sessions and messages, so that a repeat also gets the cookies of the reply that it replaces."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.method != "POST" or error_pages.is_api(request) or not request.POST.get("once"):
            return get_response(request)
        content = _content(request)
        row = Submission.objects.filter(key=_keyed("name", content).hex())
        cipher = Fernet(base64.urlsafe_b64encode(_keyed("cipher", content)))
        until = time.monotonic() + WAIT_SECONDS
        while not _claim(_keyed("name", content).hex()):
            if reply := row.values_list("reply", flat=True).first():
                return _unpack(cipher.decrypt(reply))
            if time.monotonic() > until:
                advice = _("You sent this a moment ago, and it has not finished. Check whether it took effect.")
                return error_pages.error(request, 409, _("That can't be done"), advice)
            time.sleep(LOOK_SECONDS)
        response = get_response(request)
        with transaction.atomic():
            if has_had_effect(response):
                row.update(reply=cipher.encrypt(_pack(response)).decode())
            else:
                row.delete()
        return response

    return middleware


@transaction.atomic
def forget_old_submissions() -> None:
    Submission.objects.filter(created_at__lt=clock.now() - KEPT_FOR).delete()


def _content(request: HttpRequest) -> str:
    typed = sorted(each for each in request.POST.lists() if each[0] != "csrfmiddlewaretoken")
    files = []
    for name, uploads in request.FILES.lists():
        for upload in uploads:
            files.append([name, upload.name, hashlib.file_digest(upload, "sha256").hexdigest()])
            upload.seek(0)
    browser = [request.COOKIES.get(name) for name in (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)]
    return json.dumps([browser, request.get_full_path(), "HX-Request" in request.headers, typed, files])


def _keyed(purpose: str, content: str) -> bytes:
    return salted_hmac(f"countersign.submission.{purpose}", content, algorithm="sha256").digest()


def _claim(key: str) -> bool:
    try:
        with transaction.atomic():
            Submission.objects.create(key=key)
    except IntegrityError:
        return False
    return True


def _pack(response: HttpResponse) -> bytes:
    cookies = [cookie.OutputString() for cookie in response.cookies.values()]
    return json.dumps([response.status_code, dict(response.headers), cookies, response.content.decode()]).encode()


def _unpack(packed: bytes) -> HttpResponse:
    status, headers, cookies, content = json.loads(packed)
    response = HttpResponseRedirect(headers["Location"]) if "Location" in headers else HttpResponse()
    response.status_code, response.content, response.headers = status, content, ResponseHeaders(headers)
    for cookie in cookies:
        response.cookies.load(cookie)
    return response
