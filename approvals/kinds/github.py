"""GitHub issues. Creating one takes no idempotency key, so each carries a marker by which it is found again."""

import time
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.utils.translation import gettext as _

from approvals.kinds import http
from workflows.support import retry_after
from workflows.support.errors import TemporaryError

if TYPE_CHECKING:
    from httpx2 import Response

PAGE, MOST_PAGES = 100, 10
# A repository that was renamed or transferred answers with one of these, having done nothing.
MOVED = (301, 307, 308)


def create(repository: str, key: str, title: str, body: str, assignee: str) -> dict[str, Any]:
    issue = {"title": title, "body": f"{body}\n\n{_marker(key)}".lstrip(), "assignees": [assignee] if assignee else []}
    return _result(_call("POST", f"{repository}/issues", json=issue))


def find(repository: str, key: str) -> dict[str, Any] | None:
    for page in range(1, MOST_PAGES + 1):
        query = {"state": "all", "sort": "created", "direction": "desc", "per_page": PAGE, "page": page}
        issues = _call("GET", f"{repository}/issues", params=query)
        for issue in issues:
            if "pull_request" not in issue and _marker(key) in (issue.get("body") or ""):
                return _result(issue)
        if len(issues) < PAGE:
            break
    return None


def withdraw(repository: str, number: int) -> None:
    _call("PATCH", f"{repository}/issues/{number}", json={"state": "closed", "state_reason": "not_planned"})


def _marker(key: str) -> str:
    return f"<!-- countersign:{key} -->"


def _result(issue: dict[str, Any]) -> dict[str, Any]:
    return {"number": issue["number"], "url": issue["html_url"]}


def _call(method: str, path: str, **options: Any) -> Any:
    headers = {
        "Authorization": f"Bearer {settings.GITHUB_TOKEN}",
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    api = settings.GITHUB_API_URL.rstrip("/")
    response = http.request(method, f"{api}/repos/{path}", headers=headers, **options)
    # The token goes to no other address than GitHub's own.
    if response.status_code in MOVED and (moved := _location(response)).startswith(f"{api}/"):
        response = http.request(method, moved, headers=headers, **options)
    if (wait := _throttled_for(response)) is not None:
        raise TemporaryError(_("GitHub asked us to slow down."), retry_after=wait)
    http.expect_success(response, response.text[:300])
    return response.json()


def _location(response: "Response") -> str:
    return str(response.url.join(response.headers.get("location", "/")))


def _throttled_for(response: "Response") -> float | None:
    """GitHub throttles with 403 as well as 429, and a 403 may also be a plain refusal."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if "retry-after" in headers:
        return retry_after.in_headers(headers) or 60
    if headers.get("x-ratelimit-remaining") == "0":
        return max((retry_after.seconds(headers.get("x-ratelimit-reset")) or 0) - time.time(), 1)
    return 60 if response.status_code == 429 or "rate limit" in response.text.lower() else None
