"""What a tag means wherever it stands. Mail repeats its tags, so each is worked out once."""

from collections.abc import Sequence

from turbohtml import Token

from genremilter.message.cache import Cache
from genremilter.message.look import STYLING_ATTRIBUTES

_VOID = frozenset({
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
TABLE_PARTS = _CELLS | {"tr", "tbody", "thead", "tfoot"}
_SCOPES = _CELLS | {"table", "marquee", "object", "template"}
BLOCKS = _CLOSES_PARAGRAPH | TABLE_PARTS | {"body", "option", "select", "marquee", "button"}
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
_KNOWN_INLINE = FORMATTING | _VOID | {"span", "sub", "sup", "abbr", "mark", "ins", "del", "o:p"}
_ADDRESS_ATTRIBUTES = {"a": "href", "img": "src"}
_TAG_BYTES = 450


class Kind:
    """What an element's name says about it."""

    __slots__ = ("block", "closes", "name", "scope", "table_part", "void", "wedge")

    def __init__(self, name: str) -> None:
        self.name = name
        self.block = name in BLOCKS
        self.scope = name in _SCOPES
        self.table_part = name in TABLE_PARTS
        self.void = name in _VOID
        self.closes = _CLOSED_BY_START.get(name, ())
        """The open elements that its start tag closes."""
        self.wedge = "" if name in _KNOWN_INLINE else "unknown-tag"
        """The trick that it is, if it stands inside a word."""


_KINDS = {name: Kind(name) for name in BLOCKS | _SCOPES | _KNOWN_INLINE}
_OTHER_KIND = Kind("")


class Tag:
    __slots__ = ("address", "attributes", "is_end", "kind", "name", "outline", "styling")

    def __init__(self, name: str, attributes: Sequence[tuple[str, str]], is_end: bool) -> None:
        self.kind = kind = _KINDS.get(name, _OTHER_KIND)
        self.name = kind.name or name  # One string for each name is compared faster.
        self.is_end = is_end
        self.outline = ""
        """Filled in when first needed."""
        addressed = _ADDRESS_ATTRIBUTES.get(name)
        self.address = "" if addressed and attributes else None
        """Of a link or an image, unless the tag is bare."""
        self.attributes = {}
        """Only those that bear on the look."""
        self.styling = ""
        """The same as one key, which is quick to hash. The tokenizer leaves no NUL in them."""
        for attribute, value in attributes:
            if attribute in STYLING_ATTRIBUTES:
                self.attributes[attribute] = value
                self.styling += f"{attribute}\0{value}\0"
            elif attribute == addressed:
                self.address = value


KNOWN_TAGS: Cache[str, Tag] = Cache(kilobytes=1536)
"""By their source."""


def read_tag(token: Token, source: str) -> Tag | None:
    """None for a comment or the like."""
    if not (name := token.tag):
        return None
    is_end = source[1] == "/"
    tag = Tag(name, () if is_end else token.attrs or (), is_end)
    return KNOWN_TAGS.keep(source, tag, _TAG_BYTES + 3 * len(source))


def outline(token: Token) -> str:
    """A start tag without its addresses, which belong to the links."""
    shown = [
        f" {name}" if name in ("href", "src") else f" {name}={value[:40]}"
        for name, value in (token.attrs or ())[:8]
    ]
    return f"<{token.tag}{''.join(shown)}>"
