"""Turn disguised words back into the words that a person reads, and leave honest text alone."""

import re
import string
import unicodedata
from functools import lru_cache

from genremilter.message.charsets import beyond_ascii
from genremilter.message.patterns import lazy

_INVISIBLE = (
    "\x00\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180e\u200b\u200e\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufeff\uffa0\U000e0000-\U000e007f"
)
# Joiners and variation selectors are spelling in Arabic and Indic scripts, and parts of emoji.
_JOINERS = "\u200c\u200d\ufe00-\ufe0f"
_NEEDS_JOINERS = "\u0600-\u0dff\u1800-\u18af\u2190-\u2bff\ufe0f\U0001f000-\U0001faff"
_MAYBE_UNSEEN = lazy(f"[{_INVISIBLE}{_JOINERS}]")
_UNSEEN = lazy(
    f"[{_INVISIBLE}{_JOINERS}](?<![{_NEEDS_JOINERS}][{_JOINERS}])[{_INVISIBLE}{_JOINERS}]*"
)
_UNSEEN_IN_WORD = lazy(f"[{_INVISIBLE}{_JOINERS}](?<=[A-Za-z].)[{_INVISIBLE}{_JOINERS}]*[A-Za-z]")

# Cyrillic, Greek, Armenian and small-capital letters that are drawn like the Latin ones below.
_LOOK_ALIKES = {
    drawn: latin
    for alphabet in (
        ("аеорсухіјѕԁԛԝһӏкАВЕКМНОРСТУХІЈЅ", "aeopcyxijsdqwhlkABEKMHOPCTYXIJS"),
        ("αεικνορυχϲΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "aeikvopuxcABEZHIKMNOPTYX"),
        ("օսոհց", "ounhg"),
        ("ɑɡᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ", "agabcdefghijklmnoprstuvwyz"),
    )
    for drawn, latin in zip(*alphabet, strict=True)
}
_OTHER_ALPHABETS = "\u0370-\u052f\u0531-\u0586"
_STYLED = (
    "\u0251-\u02a0\u0332-\u0338\u1d00-\u1d22\u2102-\u2134\u24b6-\u24e9\ua730\ua731\uff10-\uff19"
    "\uff21-\uff3a\uff41-\uff5a\U0001d400-\U0001d7ff\U0001f130-\U0001f189"
)
_SUSPECT = lazy(f"[{_OTHER_ALPHABETS}{_STYLED}]")
_WORD = lazy(f"[\\w{_STYLED}]+")
_TELLS_ALPHABET = lazy(f"(?![{''.join(_LOOK_ALIKES)}])[{_OTHER_ALPHABETS}]")
_LATIN_WORD = lazy(r"[0-9A-Za-z_\xc0-\u024f\u1e00-\u1eff]+")
_ASCII_LETTER = lazy(r"[A-Za-z]")
_ENCLOSED_CAPITALS = range(0x1F130, 0x1F18A)  # Three alphabets, 32 code points apart.

_GAPS = " \n\t\xa0._*-"
_SPACED = lazy(
    r"(?<![\w'’.@/-])[A-Za-z](?:(?:\s{1,3}[A-Za-z](?![\w'’])){3,}"
    r"|([._*-])[A-Za-z](?:\1[A-Za-z]){2,}(?!\w))"
)
_LETTERS_AND_GAPS = bytes(
    ord("a" if chr(byte) in string.ascii_letters else " " if chr(byte) in _GAPS else "x")
    for byte in range(256)
)
_SPACED_SHAPE = b"a a a a"
_LINE_BREAK = lazy(r"[ \t]?\n\s*")
_WORD_BREAK = lazy(r"\s{2,}|(?<=[a-z])\s(?=[A-Z])")
_LONG_GAP = lazy(r"\s\s\s\s+")
_SPACES = re.compile(b"   *")  # Two or more. So spelled, the search looks for a literal.
_ONE_KIND_OF_SPACE = bytes(32 if chr(byte).isspace() else byte for byte in range(256))
_WORTH_TRANSLATING = 200


def repair(text: str, window: int, tricks: set[str]) -> str:
    """The first `window` characters that a person reads, with single spaces between words."""
    if not text.isascii() or "\0" in text:
        text = _drop_unseen(text, tricks)
    front = text[: window + window // 4]
    plain = single_spaced(front)
    if len(plain) < window and len(front) < len(text):
        plain = single_spaced(_without_long_gaps(text, window))
    folded = plain if plain.isascii() else _fold_letters(plain, tricks)
    if _SPACED_SHAPE in folded.encode("ascii", "replace").translate(_LETTERS_AND_GAPS):
        front = _fold_letters(_without_long_gaps(text, window), tricks)
        folded = single_spaced(_join_spaced(front, tricks))
    return folded[:window]


def single_spaced(text: str) -> str:
    if len(text) < _WORTH_TRANSLATING or not text.isascii():
        return " ".join(text.split())
    return _SPACES.sub(b" ", text.encode().translate(_ONE_KIND_OF_SPACE)).strip().decode()


def _drop_unseen(text: str, tricks: set[str]) -> str:
    if "\0" not in text and not _MAYBE_UNSEEN().search(beyond_ascii(text)):
        return text
    visible, dropped = _UNSEEN().subn("", text)
    if dropped and (inside := _UNSEEN_IN_WORD().search(text)):
        tricks.add("soft-hyphen" if inside[0][0] == "\xad" else "zero-width")
    return visible


def _without_long_gaps(text: str, window: int) -> str:
    """Enough of the text to fill the window, however much white space pads it."""
    enough = 3 * window  # Joining spaced letters more than halves them.
    if len(text) <= enough or sum(map(len, text[:enough].split())) >= window:
        return text[:enough]
    return _LONG_GAP().sub("    ", text)[: 2 * enough]


def _fold_letters(text: str, tricks: set[str]) -> str:
    text = unicodedata.normalize("NFC", text)
    if not _SUSPECT().search(beyond_ascii(text)):
        return text
    # In Russian or Greek text a word may well consist of look-alikes alone.
    latin_text = not _TELLS_ALPHABET().search(text) and bool(_ASCII_LETTER().search(text))

    def fold(match: re.Match[str]) -> str:
        word = match[0]
        if word.isascii() or not _SUSPECT().search(word):
            return word
        unstyled = "".join(map(_unstyled, word))
        folded = "".join(_LOOK_ALIKES.get(letter, letter) for letter in unstyled)
        if folded == word or not _LATIN_WORD().fullmatch(folded):
            return word
        if folded == unstyled or not re.search(f"[{_OTHER_ALPHABETS}]", word):
            tricks.add("styled-letters")
        elif _ASCII_LETTER().search(unstyled) or (latin_text and len(word) > 2):
            tricks.add("look-alike-letters")
        else:
            return word
        return folded

    return _WORD().sub(fold, text)


@lru_cache(maxsize=1024)
def _unstyled(letter: str) -> str:
    if "\u0332" <= letter <= "\u0338":  # Underlines and strokes laid over a letter.
        return ""
    if ord(letter) in _ENCLOSED_CAPITALS and (place := (ord(letter) - 0x1F130) % 32) < 26:
        return string.ascii_uppercase[place]
    return unicodedata.normalize("NFKC", letter)


def _join_spaced(text: str, tricks: set[str]) -> str:
    def join(match: re.Match[str]) -> str:
        tricks.add("spaced-letters")
        if match[1]:
            return match[0].replace(match[1], "")
        return " ".join("".join(word.split()) for word in _WORD_BREAK().split(match[0]))

    return _SPACED().sub(join, _LINE_BREAK().sub(" ", text))
