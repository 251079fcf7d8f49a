"""A signed-in browser tab, light enough that a hundred of them leave the processor to the server."""

from http.client import HTTPConnection

from benchmarks.installation import Stack

SIGN_IN = """
from django.contrib.auth import get_user_model
from django.test import Client
client = Client()
client.force_login(get_user_model().objects.get(username={who!r}))
print(client.cookies.output(attrs=[], header="", sep=";").strip())
"""


def cookie_for(stack: Stack, who: str) -> str:
    return str(stack.shell(SIGN_IN.format(who=who))).strip()


class Visitor:
    def __init__(self, stack: Stack, cookie: str) -> None:
        self._connection, self._cookie = HTTPConnection("127.0.0.1", stack.port), cookie

    def get(self, path: str, *, polling: bool = False) -> str:
        headers = {"Cookie": self._cookie} | ({"HX-Request": "true"} if polling else {})
        self._connection.request("GET", path, headers=headers)
        response = self._connection.getresponse()
        page = response.read().decode()
        if response.status >= 300:
            raise RuntimeError(f"{path} answered {response.status}.")
        return page
