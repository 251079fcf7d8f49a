"""The API's root: who is calling, and how refusals become replies."""

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.security import HttpBearer

from project.accounts.models import Token
from workflows.refusals import Refused


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        found = Token.objects.find(token)
        if found:
            request.user = found.user
        return found


api = NinjaAPI(title="Countersign", version="1", auth=TokenAuth())
api.add_router("", "workflows.api.router")
api.add_router("", "workflows.sources.api.router")
api.add_router("", "approvals.api.router")


@api.exception_handler(Refused)
def refused(request: HttpRequest, error: Refused) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=error.status)
