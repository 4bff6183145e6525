"""The stack of open HTML elements, with the recovery rules that decide which styles reach text.

A full HTML tree builder re-opens unclosed formatting elements in every later block, which lets
500 KB of markup grow to millions of nodes. Each step here takes constant time instead.
The rules are those of the HTML standard, 13.2.6.4.7, less what moves text but cannot hide it.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Generic, TypeVar

from genremilter.message import limits

Context = TypeVar("Context")
Attributes = tuple[tuple[str, str], ...]

VOID = frozenset({
    "area", "base", "basefont", "br", "col", "embed", "frame", "hr", "img", "input", "link", "meta",
    "param", "source", "track", "wbr",
})  # fmt: skip
_CLOSES_PARAGRAPH = frozenset({
    "address", "article", "aside", "blockquote", "center", "dd", "details", "dir", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6",
    "header", "hr", "li", "main", "menu", "nav", "ol", "p", "pre", "section", "summary", "table",
    "ul",
})  # fmt: skip
_CELLS = frozenset({"td", "th", "caption"})
_TABLE_PARTS = _CELLS | {"tr", "tbody", "thead", "tfoot"}
_SCOPES = _CELLS | {"table", "marquee", "object", "template"}
BLOCKS = _CLOSES_PARAGRAPH | _TABLE_PARTS | {"body", "option", "select", "marquee", "button"}
FORMATTING = frozenset({
    "a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u",
})  # fmt: skip
_CLOSED_BY_START = {
    **dict.fromkeys(_CLOSES_PARAGRAPH, ("p",)),
    **dict.fromkeys(("td", "th"), ("td", "th")),
    **dict.fromkeys(("dd", "dt"), ("p", "dd", "dt")),
    **dict.fromkeys(("tbody", "thead", "tfoot"), ("tr", "tbody", "thead", "tfoot")),
    "tr": ("td", "th", "tr"),
    "li": ("p", "li"),
    "a": ("a",),
    "option": ("option",),
}
_OUTLIVES_FORMATTING = FORMATTING | BLOCKS
_MOST_REOPENED = 4
_REOPENINGS = 5000


class OpenElements(Generic[Context]):
    """`context` is what `derive(parent's context, tag, attributes)` gave the innermost element."""

    def __init__(self, root: Context, derive: Callable[[Context, str, Attributes], Context]):
        self.context = root
        self._derive = derive
        # Tag, attributes, context, the depths of the nearest block and scope, and the depth of
        # the nearest element with the same tag.
        self._stack: list[tuple[str, Attributes, Context, int, int, int]] = [
            ("", (), root, 0, 0, 0)
        ]
        self._depths: defaultdict[str, int] = defaultdict(int)  # Of each tag's innermost element.
        self._reopenings_left = _REOPENINGS

    def start(self, tag: str, attributes: Attributes) -> None:
        depths, stack = self._depths, self._stack
        for closed in _CLOSED_BY_START.get(tag, ()):
            if depths[closed] and (
                closed != "li" or depths["li"] > max(depths["ul"], depths["ol"])
            ):
                self.end(closed)
        if tag in VOID or (tag in _TABLE_PARTS and not depths["table"]):
            return
        _, _, parent, block, scope, _ = stack[-1]
        self.context = context = self._derive(parent, tag, attributes)
        depth = len(stack)
        if depth > limits.ELEMENT_DEPTH and context is parent:
            return
        if tag in BLOCKS:
            block = depth
        if tag in _SCOPES:
            scope = depth
        stack.append((tag, attributes, context, block, scope, depths[tag]))
        depths[tag] = depth

    def end(self, tag: str) -> None:
        depth, stack = self._depths[tag], self._stack
        if not depth or tag in ("body", "html"):  # Text after them is still the body's.
            return
        if depth == len(stack) - 1:
            self._depths[tag] = stack.pop()[5]
            self.context = stack[-1][2]
        elif tag == "table" or tag in _TABLE_PARTS:
            if depth >= self._depths["table"]:
                self._close(depth, frozenset())
        elif depth >= stack[-1][4]:
            if tag in FORMATTING:
                self._close(depth, _OUTLIVES_FORMATTING)
            elif tag in BLOCKS or depth > stack[-1][3]:
                self._close(depth, FORMATTING)

    def _close(self, depth: int, surviving: frozenset[str]) -> None:
        """Close the element at `depth`. Those inside it whose tags survive are opened again."""
        closed = self._stack[depth:]
        del self._stack[depth:]
        for element in reversed(closed):
            self._depths[element[0]] = element[5]
        self.context = self._stack[-1][2]
        survivors = [element for element in closed[1:] if element[0] in surviving]
        for element in survivors[-_MOST_REOPENED:]:
            if self._reopenings_left > 0:
                self._reopenings_left -= 1
                self.start(element[0], element[1])
