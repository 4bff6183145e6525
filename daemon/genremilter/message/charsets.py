"""Bytes to text, with charset labels read as mail clients read them (the WHATWG labels)."""

from functools import lru_cache
from typing import Any

import webencodings

_NOT_LIKE_ASCII = ("utf-16le", "utf-16be", "iso-2022-jp")
_ASCII = bytes(range(128))


@lru_cache(maxsize=256)
def _encoding(label: str) -> Any:
    encoding = webencodings.lookup(label)
    # For browsers' sake, WHATWG maps a few labels to an encoding that erases the text.
    return None if encoding is None or encoding.name == "replacement" else encoding


def decode(data: bytes, label: str = "") -> str:
    """Decode a body. Never raises: bytes that fit no character become U+FFFD."""
    encoding = _encoding(label)
    if encoding is None or (data.isascii() and encoding.name not in _NOT_LIKE_ASCII):
        return decode_unlabelled(data)
    text: str = webencodings.decode(data, encoding, errors="replace")[0]
    return text


def decode_unlabelled(data: bytes, likely_label: str = "") -> str:
    """Raw 8-bit text is UTF-8 (RFC 6532), or else in the charset that the body declares."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return decode(data, likely_label if _encoding(likely_label) else "windows-1252")


def beyond_ascii(text: str) -> str:
    """Only those characters. To search them is far cheaper than to search the whole text."""
    return text.encode().translate(None, _ASCII).decode()
