"""Short ways to propose, decide on and inspect actions, and a loopback HTTP service that follows a script."""

import json
import threading
from collections import deque
from html import unescape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import Group

from approvals.audit.chain import entries_of, transitions_of
from approvals.models import Rule
from approvals.policy import policies
from approvals.review import intake
from workflows import stand_ins
from workflows.runtime.jobs import without_broker

OPS = "ops@partner.test"
LETTER = {"to": [OPS], "subject": "Today", "body": "Sales are down 12%."}
ASKED = ["draft", "validated", "pending_approval"]
SENT = ["approved", "executing", "completed"]


def statuses(action):
    return [entry.status for entry in transitions_of(action)]


def refusals(action):
    return list(entries_of(action).filter(event="action.refused").values_list("reason", flat=True))


def text_of(response):
    return unescape(response.content.decode())


def decide(client, action, decision, reason="", version=1, **options):
    form = {"decision": decision, "reason": reason, "version": version}
    return client.post(f"{action.get_absolute_url()}decide/", form, **options)


def add_rule(admin, kind, name, *conditions, workflow="", **fields):
    """A rule that is on, and automatic unless `effect` says otherwise. A condition is (field, test, value)."""
    rows = [dict(zip(("field", "test", "value"), condition, strict=True)) for condition in conditions]
    fields = {"name": name, "conditions": rows, "effect": "automatic", "enabled": True, **fields}
    return policies.set_rule(admin, Rule(policy=policies.find(kind, workflow)), **fields)


def fresh(action):
    return type(action).objects.get(pk=action.pk)


def actions_of(trial):
    return list(trial.run.actions.order_by("pk"))


def group_of(name, *members):
    group = Group.objects.create(name=name)
    group.user_set.set(members)
    return group


@pytest.fixture
def no_workers(db):
    """Nothing happens until the test drains the due work itself."""
    with without_broker():
        yield
    stand_ins.reset_clock()


@pytest.fixture
def propose(requester, no_workers):
    def propose(kind="email", *, by=requester, key=None, **payload):
        return intake.propose(by, kind, {**LETTER, **payload} if kind == "email" else payload, key)

    return propose


class Service(ThreadingHTTPServer):
    """Keeps each request. Replies come from `script`, then `answer`: a status, (status, JSON, headers) or "drop"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.script = [], deque()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = lambda request: 200


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = SimpleNamespace(method=self.command, path=self.path, headers=dict(self.headers), body=body)
        request.json = json.loads(body) if "json" in self.headers.get("content-type", "") and body else None
        self.server.requests.append(request)
        reply = self.server.script.popleft() if self.server.script else self.server.answer(request)
        if reply == "drop":
            return
        status, content, headers = (reply, {}, {}) if isinstance(reply, int) else reply
        data = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {**headers, "content-length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_PUT = handle_any

    def log_message(self, *args):
        pass


@pytest.fixture
def http_service():
    server = Service()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()
