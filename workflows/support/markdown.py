"""Markdown from users, documents and Claude, as HTML that runs nothing and loads nothing."""

import nh3
from markdown_it import MarkdownIt

# A remote image would let model output send data to a stranger as soon as the page opened.
_parser = MarkdownIt("js-default", {"breaks": True}).disable("image")
_TAGS = nh3.ALLOWED_TAGS - {"img", "area", "map"}


def to_html(text: str) -> str:
    return nh3.clean(_parser.render(text), tags=_TAGS, url_schemes={"http", "https", "mailto"})
