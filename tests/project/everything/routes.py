"""Who may do what, at every address. `test_access` fails for a route that is missing from here."""

from dataclasses import dataclass, field

PRIVATE = "PRIVATE"
ENDPOINT_PATH = "/hooks/0123456789abcdef"
LETTER = {"to": ["ops@example.com"], "subject": "Today", "body": "Sales are up."}
SALES = f"month,shop,total\n2026-10-01,{PRIVATE},100\n2026-11-01,{PRIVATE},80\n"
QUERY = {"title": "Sales", "sql": "SELECT shop, sum(total) AS total FROM sales GROUP BY shop"}
WATCH = {**QUERY, "condition": "below", "threshold": "500", "propose": "email", "to": "ops@example.com"}
REPORT = {"title": "Shops", "to": "ops@example.com", "heading0": "Sales", "sql0": QUERY["sql"]}
ADDRESSES = "sql=SELECT+month,shop,'ops@example.com'+AS+email+FROM+sales"
MAILING = {"address_column": "email", "subject": "Sales", "body": "Thank you."}
WHEN = {"schedule-repeat": "daily", "schedule-at": "06:15", "schedule-time_zone": "UTC"}
POLICY = {"autonomy": "approval", "quorum": 2, "waits_for": 2, "waits_for_unit": 86400, "good_for": 1}
POLICY |= {"good_for_unit": 3600}
RULE = {"name": "Two", "effect": "review", "daily_cap": 5, "quorum": 3, "do": "off"}
RULE |= {"field": "priority", "test": "is", "value": "low"}
CSV = ("more.csv", "month,shop,total\n2026-12-01,North,90\n")
WHY = {"version": 1, "reason": "Checked."}

NOBODY = frozenset()
OWNER, ADMIN = {"member"}, {"admin"}
OPERATORS = OWNER | ADMIN
JUDGES = {"reviewer", "admin"}
OVERSEERS = {"auditor", "admin"}
READERS = OWNER | OVERSEERS
INVOLVED = READERS | JUDGES
WORKERS = {"member", "other member", "reviewer", "admin"}
SIGNED_IN = WORKERS | OVERSEERS
ANYONE = SIGNED_IN | {"stranger"}


@dataclass
class Visit:
    """Those who are `allowed` get an answer or, if it `changes` something, have their way. Nobody else does."""

    method: str
    address: str
    allowed: set
    data: dict = field(default_factory=dict)
    changes: bool = False


def read(address, allowed):
    return Visit("GET", address, allowed)


def ask(address, allowed, /, **data):
    return Visit("POST", address, allowed, data)


def change(address, allowed, /, **data):
    return Visit("POST", address, allowed, data, changes=True)


def form(address, readers, changers, /, **data):
    return read(address, readers), change(address, changers, **data)


