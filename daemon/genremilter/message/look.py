"""How an element looks, given its parent and its styles, and whether its text can be seen."""

import re
from functools import lru_cache
from typing import NamedTuple

from genremilter.message import css
from genremilter.message.css import Colour, Declaration

_SMALLEST_READABLE_PIXELS = 4
_LEAST_OPACITY = 0.1
_LEAST_CONTRAST = 0.08  # In the channel that differs most: about #ebebeb on white.
_OFF_SCREEN_PIXELS = -500
_NORMAL_PIXELS = 16.0
_LINK_COLOUR = (0.0, 0.0, 0.93, 1.0)
_FONT_SHORTHAND_SIZE = re.compile(r"(?:^|\s)([\d.]+[a-z%]+|0)(?=[\s/]|$)")
_VALUE_WORD = re.compile(r"[\w-]+\([^()]*\)|[#\w-]+")
_CLIPPED = re.compile(r"rect\(([\s,]*[01](px)?){4}\s*\)|inset\((50|100)%\)|scale[xy]?\(0\)")
_BARE_HEX = re.compile(r"[0-9a-f]{6}")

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

    def trick(self) -> str:
        """Why text with this look cannot be seen, or nothing if it can."""
        if self.removed:
            return self.removed
        if self.invisible:
            return "invisible"
        if self.font_pixels < _SMALLEST_READABLE_PIXELS:
            return "tiny-type"
        if self.opacity * self.colour[3] < _LEAST_OPACITY:
            return "transparent-type"
        if self.background is not None:
            pairs = zip(self.colour[:3], self.background, strict=False)
            if max(abs(ink - ground) for ink, ground in pairs) < _LEAST_CONTRAST:
                return "background-colour"
        return ""


def attribute_declarations(tag: str, attributes: dict[str, str]) -> list[Declaration]:
    """What HTML's own presentational attributes say, as CSS."""
    said = []
    if "hidden" in attributes:
        said.append(("display", "none"))
    if tag == "a":
        said.append(("color", "linktext"))
    if tag in ("font", "body") and (ink := attributes.get("color" if tag == "font" else "text")):
        said.append(("color", _legacy_colour(ink)))
    if tag == "font" and attributes.get("size"):
        said.append(("font-size", "medium"))  # Even size=0 is drawn at 10 pixels.
    if tag in _BACKGROUND_TAGS and attributes.get("bgcolor"):
        said.append(("background-color", _legacy_colour(attributes["bgcolor"])))
    if tag in _BACKGROUND_TAGS and attributes.get("background"):
        said.append(("background-image", "url()"))
    return [Declaration(False, name, value) for name, value in said]


def _legacy_colour(value: str) -> str:
    value = value[:30].strip().lower()
    return f"#{value}" if _BARE_HEX.fullmatch(value) else value


@lru_cache(maxsize=2048)
def child_look(parent: Look, declarations: tuple[Declaration, ...]) -> Look:
    """Apply declarations, weakest first, to what an element inherits."""
    font, ink, ground, opacity, invisible, removed = parent
    style: dict[str, str] = {}
    image = False
    for _, name, value in sorted(declarations, key=lambda declaration: declaration.important):
        style[name] = value
        if name == "color":
            ink = _LINK_COLOUR if value == "linktext" else css.colour(value) or ink
        elif name == "font-size":
            font = _font_pixels(value, parent.font_pixels, font)
        elif name == "font" and (size := _FONT_SHORTHAND_SIZE.search(value)):
            font = _font_pixels(size[1], parent.font_pixels, font)
        elif name.startswith("background"):
            image = "url(" in value or "gradient(" in value or (image and name.endswith("color"))
            paints = map(css.colour, _VALUE_WORD.findall(value))
            ground = _painted(next(filter(None, paints), None), parent.background, ground)
    if "visibility" in style and style["visibility"] != "inherit":
        invisible = style["visibility"] in ("hidden", "collapse")
    if (own_opacity := css.pixels(style.get("opacity", ""), 1)) is not None:
        opacity *= min(max(own_opacity, 0), 1)
    removed = removed or _removal(style, font)
    return Look(font, ink, None if image else ground, opacity, invisible, removed)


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
    def any_at_most(bound: float, *names: str) -> bool:
        lengths = (css.pixels(style[name], font_pixels or 1) for name in names if name in style)
        return any(length is not None and length <= bound for length in lengths)

    if style.get("display") == "none":
        return "display-none"
    sizes = [name for name in ("height", "max-height", "width", "max-width") if name in style]
    fixed = [name for name in sizes if not style[name].endswith("%") or style[name] == "0%"]
    if style.get("overflow") in ("hidden", "clip") and any_at_most(1, *fixed):
        return "clipped"
    if any(_CLIPPED.match(style.get(name, "")) for name in ("clip", "clip-path", "transform")):
        return "clipped"
    positioned = style.get("position") in ("absolute", "fixed", "relative")
    offsets = ("left", "top") if positioned else ()
    if any_at_most(_OFF_SCREEN_PIXELS, "text-indent", "margin-left", "margin-top", *offsets):
        return "off-screen"
    return ""
