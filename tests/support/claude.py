"""A scriptable Messages API on loopback. It refuses what the real one refuses, and is reached through the real SDK."""

import json
import re
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module

import pytest
from django.test import override_settings

KEY = "sk-ant-test-0123456789"
BOUNDS = {"oneOf", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "maxItems"}


@dataclass
class Reply:
    content: list = field(default_factory=list)
    stop_reason: str = "end_turn"
    usage: dict = field(default_factory=lambda: {"input_tokens": 1000, "output_tokens": 200})
    delay: float = 0
    stop_details: dict | None = None
    # What happens in place of the stream's end: "silence", "pings", "drop", or the type of an error.
    trouble: str = ""
    # In one piece, as from a gateway that doesn't stream.
    whole: bool = False
    # An error or a foreign page, in place of a message.
    status: int = 200
    headers: dict = field(default_factory=dict)
    raw: object = None


def saying(what, **options):
    """Text as it is; a dict or a pydantic model as JSON."""
    if not isinstance(what, str):
        what = what.model_dump_json() if hasattr(what, "model_dump_json") else json.dumps(what, ensure_ascii=False)
    return Reply([{"type": "text", "text": what}], **options)


def failing(status, message="Scripted failure", *, code=None, headers=None):
    error = {"type": "api_error", "message": message, "details": {"error_code": code}}
    return Reply(status=status, headers=headers or {}, raw={"type": "error", "error": error})


class Claude:
    """Answers from its script, in order, and then with `default`.

    An entry is what `saying` takes, a `Reply`, or a function from the request's body to one of those.
    `requests` holds each accepted body, `headers` their headers, and `prompts` their text.
    """

    def __init__(self):
        self.script, self.default = deque(), "Good morning. Here is your day."
        self.requests, self.headers, self.rejected = [], [], []
        self.called, self.gate = threading.Event(), threading.Event()
        self.gate.set()
        self.stopped = threading.Event()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.claude = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.env = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.url}
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def say(self, *answers, **options):
        for answer in answers:
            self.script.append(answer if callable(answer) or isinstance(answer, Reply) else saying(answer, **options))

    def use_tool(self, name, **arguments):
        block = {"type": "tool_use", "id": f"toolu_{time.monotonic_ns()}", "name": name, "input": arguments}
        self.script.append(Reply([block], "tool_use"))

    def fail(self, status, *, times=1, **options):
        self.script.extend([failing(status, **options)] * times)

    def hold(self):
        """Keep every request waiting until `release()`. `called` is set when one arrives."""
        self.called.clear()
        self.gate.clear()

    def release(self):
        self.gate.set()

    def stop(self):
        self.release()
        self.stopped.set()
        self.server.shutdown()
        self.server.server_close()

    @property
    def prompts(self):
        return ["\n".join(_texts([body.get("system", ""), body["messages"]])) for body in self.requests]

    def answer(self, path, headers, body):
        if headers.get("Authorization") != f"Bearer {KEY}":
            return failing(401, "Invalid API key")
        if path != "/v1/messages":
            return failing(404, "Not found")
        if problem := next(_problems(headers, body), None):
            self.rejected.append(problem)
            return failing(400, problem)
        self.requests.append(body)
        self.headers.append(headers)
        self.called.set()
        self.gate.wait()
        entry = self.script.popleft() if self.script else self.default
        entry = entry(body) if callable(entry) else entry
        return entry if isinstance(entry, Reply) else saying(entry)


def _texts(node):
    if isinstance(node, str):
        yield node
    elif isinstance(node, list):
        for child in node:
            yield from _texts(child)
    elif isinstance(node, dict):
        yield from _texts(node.get("text") or node.get("content"))


def _signature(body, turns):
    return sha256(json.dumps([body.get("system"), body.get("tools"), turns], sort_keys=True).encode()).hexdigest()


def _blocks(turn, kind):
    return [block for block in turn["content"] if isinstance(block, dict) and block["type"] == kind]


def _problems(headers, body):
    if not headers.get("anthropic-version"):
        yield "anthropic-version is required"
    if not (body.get("model") and body.get("messages") and 0 < body.get("max_tokens", 0) <= 128_000):
        yield "model, messages and max_tokens are required"
    for name in {"temperature", "top_p", "top_k"} & body.keys():
        yield f"{name} is not supported"
    if body.get("thinking", {}).get("type") in ("enabled", "disabled"):
        yield "this thinking type is not supported"
    if body.get("tool_choice", {}).get("type") in ("any", "tool"):
        yield "a forced tool_choice is not supported"
    for tool in body.get("tools", ()):
        if not all(re.fullmatch(r"[\w.-]{1,64}", name, re.A) for name in tool["input_schema"].get("properties", ())):
            yield "a tool's property names must be ASCII"
    turns = body["messages"]
    if turns[-1]["role"] != "user":
        yield "prefill is not supported"
    for index, turn in enumerate(turns):
        if not turn["content"]:
            yield "content must not be empty"
        if any(block.keys() - {"type", "text", "citations", "cache_control"} for block in _blocks(turn, "text")):
            yield "extra inputs are not permitted in a text block"
        if any(block["signature"] != _signature(body, turns[:index]) for block in _blocks(turn, "thinking")):
            yield "thinking was sent back in a changed conversation"
        if asked := {block["id"] for block in _blocks(turn, "tool_use")}:
            if not _blocks(turn, "thinking"):
                yield "thinking must be sent back with its tool_use"
            if asked != {block["tool_use_id"] for block in _blocks(turns[index + 1], "tool_result")}:
                yield "each tool_use needs a tool_result in the next turn"
    config = body.get("output_config", {})
    if config.get("effort", "high") not in ("low", "medium", "high", "xhigh", "max"):
        yield "unknown effort"
    if schema := config.get("format", {}).get("schema"):
        yield from _schema_problems(schema)


