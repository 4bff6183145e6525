"""Give each element of a message its look, working out each distinct case once."""

import re
from collections.abc import Iterator
from itertools import islice

from genremilter.message import css, limits
from genremilter.message.look import Look, attribute_declarations, child_look
from genremilter.message.patterns import lazy
from genremilter.message.tags import Tag

NOT_TEXT = "not-text"

_NEVER_DRAWN = frozenset({"style", "script", "title", "template", "noframes", "noembed", "iframe"})
_STYLED_BY_DEFAULT = _NEVER_DRAWN | {"a"}
_STYLE_START = re.compile(r"<[sS][tT][yY]")
_COMMENT_OR_STYLE = lazy(r"<(?:(!--)|style\b[^>]*>?)", re.I)
_STYLE_END = lazy(r"</style", re.I)
_MOST_CLASSES = 20


class Context:
    """What an element passes on to its children. Contexts are told apart by identity."""

    __slots__ = ("ancestor_keys", "look", "trick")

    def __init__(self, trick: str, look: Look, ancestor_keys: frozenset[str]) -> None:
        self.trick, self.look, self.ancestor_keys = trick, look, ancestor_keys


ROOT = Context("", Look(), frozenset())
_UNDRAWN = Context(NOT_TEXT, Look(), frozenset())


def _keys(tag: Tag) -> set[str]:
    """Those by which a rule may select it."""
    keys = {tag.name, "*"}
    if "id" in tag.attributes:
        keys.add("#" + tag.attributes["id"].lower())
    for name in tag.attributes.get("class", "").lower().split()[:_MOST_CLASSES]:
        keys.add("." + name)
    return keys


def _sheets(html: str) -> Iterator[str]:
    """The contents of the style elements that are not inside comments."""
    at = 0
    while opening := _COMMENT_OR_STYLE().search(html, at):
        start = opening.end()
        if opening[1]:
            at = html.find("-->", start)
            if at < 0:
                return
        else:
            closing = _STYLE_END().search(html, start)
            at = closing.start() if closing else len(html)
            if at > start:
                yield html[start:at]


class Styler:
    """One for all the HTML parts of a message, which clients draw as one page."""

    def __init__(self, passed: set[str]) -> None:
        self._passed = passed
        self._sheet = css.Sheet(passed)
        self._known: dict[tuple[Context, str, str], Context] = {}
        self._styles_left = limits.STYLES
        self._styled_tags, self._all_styled = _STYLED_BY_DEFAULT, False

    def read_sheets(self, html: str) -> None:
        """Rules also reach the markup in front of them, so this comes first."""
        if _STYLE_START.search(html):
            self._sheet.add("\n".join(islice(_sheets(html), limits.STYLE_SHEETS)))
            self._known.clear()
            self._styled_tags = _STYLED_BY_DEFAULT | self._sheet.keys
            self._all_styled = "*" in self._sheet.keys

    def derive(self, parent: Context, tag: Tag) -> Context:
        if not (tag.styling or tag.name in self._styled_tags or self._all_styled):
            return parent
        case = (parent, tag.name, tag.styling)
        context = self._known.get(case)
        if context is None:
            context = self._known[case] = self._work_out(parent, tag)
        return context

    def _work_out(self, parent: Context, tag: Tag) -> Context:
        if tag.name in _NEVER_DRAWN or parent is _UNDRAWN:
            return _UNDRAWN
        if self._styles_left <= 0:
            self._passed.add("styles")
            return parent
        declarations = attribute_declarations(tag.name, tag.attributes)
        look, ancestor_keys, sheet = parent.look, parent.ancestor_keys, self._sheet
        if sheet.keys and (keys := _keys(tag) & sheet.keys):
            self._styles_left -= 1
            declarations += sheet.matching(keys, ancestor_keys)
            if not sheet.ancestor_keys.isdisjoint(keys):
                ancestor_keys |= keys & sheet.ancestor_keys
        if "style" in tag.attributes:
            declarations += css.inline_declarations(tag.attributes["style"])
        if declarations:
            self._styles_left -= 1
            look = child_look(look, declarations)
        if look == parent.look and ancestor_keys == parent.ancestor_keys:
            return parent
        return Context(look.trick, look, ancestor_keys)
