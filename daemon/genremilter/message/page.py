"""What the shown parts of one message add up to."""

from typing import TYPE_CHECKING

from genremilter.message import limits
from genremilter.message.repairs import repair

if TYPE_CHECKING:
    from genremilter.message.styling import Styler


class Link:
    __slots__ = ("text", "url")

    def __init__(self, url: str) -> None:
        self.url = url
        self.text = ""


class Page:
    def __init__(self, passed: set[str]) -> None:
        self.passed = passed
        self.seen: list[str] = []
        self.hidden: list[str] = []
        self.tags: list[str] = []
        self.links: dict[str, Link] = {}
        self.images: list[str] = []
        self.tricks: set[str] = set()
        self.full_text = ""
        """Set once the window is full, after which only links are gathered."""
        self.styler: Styler | None = None
        self.tokens_left = limits.MARKUP_TOKENS
        self.elements_left = limits.ELEMENTS
        self.unchecked_room = limits.TEXT_WINDOW * 5 // 4
        """Characters that may be added before the window can be full."""
        self.tag_room = limits.MARKUP_WINDOW

    def read_text(self) -> str:
        return repair("".join(self.seen), limits.TEXT_WINDOW, self.tricks)

    def is_full(self) -> bool:
        if len(text := self.read_text()) == limits.TEXT_WINDOW:
            self.full_text = text
        self.unchecked_room = sum(map(len, self.seen))  # Much of it was space, or invisible.
        return bool(self.full_text)

    def add_link(self, url: str) -> Link | None:
        links = self.links
        if len(links) >= limits.LINK_WINDOW:
            return None
        if url not in links:
            links[url] = Link(url)
        return links[url]
