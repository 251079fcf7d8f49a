"""A Markdown result as the plain text of an email or a task, so that the reviewer sees exactly what is sent."""

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_parser = MarkdownIt("js-default")
BETWEEN = {"root": "\n\n", "blockquote": "\n\n", "tr": " | "} | dict.fromkeys(
    ["bullet_list", "ordered_list", "list_item", "table", "tbody"], "\n"
)


def plain_text(markdown: str) -> str:
    return _text(SyntaxTreeNode(_parser.parse(markdown))).strip()


def _text(node: SyntaxTreeNode) -> str:
    if node.type in ("softbreak", "hardbreak"):
        return "\n"
    if not node.children and not node.is_root:
        return node.content.rstrip("\n")
    inside = BETWEEN.get(node.type, "").join(_text(child) for child in node.children if child.type != "hr")
    if node.type == "link" and node.attrs["href"] != inside:
        return f"{inside} <{node.attrs['href']}>"
    if node.type == "list_item":
        return (f"{node.info}. " if node.info else "- ") + inside.replace("\n", "\n  ")
    return inside
