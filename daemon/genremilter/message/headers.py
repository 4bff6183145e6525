"""Header syntax: fields, MIME parameters, encoded words and addresses. Nothing here raises."""

import binascii
import re
from itertools import groupby
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from genremilter.message import limits
from genremilter.message.canonical import SHORTEST_BROKEN_LINE, rejoin_lines
from genremilter.message.charsets import decode, decode_unlabelled
from genremilter.message.patterns import lazy
from genremilter.message.transfer import decode_base64

Fields = dict[bytes, list[bytes]]
"""The raw values of each lower-case field name, topmost first."""

FIELD_NAME = rb"[!-9;-~]+[ \t]*:"  # RFC 5322 3.6.8, with the obsolete space before the colon

_FIELD_START = re.compile(FIELD_NAME)
_HEADER_END = re.compile(rb"\n(?![ \t])(?!%b)" % FIELD_NAME)
_FIELD_BREAK = re.compile(rb"\n(?![ \t])")
_PARAMETER = re.compile(
    rb'[;\s]([\w-]+)(\*\d{1,3})?(\*)?\s*=\s*(?:"([^"\\]*(?:\\.[^"\\]*)*)"?|([^;]*))'
)
_QUOTED_PAIR = lazy(rb"\\(.)")
_ENCODED_WORD = lazy(r"=\?([^?\s*]+)(?:\*[\w-]*)?\?([bBqQ])\?([^?]*)\?=")
_MAILBOX = re.compile(r'(?:"[^"]*"|\([^()]*\)|[^,"(]+|\()+')
_ADDRESS = re.compile(r'(?<![^\s<>()",;:])([^\s<>()",;:@]+)@([^\s<>()",;:@]*)')


class Address(NamedTuple):
    name: str
    local: str
    domain: str


def end_of_header(data: bytes, start: int, end: int) -> int:
    """As in an MTA, the first line that is no field starts the body, blank line or not."""
    if not _FIELD_START.match(data, start, end):
        return start
    found = _HEADER_END.search(data, start, end)
    return found.end() if found else end


def split_header(data: bytes, start: int, end: int, passed: set[str]) -> tuple[Fields, int]:
    """The fields at `start`, and where the body begins. Limits that were hit go into `passed`."""
    header_end = end_of_header(data, start, end)
    if header_end == start:
        return {}, start + data.startswith(b"\n", start, end)
    if header_end - start > limits.HEADER_BYTES:
        passed.add("header-bytes")
    header = data[start : min(header_end, start + limits.HEADER_BYTES)]
    *lines, rest = _FIELD_BREAK.split(header + b"\n", limits.HEADER_FIELDS)
    if rest.strip():
        passed.add("header-fields")
    fields: Fields = {}
    for line in lines:
        if len(line) > SHORTEST_BROKEN_LINE:
            line = _within_limit(rejoin_lines(line), passed)
        name, _, value = line.partition(b":")
        name = name.rstrip().lower()
        if name in fields:
            fields[name].append(value)
        else:
            fields[name] = [value]
    return fields, header_end + data.startswith(b"\n", header_end, end)


def _within_limit(field: bytes, passed: set[str]) -> bytes:
    if len(field) > limits.FIELD_BYTES:
        passed.add("field-bytes")
    return field[: limits.FIELD_BYTES]


def first(fields: Fields, name: bytes) -> bytes:
    """The topmost value, unfolded, or nothing."""
    return fields[name][0].replace(b"\n", b"").strip() if name in fields else b""


def parameters(value: bytes) -> Fields:
    """The parameters of a MIME field. RFC 2231 sections are joined and recoded as UTF-8."""
    found: Fields = {}
    sections: dict[bytes, list[tuple[int, bytes, bytes]]] = {}
    for name, number, extended, quoted, bare in _PARAMETER.findall(value):
        text = _QUOTED_PAIR().sub(rb"\1", quoted) if b"\\" in quoted else quoted or bare.strip()
        if number or extended:
            sections.setdefault(name.lower(), []).append((int(number[1:] or 0), extended, text))
        else:
            found.setdefault(name.lower(), []).append(text)
    for name, pieces in sections.items():
        label, joined = b"", b""
        for number, extended, text in sorted(pieces):
            if extended and number == 0 and text.count(b"'") >= 2:
                label, _language, text = text.split(b"'", 2)
            joined += unquote_to_bytes(text) if extended else text
        found[name] = [decode(joined, label.decode("latin-1")).encode()]
    return found


def unfold(value: bytes, body_charset: str = "") -> str:
    """A field's value on one line, with single spaces. Encoded words are left as they are."""
    return decode_unlabelled(b" ".join(value.split()), body_charset)


def decode_words(value: str) -> str:
    """Decode RFC 2047 words, also inside other words and with a character split across two."""
    if "=?" not in value:
        return value
    lead, *rest = _ENCODED_WORD().split(value)
    runs: list[tuple[str, bytes]] = [("", lead.encode())]
    for at in range(0, len(rest), 4):
        label, scheme, text, gap = rest[at : at + 4]
        word = text.encode()
        data = decode_base64(word) if scheme in "bB" else binascii.a2b_qp(word, header=True)
        runs.append((label.lower(), data))
        if gap.strip() or at + 4 == len(rest):  # RFC 2047 6.2: a gap between two words is no space
            runs.append(("", gap.encode()))
    return "".join(
        decode(b"".join(data for _, data in group), label)
        for label, group in groupby(runs, key=lambda run: run[0])
    )


def addresses(value: str) -> list[Address]:
    """The mailboxes of an address field, with decoded names and lower-case addresses."""
    found = []
    for mailbox in _MAILBOX.findall(value):
        name, bracket, inside = mailbox.rpartition("<")
        address = _ADDRESS.search(inside)
        if not bracket:
            name = mailbox.replace(address[0], "") if address else mailbox
        local, domain = (address[1].lower(), address[2].lower()) if address else ("", "")
        found.append(Address(decode_words(name).strip(' "()'), local, domain))
    return found
