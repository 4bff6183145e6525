"""Undo transfer encodings as forgivingly as a mail client does. Nothing here raises."""

import binascii
import re
import string

_NOT_BASE64 = bytes(set(range(256)) - set(f"{string.ascii_letters}{string.digits}+/=".encode()))
_PADDED_RUNS = 10_000
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]+\n")  # RFC 2045 6.7, rule 3


def decode_base64(data: bytes) -> bytes:
    """Skip dirt, supply missing padding, and go on after padding in the middle."""
    decoded = []
    for run in data.translate(None, _NOT_BASE64).split(b"=", _PADDED_RUNS):
        digits = run.replace(b"=", b"")
        decoded.append(binascii.a2b_base64(digits[: len(digits) - (len(digits) % 4 == 1)] + b"=="))
    return b"".join(decoded)


def decode_body(data: bytes, encoding: bytes) -> bytes:
    """The content of a part, with LF line ends."""
    if b"base64" in encoding:
        return with_lf(decode_base64(data))
    if b"quoted-printable" in encoding:
        return with_lf(binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=\n", data, _PADDED_RUNS)))
    return data


def with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n") if b"\r" in data else data  # One byte is sought faster.
