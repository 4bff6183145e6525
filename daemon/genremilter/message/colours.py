"""Colours as CSS and HTML attributes write them."""

import colorsys
import re
from functools import cache, lru_cache

from genremilter.message.patterns import lazy

Colour = tuple[float, float, float, float]
"""Red, green, blue and opacity, each from 0 to 1."""

_HEX = re.compile(r"#(?:[0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})")
_NUMBER = r"[\s,/]*(-?(?:\d{1,9}(?:\.\d*)?|\.\d+))(?![\d.])(%|deg|)"
_FUNCTION = lazy(rf"(rgb|hsl)a?\({_NUMBER * 3}(?:{_NUMBER})?\s*\)")


@cache
def _named_colours() -> dict[str, str]:
    import webcolors  # Slow to import.

    return {name: webcolors.name_to_hex(name) for name in webcolors.names()}


@lru_cache(maxsize=1024)
def css_colour(value: str) -> Colour | None:
    """`value` is in lower case. None if it is no colour that mail clients know."""
    if value == "transparent":
        return 0.0, 0.0, 0.0, 0.0
    if value.isalpha():
        value = _named_colours().get(value, value)
    if _HEX.fullmatch(value):
        digits = value[1:] if len(value) > 5 else "".join(digit * 2 for digit in value[1:])
        red, green, blue, alpha = bytes.fromhex(digits.ljust(8, "f"))
        return red / 255, green / 255, blue / 255, alpha / 255
    if not (call := _FUNCTION().fullmatch(value)):
        return None

    def share(place: int, whole: int) -> float:
        number, unit = call.group(2 * place + 2, 2 * place + 3)
        return min(max(float(number or whole) / (100 if unit == "%" else whole), 0.0), 1.0)

    if call[1] == "rgb":
        return share(0, 255), share(1, 255), share(2, 255), share(3, 1)
    return *colorsys.hls_to_rgb(float(call[2]) / 360 % 1, share(2, 100), share(1, 100)), share(3, 1)


@lru_cache(maxsize=256)
def attribute_colour(value: str) -> str:
    """HTML makes a colour of nearly any text. Returns it as CSS, or nothing."""
    if len(value) == len("#rrggbb") and _HEX.fullmatch(value.lower()):  # Already as CSS has it.
        return value.lower()
    import webcolors

    try:
        return webcolors.rgb_to_hex(webcolors.html5_parse_legacy_color(value))
    except ValueError:
        return ""