PAGES = [
    read("/", SIGNED_IN),
    read("/insight/", SIGNED_IN),
    read("/insight/corrections/?workflow=(api)&step=", SIGNED_IN),
    read("/insight/corrections/export/?workflow=(api)&step=", SIGNED_IN),
    *form("/insight/guidance/?workflow=reply&step=draft", JUDGES | OVERSEERS, JUDGES, do="propose", text="Be brief."),
    change("/insight/guidance/?workflow=reply&step=draft", ADMIN, do="rehearse"),
    read("/insight/rehearsals/{rehearsal}/", OVERSEERS),
    ask("/language/", ANYONE, language="en"),
    read("/status/", OVERSEERS),
    ask("/status/", ADMIN),
    read("/erase/", OVERSEERS),
    ask("/erase/", ADMIN, text="ops@example.com"),
    # Accounts
    *form("/setup/{setup}/", NOBODY, NOBODY, username="late", password="four plain words", mode="team"),
    read("/login/", ANYONE),
    change("/login/", ANYONE, username="admin", password="a wrong guess"),
    *form("/login/second/", NOBODY, NOBODY, code="123456"),
    read("/login/sso/", NOBODY),
    read("/login/sso/return/", NOBODY),
    ask("/logout/", ANYONE),
    *form("/password/", ANYONE, ANYONE, who="admin"),
    *form("/password/{invitation}/", ANYONE, ANYONE, password="four plain words", language="en", time_zone="UTC"),
    *form("/settings/", SIGNED_IN, SIGNED_IN, language="en", time_zone="Asia/Taipei"),
    *form("/settings/password/", SIGNED_IN, SIGNED_IN, current="a wrong guess", password="four plain words"),
    *form("/settings/security/", SIGNED_IN, NOBODY, do="codes"),
    *form("/settings/security/authenticator/", NOBODY, NOBODY, code="123456"),
    *form("/settings/security/passkey/", NOBODY, NOBODY, passkey="{{}}"),
    *form("/settings/away/", JUDGES, JUDGES, last_day="{today}"),
    *form("/users/{guarded}/away/", ADMIN, ADMIN, last_day="{today}"),
    change("/users/{guarded}/factors/", ADMIN),
    *form("/users/sign-in/", OVERSEERS, ADMIN, factor_required="on"),
    *form("/settings/tokens/", SIGNED_IN, SIGNED_IN, name="agent", scopes="read"),
    *form("/settings/agents/", SIGNED_IN, WORKERS, name="agent"),
    change("/settings/tokens/{token}/revoke/", OPERATORS),
    read("/users/", OVERSEERS),
    *form("/users/invite/", ADMIN, ADMIN, username="guest", role="member"),
    *form("/users/groups/", OVERSEERS, ADMIN, name="Legal"),
    change("/users/groups/remove/", ADMIN, name="Finance"),
    *form("/users/{invited}/", OVERSEERS, ADMIN, role="admin"),
    change("/users/{invited}/deactivate/", ADMIN),
    change("/users/{deactivated}/reactivate/", ADMIN),
    change("/users/{invited}/link/", ADMIN),
    change("/users/{claimant}/email/", ADMIN, address="claimed@example.com"),
    ask("/settings/email/", SIGNED_IN),
    *form("/settings/email/stale-key/", NOBODY, NOBODY),
    # Runs
    read("/workflows/", SIGNED_IN),
    *form("/workflows/daily_brief/", SIGNED_IN, WORKERS),
    read("/runs/", SIGNED_IN),
    read("/runs/{finished}/", READERS),
    read("/runs/{failed}/", READERS),
    read("/runs/{waiting}/", READERS),
    change("/runs/{waiting}/cancel/", OPERATORS),
    change("/runs/{failed}/retry/", OPERATORS),
    change("/runs/{finished}/rerun/", OPERATORS, step="write"),
    change("/questions/{question}/answer/", OWNER, answer="Yes"),
    *form("/runs/{finished}/email/", OWNER, OWNER, **LETTER),
    *form("/runs/{finished}/task/", OWNER, OWNER, title="Call", assignee="requester"),
    read("/runs/{filed}/files/{digest}/", READERS),
    read("/outbox/", SIGNED_IN),
    read("/outbox/{saved}/files/{digest}/", READERS),
    # Actions
    read("/inbox/", SIGNED_IN),
    read("/inbox/badge/", SIGNED_IN),
    change("/inbox/reject/", JUDGES, action="{pending}:1", reason="No."),
    read("/inbox/{pending}/", INVOLVED),
    read("/inbox/{unknown}/", INVOLVED),
    read("/inbox/{permitted}/", INVOLVED),
    read("/inbox/batches/{batch}/", INVOLVED),
    read("/inbox/batches/{batch}/progress/", INVOLVED),
    change("/inbox/batches/{batch}/decide/", JUDGES, decision="approve", action="{batched}:1"),
    read("/inbox/{batched}/panel/", INVOLVED),
    read("/inbox/{pending}/news/", INVOLVED),
    read("/inbox/{pending}/files/{digest}/", INVOLVED),
    read("/inbox/{refused}/receipt/", INVOLVED),
    change("/inbox/{pending}/decide/", JUDGES, decision="approve", **WHY),
    change("/inbox/{pending}/decide/", JUDGES, decision="reject", **WHY),
    change("/inbox/{pending}/decide/", OPERATORS, decision="withdraw"),
    *form("/inbox/{pending}/edit/", JUDGES, JUDGES, **WHY, **{"payload-subject": "Edited"}),
    # Policy and audit
    read("/policy/", OVERSEERS),
    change("/policy/switch/", ADMIN, just_me="on"),
    *form("/policy/edit/?kind=email", OVERSEERS, ADMIN, **POLICY),
    *form("/policy/rules/new/?kind=task", OVERSEERS, ADMIN, **RULE),
    *form("/policy/rules/{rule}/", OVERSEERS, ADMIN, **RULE),
    change("/policy/rules/{rule}/change/", ADMIN, do="remove"),
    *form("/policy/endpoints/", OVERSEERS, ADMIN, name="erp", url="http://127.0.0.1:9/", use="actions", risk="low"),
    change("/policy/endpoints/{endpoint}/", ADMIN, do="remove"),
    read("/policy/tools/", OVERSEERS),
    change("/policy/tools/", ADMIN, name="erp", url="{mcp}"),
    *form("/policy/tools/{tools}/", OVERSEERS, ADMIN, do="remove"),
    read("/audit/", OVERSEERS),
    read("/audit/export.csv", OVERSEERS),
    read("/audit/export.json", OVERSEERS),
    read("/audit/checkpoint.json", OVERSEERS),
    ask("/audit/verify/", OVERSEERS),
    # Schedules, watches and todos
    read("/schedules/", SIGNED_IN),
    *form("/schedules/new/", WORKERS, WORKERS, **WHEN),
    read("/schedules/preview/", SIGNED_IN),
    *form("/schedules/{schedule}/", READERS, OWNER, **WHEN),
    change("/schedules/{schedule}/pause/", OPERATORS),
    change("/schedules/{paused}/resume/", OPERATORS),
    change("/schedules/{schedule}/run/", OWNER),
    change("/schedules/{schedule}/delete/", OPERATORS),
    *form("/schedules/triggers/new/webhook/", ADMIN, ADMIN, name="New", workflow="daily_brief", owner="{owner}"),
    read("/schedules/triggers/new/mailbox/", ADMIN),
    read("/schedules/triggers/{trigger}/", READERS),
    *form("/schedules/triggers/{trigger}/edit/", ADMIN, ADMIN, name="New", workflow="daily_brief", owner="{owner}"),
    change("/schedules/triggers/{trigger}/operate/", ADMIN, do="pause"),
    ask("/hooks/unknown", NOBODY),
    read("/watches/", SIGNED_IN),
    *form("/watches/new/", WORKERS, OPERATORS, **WATCH, **WHEN),
    ask("/watches/preview/", SIGNED_IN, **WATCH),
    read("/watches/{watch}/", READERS),
    read("/watches/{watch}/figures/", READERS),
    *form("/watches/{watch}/edit/", OWNER, OWNER, **WATCH, **WHEN),
    change("/watches/{watch}/delete/", OPERATORS),
    *form("/watches/pins/new/", WORKERS, OPERATORS, **QUERY),
    ask("/watches/pins/preview/", SIGNED_IN, **QUERY),
    *form("/watches/pins/{pin}/", OWNER, OWNER, **QUERY),
    change("/watches/pins/{pin}/delete/", OWNER),
    *form("/todos/", SIGNED_IN, WORKERS, title="Call"),
    *form("/todos/import/", WORKERS, WORKERS, file=("todos.csv", "title\nCall\n")),
    *form("/todos/{todo}/", OWNER, OWNER, title="Call"),
    change("/todos/{todo}/complete/", OWNER, done="on"),
    change("/todos/{todo}/delete/", OWNER),
    change("/todos/{deleted}/restore/", OWNER),
    # Reports and mailings
    read("/reports/", SIGNED_IN),
    *form("/reports/from/{asked}/", OPERATORS, OPERATORS, **REPORT, **WHEN),
    read("/reports/{report}/", READERS),
    *form("/reports/{report}/edit/", OWNER, OWNER, **REPORT, **WHEN),
    change("/reports/{report}/delete/", OPERATORS),
    *form(f"/sources/write/?{ADDRESSES}", OPERATORS, OPERATORS, **MAILING),
    ask(f"/sources/write/preview/?{ADDRESSES}", WORKERS, **MAILING),
    read("/sources/write/preview/{mailing}/", OWNER),
    # Ask
    *form("/ask/?by=sql", SIGNED_IN, WORKERS, sql="SELECT 1"),
    read("/ask/?by=builder", SIGNED_IN),
    read("/ask/{asked}/", READERS),
    change("/ask/sample/", WORKERS),
    # Sources
    *form("/sources/", SIGNED_IN, WORKERS, file=CSV),
    change("/sources/hosts/", ADMIN, hosts="localhost"),
    read("/sources/query/", SIGNED_IN),
    read("/sources/query/?sql=FROM+sales", READERS),
    read("/sources/search/?q=refunds", SIGNED_IN),
    read("/sources/{table}/", READERS),
    read("/sources/{document}/", READERS),
    read("/sources/{calendar}/", READERS),
    read("/sources/{document}/pages/1/", READERS),
    read("/sources/{document}/original/", READERS),
    read("/sources/{table}/progress/", READERS),
    change("/sources/{table}/replace/", OPERATORS, file=CSV),
    change("/sources/{table}/append/", OPERATORS, file=CSV, key="month"),
    change("/sources/{table}/correct/", OPERATORS, version=1, totals="keep"),
    change("/sources/{table}/settings/", OPERATORS, everyone="on"),
    change("/sources/{linked}/refresh/", OPERATORS),
    change("/sources/{table}/delete/", OPERATORS),
    read("/api/v1/docs", ANYONE),
]

