"""Written answers as HTML."""

from functools import cache
from typing import TYPE_CHECKING

from ..reports.markup import Markup, tag
from ..terminal import printable

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


@cache
def _renderer() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # late, so that its absence gets a clear message first

    renderer = MarkdownIt("commonmark", {"html": False}).enable("table")
    return renderer.disable(["image", "link", "autolink", "reference"])


def markdown(text: str) -> Markup:
    """HTML, links and images stay as they were typed."""
    return tag("div.markdown", Markup(_renderer().render(printable(text))))
