"""Read HTML as it is drawn: the text that shows, the text that does not, tags and links."""

import re
from itertools import islice

from turbohtml import tokenize, unescape

from genremilter.message import limits
from genremilter.message.elements import OpenElements
from genremilter.message.page import Link, Page
from genremilter.message.styling import NOT_TEXT, Styler
from genremilter.message.tags import KNOWN_TAGS, outline, read_tag

_TAKES_NO_ROOM = ("display-none", NOT_TEXT)
_LONGEST_LINK_TEXT = 200
_HREF = re.compile(r"""=(?<=[rR][eE][fF]=)["']?([^"'\s>]+)""")
_LETTER_AS_ENTITY = re.compile(
    r"&#(?:0*(?:6[5-9]|[789]\d|1[01]\d|12[012])(?!\d)|[xX]0*[4-7][0-9a-fA-F];)"
)


def read_markup(html: str, page: Page) -> None:
    """Add an HTML part to the page."""
    if not page.full_text:
        _draw(html, page)
    if page.full_text:
        for url in islice(_HREF.finditer(html), 2 * limits.LINK_WINDOW):
            if not page.add_link(unescape(url[1])):
                break
    if "&" in html and _LETTER_AS_ENTITY.search(html, html.index("&")):
        page.tricks.add("letters-as-entities")


def _draw(html: str, page: Page) -> None:
    page.styler = page.styler or Styler(page.passed)
    page.styler.read_sheets(html)
    elements = OpenElements(page.styler)
    seen, known_tag = page.seen, KNOWN_TAGS.get
    link: Link | None = None
    trick = ""  # Why text cannot be seen here.
    wedge = ""  # What stands between the last text that shows and the next.
    closed = count = 0
    tokens = tokenize(html, capture_source=True)
    for count, token in enumerate(islice(tokens, page.tokens_left), 1):
        source = token.source
        if source is None:
            text = token.data or ""
            if text.isspace():
                # Layouts put space of size 0 between elements. Only spam puts it inside a word.
                if not trick or (
                    closed == count - 1 if trick == "tiny-type" else trick not in _TAKES_NO_ROOM
                ):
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
        tag = known_tag(source) or read_tag(token, source)
        if tag is None:
            wedge = "comment"
            continue
        name = tag.name
        if name == "br":  # The commonest tag, and it opens nothing.
            if trick != "display-none":
                seen.append("\n")
            continue
        if tag.is_end:
            inside = trick
            trick = elements.end(name).trick
            closed = count
            if name == "a":
                link = None
        else:
            page.elements_left -= 1
            if page.elements_left < 0:
                break
            if tag.address is not None:
                if name == "a":
                    link = page.add_link(tag.address)
                elif not trick:
                    page.images.append(tag.address)
            inside = trick = elements.start(tag).trick
            if page.tag_room > 0:
                tag.outline = tag.outline or outline(token)
                page.tags.append(tag.outline)
                page.tag_room -= len(tag.outline)
        if not tag.kind.block:
            wedge = tag.kind.wedge or wedge
        elif inside != "display-none":
            seen.append("\n")
    page.tokens_left -= count
    if next(tokens, None):
        page.passed.add("markup-tokens")
    seen.append("\n")
