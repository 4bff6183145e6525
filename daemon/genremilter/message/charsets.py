"""Bytes to text, with charset labels read as mail clients read them (the WHATWG labels)."""

import webencodings


def decode(data: bytes, label: str = "") -> str:
    """Decode a body. Never raises: bytes that fit no character become U+FFFD."""
    encoding = webencodings.lookup(label)
    if encoding is None:
        return decode_unlabelled(data)
    text: str = webencodings.decode(data, encoding, errors="replace")[0]
    return text


def decode_unlabelled(data: bytes, likely_label: str = "") -> str:
    """Raw 8-bit text is UTF-8 (RFC 6532), or else in the charset that the body declares."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return decode(data, likely_label if webencodings.lookup(likely_label) else "windows-1252")
