"""Read HTML as it is drawn: the text that shows, the text that does not, tags and links."""

import re
from dataclasses import dataclass, field
from itertools import islice

from turbohtml import TokenType, tokenize, unescape

from genremilter.message import limits
from genremilter.message.elements import BLOCKS, FORMATTING, VOID, OpenElements
from genremilter.message.look import STYLING_ATTRIBUTES
from genremilter.message.repairs import repair
from genremilter.message.styling import NOT_TEXT, ROOT, Styler

_TEXT, _START_TAG, _END_TAG = TokenType.TEXT, TokenType.START_TAG, TokenType.END_TAG
_KNOWN_INLINE = FORMATTING | VOID | {"span", "sub", "sup", "abbr", "mark", "ins", "del", "o:p"}
_TAKES_NO_ROOM = ("display-none", NOT_TEXT)
_LONGEST_LINK_TEXT = 200
_HREF = re.compile(r"""=(?<=[rR][eE][fF]=)["']?([^"'\s>]+)""")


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
    full_text: str = ""
    """Set once the window is full, after which only links are gathered."""
    styler: Styler | None = None
    tokens_left: int = limits.MARKUP_TOKENS
    elements_left: int = limits.ELEMENTS
    unchecked_room: int = limits.TEXT_WINDOW * 5 // 4
    """Characters that may be added before the window can be full."""
    tag_room: int = limits.MARKUP_WINDOW

    def read_text(self) -> str:
        return repair("".join(self.seen), limits.TEXT_WINDOW, self.tricks)

    def is_full(self) -> bool:
        if len(text := self.read_text()) == limits.TEXT_WINDOW:
            self.full_text = text
        self.unchecked_room = sum(map(len, self.seen))  # Much of it was space, or invisible.
        return bool(self.full_text)

    def add_link(self, url: str) -> Link | None:
        if len(self.links) < limits.LINK_WINDOW:
            return self.links.setdefault(url, Link(url))
        return None


def read_markup(html: str, page: Page) -> None:
    """Add an HTML part to the page."""
    if not page.full_text:
        _draw(html, page)
    if page.full_text:
        for url in islice(_HREF.finditer(html), 2 * limits.LINK_WINDOW):
            page.add_link(unescape(url[1]))


def _draw(html: str, page: Page) -> None:
    page.styler = page.styler or Styler(page.passed)
    page.styler.read_sheets(html)
    elements = OpenElements(ROOT, page.styler.derive)
    seen = page.seen
    link: Link | None = None
    wedge = ""  # What stands between the last text that shows and the next.
    closed = count = 0
    tokens = tokenize(html)
    for count, token in enumerate(islice(tokens, page.tokens_left), 1):
        kind = token.type
        if kind is _TEXT:
            text, trick = token.data or "", elements.context.trick
            if text.isspace():
                # Layouts put space of size 0 between elements. Only spam puts it inside a word.
                if trick not in _TAKES_NO_ROOM and (trick != "tiny-type" or closed == count - 1):
                    seen.append(text)
                    if link:
                        link.text = link.text[:_LONGEST_LINK_TEXT] + " "
            elif not trick:
                if wedge and seen and seen[-1][-1:].isalpha() and text[:1].isalpha():
                    page.tricks.add(f"word-split-by-{wedge}")
                wedge = ""
                seen.append(text)
                if link and len(link.text) < _LONGEST_LINK_TEXT:
                    link.text += text
                page.unchecked_room -= len(text)
                if page.unchecked_room < 0 and page.is_full():
                    return
            elif trick != NOT_TEXT:
                page.hidden.append(text)
                page.tricks.add(trick)
                wedge = "hidden-text"
            continue
        tag, trick = token.tag or "", elements.context.trick
        if tag == "br":  # The commonest tag, and it opens nothing.
            if trick != "display-none":
                seen.append("\n")
            continue
        if kind is _END_TAG:
            elements.end(tag)
            closed = count
            if tag == "a":
                link = None
        elif kind is _START_TAG:
            page.elements_left -= 1
            if page.elements_left < 0:
                break
            if attributes := token.attrs:
                elements.start(tag, tuple([a for a in attributes if a[0] in STYLING_ATTRIBUTES]))
                if tag == "a":
                    link = page.add_link(token.attr("href") or "")
                elif tag == "img" and not trick:
                    page.images.append(token.attr("src") or "")
            else:
                elements.start(tag, ())
            trick = elements.context.trick
            if page.tag_room > 0:
                page.tags.append(_outline(tag, attributes) if attributes else f"<{tag}>")
                page.tag_room -= len(page.tags[-1])
        if tag in BLOCKS:
            if trick != "display-none":
                seen.append("\n")
        elif tag not in _KNOWN_INLINE:
            wedge = "unknown-tag" if tag else "comment"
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
