"""The part of CSS that decides whether text can be seen: declarations, values and simple rules."""

import re
from functools import lru_cache
from typing import NamedTuple

from turbohtml.cssom import StyleDeclaration, StyleSheet

from genremilter.message import limits

_PROPERTIES = frozenset({
    "display", "visibility", "opacity", "color", "background", "background-color",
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
_SPECIFICITY = {"#": 10_000, ".": 100, "*": 0}
_COMMENT_MARKS = re.compile("<!--|-->")
_LONGEST_VALUE = 100
_LONGEST_CACHED = 600

Declarations = tuple[tuple[bool, str, str], ...]
"""Whether each is !important, its property and its value. The weakest comes first."""


class Rule(NamedTuple):
    precedence: tuple[int, int]
    own: frozenset[str]
    ancestors: frozenset[str]
    declarations: Declarations


class Sheet:
    """Rules whose selectors name tags, classes and ids, of an element and of its ancestors.

    A tag, ".class" or "#id" is a key. Rules for some screen widths only are left out.
    """

    def __init__(self, passed: set[str]) -> None:
        self.keys: set[str] = set()
        self.ancestor_keys: set[str] = set()
        self._rules: dict[str, list[Rule]] = {}
        self._passed = passed
        self._count = 0
        self._source_left = limits.STYLE_SHEET_LENGTH

    def add(self, source: str) -> None:
        if len(source) > self._source_left:
            self._passed.add("style-rules")
        source = _COMMENT_MARKS.sub(" ", source[: self._source_left])
        self._source_left -= len(source)
        selectors = (
            (selector.lower(), declarations)
            for rule in StyleSheet(_ALL_SCREENS.sub(r"\1", source)).rules
            if (declarations := _relevant(rule.style))
            for selector in rule.selector_text.split(",")
        )
        for selector, declarations in selectors:
            self._count += 1
            if self._count > limits.STYLE_RULES:
                self._passed.add("style-rules")
                break
            steps = selector.replace(">", " ").split()
            if not steps or not _SIMPLE_SELECTOR.fullmatch(selector):
                continue
            own = _KEY.findall(steps[-1]) or ["*"]
            ancestors = _KEY.findall(" ".join(steps[:-1]))
            specificity = sum(_SPECIFICITY.get(key[0], 1) for key in own + ancestors)
            rules = self._rules.setdefault(own[-1], [])
            rules.append(
                Rule((specificity, self._count), frozenset(own), frozenset(ancestors), declarations)
            )
            del rules[: -limits.STYLE_RULES_PER_KEY]
            self.keys.update(own, ancestors)
            self.ancestor_keys.update(ancestors)

    def matching(self, keys: set[str], ancestors: frozenset[str]) -> Declarations:
        rules = [
            rule
            for key in keys
            for rule in self._rules.get(key, ())
            if rule.own <= keys and rule.ancestors <= ancestors
        ]
        return sum([rule.declarations for rule in sorted(rules)], ())


def _relevant(style: StyleDeclaration) -> Declarations:
    names = [name for name in style.properties() if name in _PROPERTIES]
    return tuple(
        [(style.important(name), name, style[name][:_LONGEST_VALUE].lower()) for name in names]
    )


def _parse_inline(style: str) -> Declarations:
    return _relevant(StyleDeclaration.parse(style))


_parse_short_inline = lru_cache(maxsize=4096)(_parse_inline)


def inline_declarations(style: str) -> Declarations:
    """A sender's templates repeat their styles, within a message and from one to the next."""
    return (_parse_short_inline if len(style) < _LONGEST_CACHED else _parse_inline)(style)


def pixels(value: str, font_pixels: float) -> float | None:
    """A length in pixels, or None for a keyword or a unit that depends on the screen."""
    length = _LENGTH.fullmatch(value)
    if not length:
        return None
    number, unit = float(length[1]), length[2]
    if unit in _RELATIVE:
        return number * _RELATIVE[unit] * font_pixels
    return number * _PIXELS.get(unit, 1) if unit in _PIXELS or number == 0 else None