def _schema_problems(root):
    optional, unions = set(), set()

    def walk(node, inside):
        if reference := node.get("$ref"):
            if reference in inside:
                yield "recursive schemas are not supported"
                return
            yield from walk(root["$defs"][reference.rpartition("/")[2]], {*inside, reference})
        if node.keys() & {*BOUNDS, "nullable"} or node.get("minItems", 0) > 1:
            yield f"unsupported schema keywords in {sorted(node)}"
        if node.get("type") == "object" and node.get("additionalProperties") is not False:
            yield "objects need additionalProperties: false"
        properties = node.get("properties", {})
        optional.update(id(child) for name, child in properties.items() if name not in node.get("required", ()))
        unions.update(id(child) for child in properties.values() if "anyOf" in child)
        items = [node["items"]] if "items" in node else []
        for child in [*properties.values(), *node.get("anyOf", ()), *node.get("allOf", ()), *items]:
            yield from walk(child, inside)

    yield from walk(root, set())
    if len(optional) > 24 or len(unions) > 16:
        yield "too many optional or union-typed properties"


def _in_pieces(block):
    """What a block starts without, and the deltas that fill it in."""

    def halves(kind, name, text):
        return [{"type": kind, name: half} for half in (text[: len(text) // 2], text[len(text) // 2 :])]

    if block["type"] == "thinking":
        signature = {"type": "signature_delta", "signature": block["signature"]}
        return {"thinking": "", "signature": ""}, [*halves("thinking_delta", "thinking", block["thinking"]), signature]
    if block["type"] == "tool_use":
        return {"input": {}}, halves("input_json_delta", "partial_json", json.dumps(block["input"]))
    return {"text": ""}, halves("text_delta", "text", block["text"])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.claude.answer(self.path, self.headers, body)
        time.sleep(reply.delay)
        with suppress(ConnectionError):  # The caller timed out or was killed.
            if reply.raw is None and body.get("stream") and not reply.whole:
                self.stream(self.message(body, reply), reply.trouble)
            else:
                self.answer(reply, self.message(body, reply) if reply.raw is None else reply.raw)

    def answer(self, reply, answer):
        is_page = isinstance(answer, str)
        data = (answer if is_page else json.dumps(answer)).encode()
        headers = {"Content-Type": "text/html" if is_page else "application/json", "Content-Length": len(data)}
        self.send_response(reply.status)
        for name, value in {**headers, **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def stream(self, message, trouble):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        started = {"content": [], "stop_reason": None, "stop_details": None}
        self.event("message_start", message={**message, **started, "usage": {**message["usage"], "output_tokens": 1}})
        self.event("ping")
        for index, block in enumerate(message["content"]):
            empty, deltas = _in_pieces(block)
            self.event("content_block_start", index=index, content_block={**block, **empty})
            for delta in deltas:
                self.event("content_block_delta", index=index, delta=delta)
            self.event("content_block_stop", index=index)
        if trouble in ("silence", "pings"):
            while not self.server.claude.stopped.wait(0.02):
                if trouble == "pings":
                    self.event("ping")
        elif trouble.endswith("_error"):
            self.event("error", error={"type": trouble, "message": "Scripted failure"})
        elif not trouble:
            ending = {name: message[name] for name in ("stop_reason", "stop_sequence", "stop_details")}
            self.event("message_delta", delta=ending, usage={"output_tokens": message["usage"]["output_tokens"]})
            self.event("message_stop")

    def event(self, name, **data):
        self.wfile.write(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n".encode())

    def message(self, body, reply):
        thinking = {"type": "thinking", "thinking": "Let me think.", "signature": _signature(body, body["messages"])}
        return {
            "id": "msg_test",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [thinking, *reply.content],
            "stop_reason": reply.stop_reason,
            "stop_sequence": None,
            "stop_details": reply.stop_details,
            "usage": reply.usage,
        }

    def log_message(self, *args):
        pass


@cache
def _load_the_sdk():
    """Its first call is slow, which a test with a short time limit must not pay for."""
    from workflows.claude import check

    import_module("anthropic")  # On a busy machine, this alone can use up the check's own limit.
    server = Claude()
    with override_settings(**server.env):
        check()
    server.stop()


@pytest.fixture
def claude(settings):
    """Also sets the key and URL in this process. Give `claude.env` to real processes."""
    _load_the_sdk()
    server = Claude()
    settings.ANTHROPIC_API_KEY, settings.ANTHROPIC_BASE_URL = KEY, server.url
    yield server
    server.stop()
    assert server.rejected == [], "The real API would have refused a request"
