"""The stack of open HTML elements, with the recovery rules that decide which styles reach text.

A full HTML tree builder re-opens unclosed formatting elements in every later block, which lets
500 KB of markup grow to millions of nodes. Each step here takes constant time instead.
The rules are those of the HTML standard, 13.2.6.4.7, less what moves text but cannot hide it.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Generic, TypeVar

from genremilter.message import limits
from genremilter.message.tags import BLOCKS, FORMATTING, TABLE_PARTS, Tag

Context = TypeVar("Context")

_OUTLIVES_FORMATTING = FORMATTING | BLOCKS
_NEVER_CLOSED = frozenset({"body", "html"})  # Text after their end tags is still the body's.
_MOST_REOPENED = 4
_REOPENINGS = 5000
_ROOT = Tag("", [], is_end=False)


class OpenElements(Generic[Context]):
    """`context` is what `derive(parent's context, tag)` gave the innermost element."""

    def __init__(self, root: Context, derive: Callable[[Context, Tag], Context]):
        self.context = root
        self._derive = derive
        # Tag, context, the depths of the nearest block and scope, and the depth of the nearest
        # element with the same name.
        self._stack: list[tuple[Tag, Context, int, int, int]] = [(_ROOT, root, 0, 0, 0)]
        self._depths: defaultdict[str, int] = defaultdict(int)  # Of each name's innermost element.
        self._reopenings_left = _REOPENINGS

    def start(self, tag: Tag) -> None:
        depths, stack, kind = self._depths, self._stack, tag.kind
        for closed in kind.closes:
            if depths[closed] and (
                closed != "li" or depths["li"] > max(depths["ul"], depths["ol"])
            ):
                self.end(closed)
        if kind.void or (kind.table_part and not depths["table"]):
            return
        _, parent, block, scope, _ = stack[-1]
        self.context = context = self._derive(parent, tag)
        depth = len(stack)
        if context is parent and depth > limits.ELEMENT_DEPTH:
            return
        if kind.block:
            block = depth
        if kind.scope:
            scope = depth
        stack.append((tag, context, block, scope, depths[tag.name]))
        depths[tag.name] = depth

    def end(self, name: str) -> None:
        depth, stack = self._depths[name], self._stack
        if not depth or name in _NEVER_CLOSED:
            return
        if depth == len(stack) - 1:
            self._depths[name] = stack.pop()[4]
            self.context = stack[-1][1]
        elif name == "table" or name in TABLE_PARTS:
            if depth >= self._depths["table"]:
                self._close(depth, frozenset())
        elif depth >= stack[-1][3]:
            if name in FORMATTING:
                self._close(depth, _OUTLIVES_FORMATTING)
            elif name in BLOCKS or depth > stack[-1][2]:
                self._close(depth, FORMATTING)

    def _close(self, depth: int, surviving: frozenset[str]) -> None:
        """Close the element at `depth`. Those inside it whose names survive are opened again."""
        stack, survivors = self._stack, []
        while len(stack) > depth:
            tag, _, _, _, outer = stack.pop()
            self._depths[tag.name] = outer
            if tag.name in surviving and len(stack) > depth:
                survivors.append(tag)
        self.context = stack[-1][1]
        for tag in reversed(survivors[:_MOST_REOPENED]):
            if self._reopenings_left > 0:
                self._reopenings_left -= 1
                self.start(tag)
