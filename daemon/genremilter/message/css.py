"""The part of CSS that decides whether text can be seen: declarations, values and simple rules."""

import re
from functools import lru_cache
from typing import NamedTuple

from turbohtml.cssom import StyleDeclaration, StyleSheet

from genremilter.message import limits
from genremilter.message.cache import Cache
from genremilter.message.patterns import lazy

_PROPERTIES = frozenset({
    "display", "visibility", "opacity", "color", "background", "background-color",
    "background-image", "font", "font-size", "overflow", "height", "max-height", "width",
    "max-width", "position", "left", "top", "margin-left", "margin-top", "text-indent", "clip",
    "clip-path", "transform",
})  # fmt: skip
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78, "rem": 16}
_RELATIVE = {"em": 1, "ex": 0.5, "ch": 0.5, "%": 0.01}
_LENGTH = re.compile(r"([+-]?(?:\d{1,9}(?:\.\d*)?|\.\d+))([a-z%]*)")
_SIMPLE_SELECTOR = lazy(r"[\w\s.#>*-]{1,200}")
_KEY = lazy(r"[.#]?[\w-]+")
_ALL_SCREENS = lazy(r"@media\s+(?:only\s+)?(?:all|screen)\s*\{((?:[^{}@]*\{[^{}@]*\})*)\s*\}")
_SPECIFICITY = {"#": 10_000, ".": 100, "*": 0}
_COMMENT_MARKS = lazy("<!--|-->")
_LONGEST_VALUE = 100
_DECLARATION_BYTES = 150
_SELECTOR_BYTES = 400
_STYLE_BYTES = 120

Declarations = tuple[tuple[bool, str, str], ...]
"""Whether each is !important, its property and its value. The weakest comes first."""


# What a selector asks of an element and of its ancestors, and what it then declares.
_Rule = tuple[frozenset[str], frozenset[str], Declarations]


class _Selector(NamedTuple):
    key: str
    """The one under which its rule is filed."""
    specificity: int
    rule: _Rule


_known_styles: Cache[str, Declarations] = Cache(kilobytes=1024)
_known_sheets: Cache[str, list[_Selector | None]] = Cache(kilobytes=1024)


class Sheet:
    """Rules whose selectors name tags, classes and ids, of an element and of its ancestors.

    A tag, ".class" or "#id" is a key. Rules for some screen widths only are left out.
    """

    def __init__(self, passed: set[str]) -> None:
        self.keys: set[str] = set()
        self.ancestor_keys: set[str] = set()
        self._rules: dict[str, list[tuple[int, int, _Rule]]] = {}  # Led by their precedence.
        self._passed = passed
        self._count = 0
        self._source_left = limits.STYLE_SHEET_LENGTH

    def add(self, source: str) -> None:
        if self._count > limits.STYLE_RULES:
            return
        if len(source) > self._source_left:
            self._passed.add("style-rules")
        source = source[: self._source_left]
        if "--" in source:
            source = _COMMENT_MARKS().sub(" ", source)
        self._source_left -= len(source)
        for selector in _known_sheets.get(source) or _parse_sheet(source):
            self._count += 1
            if self._count > limits.STYLE_RULES:
                self._passed.add("style-rules")
                break
            if selector:
                key, specificity, rule = selector
                rules = self._rules.setdefault(key, [])
                rules.append((specificity, self._count, rule))
                del rules[: -limits.STYLE_RULES_PER_KEY]
                self.keys |= rule[0]
                self.ancestor_keys |= rule[1]
        self.keys |= self.ancestor_keys

    def matching(self, keys: set[str], ancestors: frozenset[str]) -> Declarations:
        rules: list[tuple[int, int, _Rule]] = []
        for key in keys:
            rules += self._rules.get(key, ())
        rules.sort()
        matched: Declarations = ()
        for _, _, (own, above, declarations) in rules:
            if own <= keys and above <= ancestors:
                matched += declarations
        return matched


def _parse_sheet(source: str) -> list[_Selector | None]:
    """An item for each selector of the rules that bear on the look. None if we cannot follow it."""
    selectors: list[_Selector | None] = []
    sheet_size = 200 + len(source)
    for rule in StyleSheet(_ALL_SCREENS().sub(r"\1", source)).rules:
        if declarations := _relevant(rule.style):
            sheet_size += size(declarations)
            for text in rule.selector_text.lower().split(",")[: limits.STYLE_RULES + 1]:
                selectors.append(_parse_selector(text, declarations))
                sheet_size += _SELECTOR_BYTES + 30 * len(text)
            if len(selectors) > limits.STYLE_RULES:
                break
    return _known_sheets.keep(source, selectors, sheet_size)


def _parse_selector(text: str, declarations: Declarations) -> _Selector | None:
    steps = text.replace(">", " ").split()
    if not steps or not _SIMPLE_SELECTOR().fullmatch(text):
        return None
    own = _KEY().findall(steps.pop()) or ["*"]
    ancestors = _KEY().findall(" ".join(steps)) if steps else []
    specificity = 0
    for key in own + ancestors:
        specificity += _SPECIFICITY.get(key[0], 1)
    return _Selector(own[-1], specificity, (frozenset(own), frozenset(ancestors), declarations))


def _relevant(style: StyleDeclaration) -> Declarations:
    return tuple(
        [
            (style.important(name), name, style[name][:_LONGEST_VALUE].lower())
            for name in style.properties()
            if name in _PROPERTIES
        ]
    )


def inline_declarations(style: str) -> Declarations:
    declarations = _known_styles.get(style)
    if declarations is None:
        declarations = _relevant(StyleDeclaration.parse(style))
        _known_styles.keep(style, declarations, _STYLE_BYTES + len(style) + size(declarations))
    return declarations


def size(declarations: Declarations) -> int:
    """About the bytes that they take."""
    return _DECLARATION_BYTES * len(declarations)


@lru_cache(maxsize=256)
def pixels(value: str, font_pixels: float) -> float | None:
    """A length in pixels, or None for a keyword or a unit that depends on the screen."""
    length = _LENGTH.fullmatch(value)
    if not length:
        return None
    number, unit = float(length[1]), length[2]
    if unit in _RELATIVE:
        return number * _RELATIVE[unit] * font_pixels
    return number * _PIXELS.get(unit, 1) if unit in _PIXELS or number == 0 else None
