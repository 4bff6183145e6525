"""The part of CSS that decides whether text can be seen: declarations, values and simple rules."""

import re
from functools import lru_cache
from typing import NamedTuple

from tinycss2.color4 import parse_color
from turbohtml.cssom import StyleDeclaration, StyleSheet

from genremilter.message import limits

Colour = tuple[float, float, float, float]
"""Red, green, blue and opacity, each from 0 to 1."""

_PROPERTIES = frozenset({
    "display", "visibility", "opacity", "mso-hide", "color", "background", "background-color",
    "background-image", "font", "font-size", "overflow", "height", "max-height", "width",
    "max-width", "position", "left", "top", "margin-left", "margin-top", "text-indent", "clip",
    "clip-path", "transform",
})  # fmt: skip
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78, "rem": 16}
_RELATIVE = {"em": 1, "ex": 0.5, "ch": 0.5, "%": 0.01}
_LENGTH = re.compile(r"([+-]?(?:\d{1,9}(?:\.\d*)?|\.\d+))([a-z%]*)")
_SIMPLE_SELECTOR = re.compile(r"[\w\s.#>*-]{1,200}")
_KEY = re.compile(r"[.#]?[\w-]+")
_ALL_SCREENS = re.compile(r"@media\s+(?:only\s+)?(?:all|screen)\s*\{((?:[^{}@]*\{[^{}@]*\})*)\s*\}")
_LONGEST_VALUE = 100


class Declaration(NamedTuple):
    important: bool
    name: str
    value: str


class Rule(NamedTuple):
    precedence: tuple[int, int]
    own: frozenset[str]
    ancestors: frozenset[str]
    declarations: list[Declaration]


class Sheet:
    """Rules whose selectors name tags, classes and ids, of an element and of its ancestors.

    A tag, ".class" or "#id" is a key. Rules for some screen widths only are left out.
    """

    def __init__(self, source: str, passed: set[str]) -> None:
        self.rules: dict[str, list[Rule]] = {}
        self.ancestor_keys: set[str] = set()
        selectors = (
            (selector.lower(), declarations)
            for rule in StyleSheet(_ALL_SCREENS.sub(r"\1", source)).rules
            if (declarations := _relevant(rule.style))
            for selector in rule.selector_text.split(",")
        )
        for order, (selector, declarations) in enumerate(selectors):
            if order >= limits.STYLE_RULES:
                passed.add("style-rules")
                break
            steps = selector.replace(">", " ").split()
            if not steps or not _SIMPLE_SELECTOR.fullmatch(selector):
                continue
            own, ancestors = _KEY.findall(steps[-1]), _KEY.findall(" ".join(steps[:-1]))
            specificity = sum({"#": 10_000, ".": 100}.get(key[0], 1) for key in own + ancestors)
            rules = self.rules.setdefault(own[-1] if own else "*", [])
            rules.append(
                Rule((specificity, order), frozenset(own), frozenset(ancestors), declarations)
            )
            del rules[: -limits.STYLE_RULES_PER_KEY]
            self.ancestor_keys.update(ancestors)

    def matching(self, keys: set[str], ancestors: frozenset[str]) -> list[Declaration]:
        """The declarations for an element with these keys, weakest first."""
        rules = [
            rule
            for key in (*keys, "*")
            for rule in self.rules.get(key, ())
            if rule.own <= keys and rule.ancestors <= ancestors
        ]
        rules.sort(key=lambda rule: rule.precedence)
        return [declaration for rule in rules for declaration in rule.declarations]


def _relevant(style: StyleDeclaration) -> list[Declaration]:
    return [
        Declaration(style.important(name), name, style[name][:_LONGEST_VALUE].lower())
        for name in style.properties()
        if name in _PROPERTIES
    ]


def inline_declarations(style: str) -> list[Declaration]:
    return _relevant(StyleDeclaration.parse(style))


@lru_cache(maxsize=1024)
def colour(value: str) -> Colour | None:
    parsed = parse_color(value)
    if parsed is None or isinstance(parsed, str) or parsed.space not in ("srgb", "hsl", "hwb"):
        return None
    red, green, blue, alpha = (min(max(channel, 0), 1) for channel in parsed.to("srgb"))
    return red, green, blue, alpha


def pixels(value: str, font_pixels: float) -> float | None:
    """A length in pixels, or None for a keyword or a unit that depends on the screen."""
    length = _LENGTH.fullmatch(value)
    if not length:
        return None
    number, unit = float(length[1]), length[2]
    if unit in _RELATIVE:
        return number * _RELATIVE[unit] * font_pixels
    return number * _PIXELS.get(unit, 1) if unit in _PIXELS or number == 0 else None
