"""Ways to show a person the same words while a parser sees others. Each returns HTML."""

import re
import string
from html import escape

_LOOK_ALIKES = str.maketrans("aeopcxABEHKMOPCT", "аеорсхАВЕНКМОРСТ")
_BOLD = str.maketrans(
    string.ascii_uppercase + string.ascii_lowercase, "".join(map(chr, range(0x1D400, 0x1D434)))
)
_WORD = re.compile(r"(?<![^\s(])([A-Za-z]{4,})(?![^\s,.!?:)])")


def _each_word(change):
    def disguise(text, ham):
        pieces = _WORD.split(text)
        return "".join(
            change(piece) if at % 2 else escape(piece) for at, piece in enumerate(pieces)
        )

    return disguise


def _wedge(wedge):
    return _each_word(lambda word: word[:2] + wedge + word[2:])


def _padding(wrapper):
    return lambda text, ham: wrapper.format(escape(ham)) + escape(text)


def undisguised(text, ham):
    return escape(text)


DISGUISES = {
    "Comments in words": _wedge("<!-- the meeting -->"),
    "Unknown tags in words": _wedge("<wrote>"),
    "Tiny letters in words": _wedge("<span style='font-size:1px'>qz</span>"),
    "Zero-width characters": _wedge("\u200b"),
    "Soft hyphens": _wedge("&shy;"),
    "Entities": _each_word(lambda word: "".join(f"&#{ord(letter)};" for letter in word)),
    "Spaced letters": _each_word(lambda word: f"&nbsp;{' '.join(word)}&nbsp;"),
    "Look-alike letters": _each_word(lambda word: word.translate(_LOOK_ALIKES)),
    "Styled letters": _each_word(lambda word: word.translate(_BOLD)),
    "Ham under display:none": _padding("<div style='display:none'>{}</div>"),
    "Ham in tiny type": _padding("<div style='font-size:0'>{}</div>"),
    "Ham in white on white": _padding("<font color=#ffffff>{}</font><br>"),
    "Ham hidden by a style sheet": _padding("<style>.a{{opacity:0}}</style><p class=a>{}</p>"),
    "400 KB of empty markup first": lambda text, ham: "<div></div>\n" * 34_000 + escape(text),
}
