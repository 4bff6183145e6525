"""The stack of open HTML elements, with the recovery rules that decide which styles reach text.

A full HTML tree builder re-opens unclosed formatting elements in every later block, which lets
500 KB of markup grow to millions of nodes. Each step here takes constant time instead.
The rules are those of the HTML standard, 13.2.6.4.7, less what moves text but cannot hide it.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Generic, TypeVar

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
_MOST_REOPENED = 4
_REOPENINGS = 10_000


class OpenElements(Generic[Context]):
    """`context` is what `derive(parent's context, tag, attributes)` gave the innermost element."""

    def __init__(self, root: Context, derive: Callable[[Context, str, Attributes], Context]):
        self.context = root
        self._derive = derive
        # Tag, attributes, context, and the depths of the nearest block and scope.
        self._stack: list[tuple[str, Attributes, Context, int, int]] = [("", (), root, 0, 0)]
        self._depths: defaultdict[str, list[int]] = defaultdict(lambda: [0])
        self._reopenings_left = _REOPENINGS

    def start(self, tag: str, attributes: Attributes) -> None:
        depths = self._depths
        if tag in _CLOSED_BY_START:
            for closed in _CLOSED_BY_START[tag]:
                depth = depths[closed][-1]
                if depth and (closed != "li" or depth > max(depths["ul"][-1], depths["ol"][-1])):
                    self.end(closed)
        if tag not in VOID and (tag not in _TABLE_PARTS or depths["table"][-1]):
            self._push(tag, attributes)

    def end(self, tag: str) -> None:
        depth, stack = self._depths[tag][-1], self._stack
        if not depth or tag in ("body", "html"):  # Text after them is still the body's.
            return
        if depth == len(stack) - 1:
            stack.pop()
            self._depths[tag].pop()
            self.context = stack[-1][2]
            return
        if tag == "table" or tag in _TABLE_PARTS:
            if depth >= self._depths["table"][-1]:
                self._close(depth, frozenset())
        elif depth >= stack[-1][4]:
            if tag in FORMATTING:
                self._close(depth, FORMATTING | BLOCKS)
            elif tag in BLOCKS or depth > stack[-1][3]:
                self._close(depth, FORMATTING)

    def _push(self, tag: str, attributes: Attributes) -> None:
        stack = self._stack
        depth, parent = len(stack), stack[-1]
        self.context = self._derive(parent[2], tag, attributes)
        block = depth if tag in BLOCKS else parent[3]
        stack.append((tag, attributes, self.context, block, depth if tag in _SCOPES else parent[4]))
        self._depths[tag].append(depth)

    def _close(self, depth: int, surviving: frozenset[str]) -> None:
        """Close the element at `depth`. Those inside it whose tags survive are opened again."""
        closed = self._stack[depth:]
        del self._stack[depth:]
        for element in closed:
            self._depths[element[0]].pop()
        self.context = self._stack[-1][2]
        if self._reopenings_left > 0:
            survivors = [element for element in closed[1:] if element[0] in surviving]
            for tag, attributes, *_ in survivors[-_MOST_REOPENED:]:
                self._reopenings_left -= 1
                self._push(tag, attributes)
