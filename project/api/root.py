"""The API's root: who is calling, and which routes there are."""

from typing import Any

from django.http import HttpRequest
from django.utils import timezone, translation
from ninja import NinjaAPI
from ninja.operation import Operation
from ninja.security import HttpBearer

from project.accounts.models import Token
from project.api import errors, rates, spec
from project.api.parser import StrictParser, make_room_for_files


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        found = Token.objects.find(token.strip())
        if found:
            request.user = found.user
            # `middleware.personal_locale` puts both back afterwards.
            translation.activate(found.user.language)
            timezone.activate(found.user.zone)
            found.user.signed_in = "token"
            rates.count(found.public_id)
            found.note_use()
            make_room_for_files(request)
        return found


class Api(NinjaAPI):
    def get_openapi_schema(self, *args: Any, **kwargs: Any) -> Any:
        return spec.with_kinds(spec.with_errors(super().get_openapi_schema(*args, **kwargs)))

    def get_openapi_operation_id(self, operation: Operation) -> str:
        """Called as each route is described, which is the moment to add the scope that it needs."""
        operation.openapi_extra = {**(operation.openapi_extra or {}), "x-scope": vars(operation.view_func)["scope"]}
        return super().get_openapi_operation_id(operation)


api = Api(title="Countersign", version="1", auth=TokenAuth(), parser=StrictParser(), docs_url=None)
api.add_router("", "workflows.web.api.router")
api.add_router("", "approvals.api.routes.router")
api.add_router("", "workflows.sources.web.api.router")
errors.install(api)