API = [
    read("/api/v1/", NOBODY),
    read("/api/v1/openapi.json", ANYONE),
    read("/api/v1/workflows", SIGNED_IN),
    *form("/api/v1/runs", SIGNED_IN, WORKERS, workflow="daily_brief"),
    read("/api/v1/runs/{finished}", READERS),
    change("/api/v1/runs/{waiting}/cancel", OPERATORS),
    change("/api/v1/runs/{failed}/retry", OPERATORS),
    change("/api/v1/runs/{finished}/rerun", OPERATORS, step="write"),
    read("/api/v1/questions", SIGNED_IN),
    change("/api/v1/questions/{question}/answer", OWNER, answer="Yes"),
    *form("/api/v1/actions", SIGNED_IN, WORKERS, kind="email", payload=LETTER),
    read("/api/v1/actions/{pending}", INVOLVED),
    read("/api/v1/actions/{pending}/files/{digest}", INVOLVED),
    ask("/api/v1/actions/approve", SIGNED_IN, actions=[]),
    change("/api/v1/actions/{pending}/approve", JUDGES, **WHY),
    change("/api/v1/actions/{pending}/edit", JUDGES, **WHY, payload=LETTER),
    change("/api/v1/actions/{pending}/reject", JUDGES, **WHY),
    change("/api/v1/actions/{pending}/send-back", JUDGES, **WHY),
    change("/api/v1/actions/{pending}/withdraw", OPERATORS),
    change("/api/v1/actions/{permitted}/claim", OWNER),
    change("/api/v1/actions/{claimed}/report", OWNER, outcome="completed"),
    read("/metrics", OVERSEERS),
    ask("/mcp", SIGNED_IN, jsonrpc="2.0", id=1, method="tools/list"),
    change("/api/v1/actions/{refused}/retry", JUDGES, **WHY),
    change("/api/v1/actions/{unknown}/settle", JUDGES, version=2, outcome="completed", reason="It arrived."),
    *form("/api/v1/sources", SIGNED_IN, WORKERS, name="more", file=CSV),
    ask("/api/v1/sources/query", READERS, sql=QUERY["sql"]),
    ask("/api/v1/sources/search", READERS, text="refunds", sources=["handbook"]),
    read("/api/v1/sources/{table}", READERS),
    read("/api/v1/sources/{calendar}/events", READERS),
    change("/api/v1/sources/{table}/replace", OPERATORS, file=CSV),
    change("/api/v1/sources/{table}/append", OPERATORS, file=CSV, key="month"),
    change("/api/v1/sources/{table}/correct", OPERATORS, totals="keep"),
    change("/api/v1/sources/{table}/settings", OPERATORS, everyone=True),
    change("/api/v1/sources/{linked}/refresh", OPERATORS),
    Visit("DELETE", "/api/v1/sources/{table}", OPERATORS, changes=True),
]
