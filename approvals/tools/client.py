"""Talking to one MCP server. Each use has a connection of its own, and nothing that comes back holds a credential."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from itertools import pairwise
from tempfile import TemporaryFile
from typing import IO, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from django.utils.translation import gettext as _

from workflows.support import vault
from workflows.support.errors import TemporaryError
from workflows.support.redaction import SHORTEST, for_database, hide, throughout

CONNECT_SECONDS = 20
MOST_TOOLS, LONGEST_NAME, LONGEST_ANSWER = 1000, 200, 1_000_000
# All of a tool's entry that could change what a call means.
DEFINING = ("name", "title", "description", "inputSchema", "outputSchema", "annotations")
# "Invalid params" and "method not found": the only errors which say that the tool was not run.
NOT_RUN = (-32602, -32601)
# An address and a command hold plain settings too, such as ?tools=issues, which are words in any answer.
NAMES_A_SECRET = re.compile("key|token|secret|pass|auth|sig|cred", re.IGNORECASE)
LOOKS_RANDOM = re.compile(r"(?=.*[0-9A-Z])\S{16,}")
PASSWORD_IN_A_URL = re.compile(r"://[^/:@\s]*:([^/\s]+)@")


class NoAnswer(Exception):
    """The call may have reached the tool."""


@dataclass(frozen=True)
class Reach:
    """How to get to a server: a URL with a bearer token, or a command with secrets for its environment."""

    url: str = ""
    token: str = ""
    command: list[str] = field(default_factory=list)
    folder: str = ""
    secrets: dict[str, str] = field(default_factory=dict)

    @classmethod
    def stored_as(cls, text: str) -> "Reach":
        return cls(**json.loads(vault.decrypt(text)))

    def to_stored(self) -> str:
        return vault.encrypt(json.dumps(asdict(self)))

    def mask(self, text: str, shortest: int = 0) -> str:
        return for_database(hide(text, [each for each in self._credentials if len(each) >= shortest]))

    @cached_property
    def _credentials(self) -> list[str]:
        url = urlsplit(self.url)
        query = parse_qsl(url.query)
        options = [
            each.partition("=")[::2] if "=" in each else (each, then) for each, then in pairwise([*self.command, ""])
        ]
        named = [*query, *(pair for pair in options if pair[0].startswith("-"))]
        passwords = PASSWORD_IN_A_URL.findall(" ".join([self.url, *self.command, *self.secrets.values()]))
        return [
            *(self.url, self.token, *self.secrets.values(), *passwords, *map(unquote, passwords)),
            *(value for name, value in named if NAMES_A_SECRET.search(name) and not value.startswith("-")),
            *filter(LOOKS_RANDOM.fullmatch, [*url.path.split("/"), *(value for _name, value in query)]),
        ]


@dataclass(frozen=True)
class Answer:
    # `content` and perhaps `structuredContent`, as MCP has them.
    result: dict[str, Any]
    is_error: bool = False

    @classmethod
    def saying(cls, text: str, is_error: bool) -> "Answer":
        return cls({"content": [{"type": "text", "text": text}]}, is_error)

    @property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.result["content"] if block["type"] == "text")

    @property
    def value(self) -> Any:
        return self.result.get("structuredContent", self.text)


class Session:
    def __init__(self, reach: Reach, portal: Any, client: Any) -> None:
        self._reach, self._portal, self._client = reach, portal, client
        self.definitions = self._list()

    def call(self, name: str, arguments: dict[str, Any], seconds: float) -> Answer:
        """Raises `TemporaryError` only if the call never left."""
        import httpx2
        import mcp

        try:
            reply = self._portal.call(partial(self._client.call_tool, name, arguments, seconds))
        except Exception as error:
            why = self._reach.mask(_cause(error))
            if isinstance(error, mcp.ConnectionClosedError) and isinstance(error.__cause__, httpx2.ConnectError):
                raise TemporaryError(why) from None
            if isinstance(error, mcp.MCPError) and error.code in NOT_RUN:
                return Answer.saying(why, is_error=True)
            raise NoAnswer(_("The server gave no clear answer: %(why)s") % {"why": why}) from None
        answer = Answer(_plain(reply, ("content", "structuredContent"), self._reach.mask), bool(reply.is_error))
        if len(json.dumps(answer.result, ensure_ascii=False)) <= LONGEST_ANSWER:
            return answer
        return Answer.saying(f"{answer.text[: LONGEST_ANSWER // 10]}\n[Cut here: it is over 1 MB.]", answer.is_error)

    def _list(self) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        cursor = None
        for _page in range(MOST_TOOLS):
            page = self._portal.call(partial(self._client.list_tools, cursor=cursor))
            listed = [self._defined(tool) for tool in page.tools if len(tool.name) <= LONGEST_NAME]
            found |= {definition["name"]: definition for definition in listed}
            if len(found) > MOST_TOOLS:
                break
            if (cursor := page.next_cursor) is None:
                return found
        raise ValueError(_("It lists more than %(n)d tools.") % {"n": MOST_TOOLS})

    def _defined(self, tool: Any) -> dict[str, Any]:
        """A short secret may also be a word in the name of a tool or an argument, which a call must give exactly."""
        return _plain(tool, DEFINING, partial(self._reach.mask, shortest=SHORTEST))


def _plain(model: Any, names: tuple[str, ...], mask: Callable[[str], str]) -> dict[str, Any]:
    whole = model.model_dump(mode="json", by_alias=True, exclude_none=True)
    return dict(throughout({name: whole[name] for name in names if name in whole}, mask))


@contextmanager
def connected(reach: Reach) -> Iterator[Session]:
    """Raises `TemporaryError` if the server can't be reached, or won't list its tools."""
    from anyio.from_thread import start_blocking_portal

    with TemporaryFile("w+", errors="replace") as complaints:
        opened = ExitStack()
        try:
            try:
                portal = opened.enter_context(start_blocking_portal())
                client = opened.enter_context(portal.wrap_async_context_manager(_client(reach, complaints)))
                session = Session(reach, portal, client)
            except Exception as error:
                complaints.seek(0)
                why = reach.mask(" ".join([_cause(error), *complaints.read(100_000).strip().splitlines()[-1:]]))
                raise TemporaryError(_("The server could not be reached: %(why)s") % {"why": why[:500]}) from None
            yield session
        finally:
            with suppress(Exception):  # A bad goodbye must not hide the answer.
                opened.close()


def _client(reach: Reach, complaints: IO[str]) -> Any:
    import mcp
    from mcp.client.oauth import BearerAuth

    # A result that breaks the tool's own schema still shows that it ran.
    options: dict[str, Any] = {"read_timeout_seconds": CONNECT_SECONDS, "validate_tool_results": False, "cache": None}
    if reach.url:
        auth = BearerAuth(reach.token) if reach.token else None
        return mcp.Client(reach.url, auth=auth, keep_open_on_network_error=True, **options)
    program, *arguments = reach.command
    command = mcp.StdioServerParameters(command=program, args=arguments, env=reach.secrets, cwd=reach.folder)
    return mcp.Client(mcp.stdio_client(command, errlog=complaints), **options)  # type: ignore[arg-type]


def _cause(error: BaseException) -> str:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else str(error) or type(error).__name__
