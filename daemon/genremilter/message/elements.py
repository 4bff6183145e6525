"""The stack of open HTML elements, with the recovery rules that decide which styles reach text.

A full HTML tree builder re-opens unclosed formatting elements in every later block, which lets
500 KB of markup grow to millions of nodes. Each step here takes constant time instead.
The rules are those of the HTML standard, 13.2.6.4.7, less what moves text but cannot hide it.
"""

from collections import defaultdict
from typing import Any

from genremilter.message import limits
from genremilter.message.styling import ROOT, Context, Styler
from genremilter.message.tags import BLOCKS, FORMATTING, TABLE_PARTS, Tag

_Element = tuple[int, int, Context, int, int, Tag, Any]
"""Its depth, that of the nearest element with the same name, its context, the depths of the nearest
block and scope, its tag, and its parent. A plain tuple is the quickest to make and to read."""

_OUTLIVES_FORMATTING = FORMATTING | BLOCKS
_NEVER_CLOSED = frozenset({"body", "html"})  # Text after their end tags is still the body's.
_MOST_REOPENED = 4
_REOPENINGS = 5000
_ROOT_TAG = Tag("", [], is_end=False)


class OpenElements:
    def __init__(self, styler: Styler) -> None:
        self._styler = styler
        self._top: _Element = (0, 0, ROOT, 0, 0, _ROOT_TAG, None)
        self._depths: defaultdict[str, int] = defaultdict(int)  # Of each name's innermost element.
        self._reopenings_left = _REOPENINGS

    def start(self, tag: Tag) -> Context:
        """Returns the context of what follows the tag, as `end` does."""
        depths, kind = self._depths, tag.kind
        for closed in kind.closes:
            if depths[closed] and (
                closed != "li" or depths["li"] > max(depths["ul"], depths["ol"])
            ):
                self.end(closed)
        depth, _, parent, block, scope, _, _ = top = self._top
        if kind.void or (kind.table_part and not depths["table"]):
            return parent
        context = self._styler.derive(parent, tag)
        if context is parent and depth >= limits.ELEMENT_DEPTH:
            return parent
        depth += 1
        if kind.block:
            block = depth
        if kind.scope:
            scope = depth
        self._top = (depth, depths[tag.name], context, block, scope, tag, top)
        depths[tag.name] = depth
        return context

    def end(self, name: str) -> Context:
        depth, top = self._depths[name], self._top
        if not depth or name in _NEVER_CLOSED:
            return top[2]
        if depth == top[0]:
            self._depths[name] = top[1]
            self._top = top[6]
        elif name == "table" or name in TABLE_PARTS:
            if depth >= self._depths["table"]:
                self._close(depth, frozenset())
        elif depth >= top[4]:
            if name in FORMATTING:
                self._close(depth, _OUTLIVES_FORMATTING)
            elif name in BLOCKS or depth > top[3]:
                self._close(depth, FORMATTING)
        return self._top[2]

    def _close(self, depth: int, surviving: frozenset[str]) -> None:
        """Close the element at `depth`. Those inside it whose names survive are opened again."""
        survivors = []
        while self._top[0] >= depth:
            own_depth, namesake, _, _, _, tag, self._top = self._top
            self._depths[tag.name] = namesake
            if own_depth > depth and tag.name in surviving:
                survivors.append(tag)
        for tag in reversed(survivors[:_MOST_REOPENED]):
            if self._reopenings_left > 0:
                self._reopenings_left -= 1
                self.start(tag)
