"""Read HTML as it is drawn: the text that shows, the text that does not, tags and links."""

import re
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from turbohtml import TokenType, tokenize

from genremilter.message import css, limits
from genremilter.message.elements import BLOCKS, FORMATTING, VOID, Attributes, OpenElements
from genremilter.message.look import STYLING_ATTRIBUTES, Look, attribute_declarations, child_look

_NEVER_DRAWN = frozenset({"style", "script", "title", "template", "noframes", "noembed", "iframe"})
_SEPARATING = BLOCKS | {"br"}
_KNOWN_INLINE = FORMATTING | VOID | {"span", "sub", "sup", "abbr", "mark", "ins", "del", "o:p"}
_STYLE_START = re.compile(r"<style", re.I)
_LONGEST_LINK_TEXT = 200
_MOST_KEYS = 20


@dataclass(slots=True)
class Link:
    url: str
    text: str = ""


@dataclass(slots=True)
class Page:
    """What the shown parts of one message add up to."""

    passed: set[str]
    seen: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    links: dict[str, Link] = field(default_factory=dict)
    images: list[str] = field(default_factory=list)
    tricks: set[str] = field(default_factory=set)
    tokens_left: int = limits.MARKUP_TOKENS
    styles_left: int = limits.STYLES

    def add_link(self, url: str) -> Link | None:
        if len(self.links) < limits.LINK_WINDOW:
            return self.links.setdefault(url, Link(url))
        return None


class _Context(NamedTuple):
    look: Look
    trick: str
    ancestor_keys: frozenset[str]


_ROOT = _Context(Look(), "", frozenset())
_NOT_TEXT = _Context(Look(removed="not-text"), "not-text", frozenset())


class _Styler:
    """Works out each element's context from its parent's, once for each distinct case."""

    def __init__(self, page: Page, sheet: css.Sheet) -> None:
        self._page = page
        self._sheet = sheet
        self._known: dict[tuple[int, str, Attributes], _Context] = {}

    def derive(self, parent: _Context, tag: str, attributes: Attributes) -> _Context:
        case = (id(parent), tag, attributes)  # The table keeps every context, so ids stay unique.
        context = self._known.get(case)
        if context is None:
            context = self._known[case] = self._work_out(parent, tag, dict(attributes))
        return context

    def _work_out(self, parent: _Context, tag: str, attributes: dict[str, str]) -> _Context:
        if tag in _NEVER_DRAWN or parent is _NOT_TEXT:
            return _NOT_TEXT
        if not (attributes or self._sheet.rules or tag == "a"):
            return parent
        self._page.styles_left -= 1
        if self._page.styles_left < 0:
            self._page.passed.add("styles")
            return parent
        declarations = attribute_declarations(tag, attributes)
        ancestor_keys = parent.ancestor_keys
        if self._sheet.rules:
            classes = attributes.get("class", "").lower().split()[:_MOST_KEYS]
            keys = {tag, "#" + attributes.get("id", "").lower(), *(f".{name}" for name in classes)}
            declarations += self._sheet.matching(keys, ancestor_keys)
            ancestor_keys |= keys & self._sheet.ancestor_keys
        if "style" in attributes:
            declarations += css.inline_declarations(attributes["style"])
        look = child_look(parent.look, tuple(declarations)) if declarations else parent.look
        if look == parent.look and ancestor_keys == parent.ancestor_keys:
            return parent
        return _Context(look, look.trick(), ancestor_keys)


def _style_source(html: str) -> str:
    """The text of every style element. Rules also reach the markup in front of them."""
    if not _STYLE_START.search(html):
        return ""
    last_end = html.find("</", html.lower().rfind("<style"))
    tokens = tokenize(html[:last_end] if last_end > 0 else html, capture_attributes=False)
    sources = []
    for token in islice(tokens, limits.MARKUP_TOKENS):
        if token.tag == "style" and token.type is TokenType.START_TAG:
            content = next(tokens, None)
            sources.append(content.data or "" if content else "")
    return "\n".join(sources)


def read_markup(html: str, page: Page) -> None:
    """Add an HTML part to the page."""
    sheet = css.Sheet(_style_source(html), page.passed)
    elements = OpenElements(_ROOT, _Styler(page, sheet).derive)
    seen, tags = page.seen, page.tags
    tag_room = limits.MARKUP_WINDOW - sum(map(len, tags))
    link: Link | None = None
    wedge = ""  # What stands between the last text that shows and the next.
    count = 0
    tokens = tokenize(html)
    for count, token in enumerate(islice(tokens, page.tokens_left), 1):  # noqa: B007
        kind = token.type
        if kind is TokenType.TEXT:
            text, trick = token.data or "", elements.context.trick
            if not trick:
                if wedge and seen and seen[-1][-1].isalpha() and text[0].isalpha():
                    page.tricks.add(f"word-split-by-{wedge}")
                wedge = ""
                seen.append(text)
                if link and len(link.text) < _LONGEST_LINK_TEXT:
                    link.text += text
            elif text.isspace():
                if trick not in ("display-none", "not-text", "tiny-type"):
                    seen.append(" ")
            elif trick != "not-text":
                page.hidden.append(text)
                page.tricks.add(trick)
                wedge = "hidden-text"
        elif kind is TokenType.START_TAG:
            tag, attributes = token.tag or "", token.attrs
            if attributes:
                styling = tuple([pair for pair in attributes if pair[0] in STYLING_ATTRIBUTES])
                elements.start(tag, styling)
                if tag == "a":
                    link = page.add_link(token.attr("href") or "")
                elif tag == "img" and not elements.context.trick:
                    page.images.append(token.attr("src") or "")
            else:
                elements.start(tag, ())
            if tag in _SEPARATING:
                if elements.context.trick != "display-none":
                    seen.append("\n")
            elif tag not in _KNOWN_INLINE:
                wedge = "unknown-tag"
            if tag_room > 0:
                tags.append(_outline(tag, attributes or []))
                tag_room -= len(tags[-1])
        elif kind is TokenType.END_TAG:
            tag = token.tag or ""
            if tag in _SEPARATING:
                if elements.context.trick != "display-none":
                    seen.append("\n")
            elif tag == "a":
                link = None
            elif tag not in _KNOWN_INLINE:
                wedge = "unknown-tag"
            elements.end(tag)
        else:
            wedge = "comment"
    page.tokens_left -= count
    if next(tokens, None):
        page.passed.add("markup-tokens")
    seen.append("\n")


def _outline(tag: str, attributes: list[tuple[str, str]]) -> str:
    """A tag without its addresses, which belong to the links."""
    shown = [
        f" {name}" if name in ("href", "src") else f" {name}={value[:40]}"
        for name, value in attributes[:8]
    ]
    return f"<{tag}{''.join(shown)}>"
