"""The task server, which stands in for GitHub Issues, and the server that hears of each step's execution."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from chaos.record import Effect, Execution, Json, Record
from chaos.witnesses.traps import DROP, Traps

# The status, or DROP, and the body.
Answer = tuple[str, Any]
MARKER = re.compile(r"\n\n<!-- countersign:[^>]* -->\Z")


class JsonServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, record: Record, traps: Traps) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.record, self.traps, self.lock = record, traps, threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def answer(self, method: str, path: str, body: Json, port: int) -> Answer:
        raise NotImplementedError

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


class StepServer(JsonServer):
    """Its one moment is `step`: inside a step's function, before anything is committed."""

    def answer(self, method: str, path: str, body: Json, port: int) -> Answer:
        self.record.executions.append(Execution(**body))
        return self.traps.reach("step", port) or "200", {}


class TaskServer(JsonServer):
    """Like GitHub, it creates an issue each time that it is asked. Moments: `task asked`, `created` and `closed`."""

    def __init__(self, record: Record, traps: Traps) -> None:
        self.issues: list[tuple[Json, Effect]] = []
        super().__init__(record, traps)

    def answer(self, method: str, path: str, body: Json, port: int) -> Answer:
        if method == "GET":
            query = parse_qs(urlsplit(path).query)
            size, page = int(query["per_page"][0]), int(query["page"][0])
            return "200", [issue for issue, _ in self.issues[::-1][size * (page - 1) : size * page]]
        if method == "PATCH":
            issue, effect = self.issues[int(path.rpartition("/")[2]) - 1]
            effect.closed = body["state"] == "closed"
            return self.traps.reach("task closed", port) or "200", issue
        if refusal := self.traps.reach("task asked", port):
            return refusal, {}
        effect = Effect(body["title"], {"title": body["title"], "body": MARKER.sub("", body["body"])})
        with self.lock:
            number = len(self.issues) + 1
            self.issues.append((issue := body | {"number": number, "html_url": f"{self.url}/{number}"}, effect))
            self.record.effects.append(effect)
        trouble = self.traps.reach("task created", port)
        effect.confirmed = not trouble
        return trouble or "201", issue


class _Handler(BaseHTTPRequestHandler):
    server: JsonServer

    def handle(self) -> None:
        with suppress(ConnectionError):  # The caller was killed.
            super().handle()

    def do_GET(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        if len(sent := self.rfile.read(length)) < length or (self.command != "GET" and not sent):
            return
        status, body = self.server.answer(self.command, self.path, json.loads(sent or "{}"), self.client_address[1])
        if status != DROP:
            content = json.dumps(body).encode()
            self.send_response(int(status))
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_PATCH = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass
