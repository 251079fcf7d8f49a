"""What the witnesses that speak JSON over HTTP have in common."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from chaos.record import Json, Record
from chaos.witnesses.traps import DROP, Traps

# The status, or DROP, and the body.
Answer = tuple[str, Any]


class JsonServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, record: Record, traps: Traps) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.record, self.traps, self.lock = record, traps, threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def answer(self, method: str, path: str, body: Json, port: int) -> Answer:
        raise NotImplementedError

    def headers_for(self, status: str) -> dict[str, str]:
        return {}

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: JsonServer

    def handle(self) -> None:
        with suppress(ConnectionError):  # The caller was killed.
            super().handle()

    def do_GET(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        if len(sent := self.rfile.read(length)) < length or (self.command in ("POST", "PATCH") and not sent):
            return
        status, body = self.server.answer(self.command, self.path, json.loads(sent or "{}"), self.client_address[1])
        if status != DROP:
            content = b"" if body is None else json.dumps(body).encode()
            self.send_response(int(status))
            for name, value in {"Content-Type": "application/json", **self.server.headers_for(status)}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass
