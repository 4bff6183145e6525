"""How an element looks, given its parent and its styles, and whether its text can be seen."""

import re
from math import dist
from operator import itemgetter
from typing import NamedTuple

from genremilter.message import css
from genremilter.message.cache import Cache
from genremilter.message.colours import Colour, attribute_colour, css_colour
from genremilter.message.css import Declarations
from genremilter.message.patterns import lazy

_SMALLEST_READABLE_PIXELS = 4
_LEAST_OPACITY = 0.1
_LEAST_CONTRAST = 0.13  # A distance in the colour cube: about #ececec on white.
_OFF_SCREEN_PIXELS = -500
_NORMAL_PIXELS = 16.0
_LINK_COLOUR = (0.0, 0.0, 0.93, 1.0)
_FONT_SHORTHAND_SIZE = lazy(r"(?:^|\s)([\d.]+[a-z%]+|0)(?=[\s/]|$)")
_VALUE_WORD = re.compile(r"[\w-]+\([^()]*\)|[#\w-]+")
_CLIPPED = lazy(r"rect\(([\s,]*[01](px)?){4}\s*\)|inset\((50|100)%\)|scale[xy]?\(0\)")
_LONGEST_COLOUR = 30
_LOOK_BYTES = 400
_SIZES = ("height", "max-height", "width", "max-width")
_CLIPS = ("clip", "clip-path", "transform")
_INDENTS = ("text-indent", "margin-left", "margin-top")
_OFFSETS = ("left", "top")
_REMOVING = frozenset({"display", "overflow", "position", *_CLIPS, *_INDENTS})

STYLING_ATTRIBUTES = frozenset(
    {"style", "class", "id", "color", "text", "bgcolor", "background", "size", "hidden"}
)
_BACKGROUND_TAGS = frozenset({"body", "table", "tbody", "thead", "tr", "td", "th", "marquee"})


class Look(NamedTuple):
    font_pixels: float = _NORMAL_PIXELS
    colour: Colour = (0.0, 0.0, 0.0, 1.0)
    background: Colour | None = (1.0, 1.0, 1.0, 1.0)
    """None over an image, whose colours we cannot know."""
    opacity: float = 1.0
    invisible: bool = False
    removed: str = ""
    """The trick that hides the whole element. Unlike the others, no descendant can undo it."""
    trick: str = ""
    """Why text with this look cannot be seen, or nothing if it can."""


def _faintness(font_pixels: float, ink: Colour, ground: Colour | None, opacity: float) -> str:
    if font_pixels < _SMALLEST_READABLE_PIXELS:
        return "tiny-type"
    if opacity * ink[3] < _LEAST_OPACITY:
        return "transparent-type"
    if ground and dist(ink[:3], ground[:3]) < _LEAST_CONTRAST:
        return "background-colour"
    return ""


def attribute_declarations(tag: str, attributes: dict[str, str]) -> Declarations:
    """What HTML's own presentational attributes say, as CSS."""
    said: Declarations = ()
    if "hidden" in attributes:
        said += ((False, "display", "none"),)
    if tag == "a":
        said += ((False, "color", "linktext"),)
    if tag in ("font", "body") and (ink := attributes.get("color" if tag == "font" else "text")):
        said += ((False, "color", attribute_colour(ink[:_LONGEST_COLOUR])),)
    if tag == "font" and attributes.get("size"):
        said += ((False, "font-size", "medium"),)  # Even size=0 is drawn at 10 pixels.
    if tag in _BACKGROUND_TAGS and (paint := attributes.get("bgcolor")):
        said += ((False, "background-color", attribute_colour(paint[:_LONGEST_COLOUR])),)
    if tag in _BACKGROUND_TAGS and attributes.get("background"):
        said += ((False, "background-image", "url()"),)
    return said


_known_looks: Cache[tuple[Look, Declarations], Look] = Cache(kilobytes=1024)


def child_look(parent: Look, declarations: Declarations) -> Look:
    """Apply declarations, weakest first, to what an element inherits."""
    case = parent, declarations
    return _known_looks.get(case) or _known_looks.keep(
        case, _apply(parent, declarations), _LOOK_BYTES + css.size(declarations)
    )


def _apply(parent: Look, declarations: Declarations) -> Look:
    font, ink, ground, opacity, invisible, removed, _ = parent
    style: dict[str, str] = {}
    image = False
    for _, name, value in sorted(declarations, key=itemgetter(0)):
        style[name] = value
        if name == "color":
            ink = _LINK_COLOUR if value == "linktext" else css_colour(value) or ink
        elif name == "font-size":
            font = _font_pixels(value, parent.font_pixels, font)
        elif name == "font" and (size := _FONT_SHORTHAND_SIZE().search(value)):
            font = _font_pixels(size[1], parent.font_pixels, font)
        elif name.startswith("background"):
            image = "url(" in value or "gradient(" in value or (image and name.endswith("color"))
            paints = map(css_colour, _VALUE_WORD.findall(value))
            ground = _painted(next(filter(None, paints), None), parent.background, ground)
    if "visibility" in style and style["visibility"] != "inherit":
        invisible = style["visibility"] in ("hidden", "collapse")
    if "opacity" in style and (own_opacity := css.pixels(style["opacity"], 1)) is not None:
        opacity *= min(max(own_opacity, 0), 1)
    if not removed and not _REMOVING.isdisjoint(style):
        removed = _removal(style, font)
    if image:
        ground = None
    trick = removed or ("invisible" if invisible else _faintness(font, ink, ground, opacity))
    return Look(font, ink, ground, opacity, invisible, removed, trick)


def _font_pixels(value: str, inherited: float, current: float) -> float:
    if value in ("inherit", "unset", "smaller", "larger"):
        return inherited
    size = css.pixels(value, inherited)
    if size is None:
        return _NORMAL_PIXELS
    return min(size, 1000) if size >= 0 else current


def _painted(paint: Colour | None, below: Colour | None, current: Colour | None) -> Colour | None:
    if paint is None:
        return current
    if paint[3] == 0:
        return below
    return paint if paint[3] == 1 else None


def _removal(style: dict[str, str], font_pixels: float) -> str:
    def at_most(bound: float, name: str) -> bool:
        length = css.pixels(style[name], font_pixels or 1)
        return length is not None and length <= bound

    if style.get("display") == "none":
        return "display-none"
    if style.get("overflow") in ("hidden", "clip"):
        for name in style.keys() & _SIZES:
            if (not style[name].endswith("%") or style[name] == "0%") and at_most(1, name):
                return "clipped"
    for name in style.keys() & _CLIPS:
        if _CLIPPED().match(style[name]):
            return "clipped"
    positioned = style.get("position") in ("absolute", "fixed", "relative")
    for name in style.keys() & (_INDENTS + _OFFSETS if positioned else _INDENTS):
        if at_most(_OFF_SCREEN_PIXELS, name):
            return "off-screen"
    return ""
