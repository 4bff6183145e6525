"""Give each element of a message its look, working out each distinct case once."""

import re
from itertools import islice
from typing import NamedTuple

from genremilter.message import css, limits
from genremilter.message.elements import Attributes
from genremilter.message.look import Look, attribute_declarations, child_look

NOT_TEXT = "not-text"

_NEVER_DRAWN = frozenset({"style", "script", "title", "template", "noframes", "noembed", "iframe"})
_STYLED_BY_DEFAULT = _NEVER_DRAWN | {"a"}
_STYLE_START = re.compile(r"<[sS][tT][yY]")
_COMMENT_OR_STYLE = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|style\b[^>]*>?(.*?)(?:</style|\Z))", re.I | re.S
)
_MOST_CLASSES = 20


class Context(NamedTuple):
    trick: str
    look: Look
    ancestor_keys: frozenset[str]


ROOT = Context("", Look(), frozenset())
_UNDRAWN = Context(NOT_TEXT, Look(), frozenset())


class Styler:
    """One for all the HTML parts of a message, which clients draw as one page."""

    def __init__(self, passed: set[str]) -> None:
        self._passed = passed
        self._sheet = css.Sheet(passed)
        self._known: dict[tuple[int, str, Attributes], Context] = {}
        self._contexts: list[Context] = []  # Kept alive, so that their ids stay unique.
        self._styles_left = limits.STYLES
        self._styled_tags, self._all_styled = _STYLED_BY_DEFAULT, False

    def read_sheets(self, html: str) -> None:
        """Rules also reach the markup in front of them, so this comes first."""
        if _STYLE_START.search(html):
            sheets = (found[1] for found in _COMMENT_OR_STYLE.finditer(html) if found[1])
            self._sheet.add("\n".join(islice(sheets, limits.STYLE_SHEETS)))
            self._known.clear()
            self._styled_tags = _STYLED_BY_DEFAULT | self._sheet.keys
            self._all_styled = "*" in self._sheet.keys

    def derive(self, parent: Context, tag: str, attributes: Attributes) -> Context:
        if not (attributes or tag in self._styled_tags or self._all_styled):
            return parent
        case = (id(parent), tag, attributes)
        context = self._known.get(case)
        if context is None:
            context = self._known[case] = self._work_out(parent, tag, dict(attributes))
        return context

    def _work_out(self, parent: Context, tag: str, attributes: dict[str, str]) -> Context:
        if tag in _NEVER_DRAWN or parent is _UNDRAWN:
            return _UNDRAWN
        if self._styles_left <= 0:
            self._passed.add("styles")
            return parent
        declarations = attribute_declarations(tag, attributes)
        ancestor_keys = parent.ancestor_keys
        if self._sheet.keys:
            classes = attributes.get("class", "").lower().split()[:_MOST_CLASSES]
            keys = {
                tag,
                "*",
                "#" + attributes.get("id", "").lower(),
                *[f".{name}" for name in classes],
            }
            if keys := keys & self._sheet.keys:
                self._styles_left -= 1
                declarations += self._sheet.matching(keys, ancestor_keys)
                ancestor_keys |= keys & self._sheet.ancestor_keys
        if "style" in attributes:
            declarations += css.inline_declarations(attributes["style"])
        look = parent.look
        if declarations:
            self._styles_left -= 1
            look = child_look(look, declarations)
        if look == parent.look and ancestor_keys == parent.ancestor_keys:
            return parent
        self._contexts.append(Context(look.trick, look, ancestor_keys))
        return self._contexts[-1]
