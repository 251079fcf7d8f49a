"""`POST /mcp`: JSON-RPC with plain replies and no sessions, which both eras of the protocol allow.

Clients of the first era shake hands with `initialize`. Those of the second name their version in every request.
"""

import base64
import binascii
from typing import Any

from django.conf import settings
from django.http import HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from project import VERSION
from project.api import errors
from project.api.mcp import toolbox
from project.api.root import TokenAuth
from workflows.support.json_bodies import read_object
from workflows.support.refusals import Invalid
from workflows.web.request import Request

WITH_HANDSHAKE, WITHOUT = ("2025-11-25", "2025-06-18"), ("2026-07-28",)
META = "io.modelcontextprotocol/"
UNREADABLE, BAD_REQUEST, NO_METHOD, BAD_PARAMS, HEADER_MISMATCH, BAD_VERSION = (
    -32700, -32600, -32601, -32602, -32020, -32022,
)  # fmt: skip
SERVER = {"name": "countersign", "title": "Countersign", "version": VERSION}
ABOUT = {
    "capabilities": {"tools": {}},
    "instructions": (
        "Countersign holds an action until a person approves it. Propose it, give your user its url, then call wait "
        "until is_open is false. Each reply's `next` says what to do. Never work around a rejection."
    ),
}
# An admin may change the tools at any time, and they depend on the token.
UNCACHED = {"ttlMs": 0, "cacheScope": "private"}

Message = dict[str, Any]


class Fault(Exception):
    def __init__(self, code: int, message: str, status: int = 400, **data: Any) -> None:
        self.error, self.status = {"code": code, "message": message, **({"data": data} if data else {})}, status


@csrf_exempt
@require_POST
def endpoint(request: Request) -> HttpResponse:
    message: Message = {}
    try:
        if request.headers.get("Origin") not in (
            None,
            settings.COUNTERSIGN_URL,
            f"{request.scheme}://{request.get_host()}",
        ):
            raise Fault(BAD_REQUEST, "Pages of other sites may not call this.", 403)
        request.auth = TokenAuth()(request)
        if not request.auth:
            return errors.unknown_caller(request)
        message = _read(request)
        if "id" not in message or "method" not in message:
            return HttpResponse(status=202)
        return JsonResponse({"jsonrpc": "2.0", "id": message["id"], "result": _answer(request, message)})
    except Fault as fault:
        return JsonResponse({"jsonrpc": "2.0", "id": message.get("id"), "error": fault.error}, status=fault.status)


def _read(request: Request) -> Message:
    try:
        message = read_object(request.body)
    except Invalid as problem:
        raise Fault(UNREADABLE if problem.__cause__ else BAD_REQUEST, str(problem)) from None
    params = message.setdefault("params", {})
    is_sound = isinstance(params, dict) and isinstance(params.get("_meta", {}), dict)
    is_call_or_reply = isinstance(message.get("method"), str) or ("method" not in message and "id" in message)
    if not (
        message.get("jsonrpc") == "2.0" and is_sound and is_call_or_reply and type(message.get("id", 0)) in (int, str)
    ):
        raise Fault(BAD_REQUEST, "This is not a JSON-RPC 2.0 request.")
    return message


def _answer(request: Request, message: Message) -> Message:
    method, params = message["method"], message["params"]
    named, header = params.get("_meta", {}).get(META + "protocolVersion"), request.headers.get("MCP-Protocol-Version")
    if method == "initialize":
        wanted = params.get("protocolVersion")
        return {
            "protocolVersion": wanted if wanted in WITH_HANDSHAKE else WITH_HANDSHAKE[0],
            "serverInfo": SERVER,
            **ABOUT,
        }
    if named is None and header in (None, *WITH_HANDSHAKE):
        return {} if method == "ping" else _of_tools(request, method, params, refusal_status=200)

    if named is not None:
        _require_matching_headers(request, named, method, params)
    if (named or header) not in WITHOUT:
        supported = [*WITHOUT, *WITH_HANDSHAKE]
        raise Fault(BAD_VERSION, "Unsupported protocol version.", supported=supported, requested=named or header)
    if named is None or META + "clientCapabilities" not in params["_meta"]:
        raise Fault(BAD_PARAMS, f"params._meta needs {META}protocolVersion and {META}clientCapabilities.")
    if method == "server/discover":
        result = {"supportedVersions": list(WITHOUT), **ABOUT}
    else:
        result = _of_tools(request, method, params)
    caching = {} if method == "tools/call" else UNCACHED
    return {**result, **caching, "resultType": "complete", "_meta": {META + "serverInfo": SERVER}}


def _require_matching_headers(request: Request, version: Any, method: str, params: Message) -> None:
    """A gateway in front may have judged the request by them."""
    expected = {"MCP-Protocol-Version": version, "Mcp-Method": method}
    for name, value in (expected | ({"Mcp-Name": params.get("name")} if method == "tools/call" else {})).items():
        if _decoded(request.headers.get(name)) != value:
            raise Fault(HEADER_MISMATCH, f"The header {name} does not match the body.")


def _decoded(header: str | None) -> str | None:
    if not (header and header.startswith("=?base64?") and header.endswith("?=")):
        return header
    try:
        return base64.b64decode(header[9:-2], validate=True).decode()
    except (binascii.Error, ValueError):
        return None


def _of_tools(request: Request, method: str, params: Message, refusal_status: int = 0) -> Message:
    """In the first era, an HTTP error would tell the client that its session had ended."""
    if method == "tools/list":
        return {"tools": toolbox.listing(request)}
    if method != "tools/call":
        raise Fault(NO_METHOD, f"There is no method {method[:100]}.", refusal_status or 404)
    name, arguments = params.get("name"), params.get("arguments") or {}
    if not (isinstance(name, str) and isinstance(arguments, dict)):
        raise Fault(BAD_PARAMS, "A call needs a name, and its arguments as an object.", refusal_status or 400)
    if (result := toolbox.call(request, name, arguments)) is None:
        raise Fault(BAD_PARAMS, f"There is no tool {name[:200]}.", refusal_status or 400)
    return result
