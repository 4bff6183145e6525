"""Walk a MIME tree as a mail client does, in time linear in its size. Nothing here raises."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from genremilter.message import limits
from genremilter.message.canonical import rejoin_lines, unquote_from_lines
from genremilter.message.headers import (
    Fields,
    decode_words,
    first,
    parameters,
    split_header,
    unfold,
)
from genremilter.message.transfer import decode_body

_MEDIA_TYPE = re.compile(rb"[a-z0-9][\w.+-]{0,40}/[\w.+-]{1,80}")
_DASH_LINE = re.compile(rb"\n--(.*)")
_DASH_STRETCH = 1024
_MESSAGE_TYPES = ("message/rfc822", "message/global")
_SHOWN_TYPES = ("text/", "message/delivery-status", "message/feedback-report")
_SHORT_TYPE = 70  # Without a boundary or a file name, the same few recur.
_MOST_ENCODED_BYTES_PER_BYTE = 4


class Part:
    __slots__ = ("charset", "content", "filename", "media_type", "shown", "size")

    def __init__(self, media_type: str, charset: str) -> None:
        self.media_type = media_type
        self.charset = charset
        self.size = 0
        self.filename = ""
        self.content = b""
        """The decoded bytes of text that a client shows inline. Attachments are never decoded."""
        self.shown = True
        """False for an alternative that the client passes over."""


def _parse_type(value: bytes) -> tuple[str, str, Fields]:
    """The media type if it is valid, the charset and all parameters."""
    declared, named = _MEDIA_TYPE.match(value.lower()), parameters(value)
    charset = first(named, b"charset").decode("latin-1").strip("'").partition(" ")[0]
    return declared[0].decode() if declared else "", charset[:_SHORT_TYPE], named


_parse_short_type = lru_cache(maxsize=128)(_parse_type)


def _find_dash_lines(data: bytes, end: int) -> Iterator[re.Match[bytes]]:
    """Base64 has no dash, and one byte is sought so fast that attachments cost next to nothing."""
    stop = 0
    while (dash := data.find(b"-", stop, end)) >= 0:
        stop = data.find(b"\n", dash + _DASH_STRETCH, end)
        stop = end if stop < 0 else stop
        yield from _DASH_LINE.finditer(data, dash - 1, stop)


class _Source:
    """The bytes of a message up to `end`, with the lines that could be boundaries found once."""

    def __init__(self, data: bytes, end: int, passed: set[str]) -> None:
        self.data = data
        self._end = end
        self._passed = passed
        self._dash_lines: dict[bytes, list[tuple[int, int]]] | None = None

    def _index_dash_lines(self) -> dict[bytes, list[tuple[int, int]]]:
        spans: dict[bytes, list[tuple[int, int]]] = {}
        lines = _find_dash_lines(self.data, self._end)
        for line in islice(lines, limits.DASH_LINES):
            spans.setdefault(line[1].rstrip(), []).append(line.span())
        if next(lines, None):
            self._passed.add("dash-lines")
        return spans

    def _lines(self, text: bytes, start: int, end: int) -> list[tuple[int, int]]:
        if self._dash_lines is None:
            self._dash_lines = self._index_dash_lines()
        spans = self._dash_lines.get(text, [])
        low = bisect_left(spans, (start - 1, 0))
        return spans[low : min(bisect_left(spans, (end, 0)), low + limits.PARTS + 1)]

    def split(self, boundary: bytes, start: int, end: int) -> list[tuple[int, int]]:
        """The spans of a multipart's children (RFC 2046 5.1.1). It need not be closed."""
        openings = self._lines(boundary, start, end)
        if openings and (closings := self._lines(boundary + b"--", openings[0][1], end)):
            end = closings[0][0]
        openings = [span for span in openings if span[0] < end]
        ends = [line_start for line_start, _ in openings[1:]] + [end]
        return [(min(span[1] + 1, stop), stop) for span, stop in zip(openings, ends, strict=False)]


class _Walk:
    def __init__(self, passed: set[str]) -> None:
        self.parts: list[Part] = []
        self._passed = passed
        self._bytes_left = {"html": limits.TEXT_BYTES, "plain": limits.TEXT_BYTES}
        self._header_bytes_left = limits.HEADER_BYTES

    def visit(
        self, source: _Source, fields: Fields, start: int, end: int, depth: int, default: str
    ) -> None:
        content_type = first(fields, b"content-type")
        parse = _parse_short_type if len(content_type) < _SHORT_TYPE else _parse_type
        media_type, charset, named = parse(content_type)
        part = Part(media_type or default, charset)
        self.parts.append(part)
        encoding = first(fields, b"content-transfer-encoding").lower()

        if part.media_type.startswith("multipart/"):
            for boundary in named.get(b"boundary", ()):
                if spans := source.split(boundary.rstrip(), start, end):
                    self._visit_children(source, part, spans, depth + 1)
                    return
            part.media_type = "text/plain"  # Without a boundary, clients show the body as it is.
        if part.media_type in _MESSAGE_TYPES:
            if encoding in (b"base64", b"quoted-printable"):
                data = self._decode(source, start, end, encoding, "plain")
                start, end = 0, len(data)
                source = _Source(data, end, self._passed)
            self._visit_children(source, part, [(start, end)], depth + 1)
            return

        disposition = first(fields, b"content-disposition")
        filename = (disposition and first(parameters(disposition), b"filename")) or first(
            named, b"name"
        )
        part.filename = decode_words(unfold(filename, part.charset)) if filename else ""
        attached = depth > 0 and disposition.lower().startswith(b"attachment")
        if attached or not part.media_type.startswith(_SHOWN_TYPES):
            part.size = end - start
            return
        kind = "html" if part.media_type == "text/html" else "plain"
        part.content = unquote_from_lines(self._decode(source, start, end, encoding, kind))
        if "16" not in part.charset:  # In UTF-16 those bytes are halves of characters.
            part.content = part.content.rstrip()
        if b"delsp" in named and first(named, b"delsp").lower() == b"yes":  # RFC 3676 4.2
            part.content = part.content.replace(b" \n", b"")
        part.size = len(part.content)

    def _visit_children(
        self, source: _Source, parent: Part, spans: list[tuple[int, int]], depth: int
    ) -> None:
        if depth > limits.NESTING:
            self._passed.add("nesting")
            return
        children = []
        for start, end in spans:
            if len(self.parts) >= limits.PARTS:
                self._passed.add("parts")
                break
            fields, body = split_header(source.data, start, end, self._passed)
            self._header_bytes_left -= body - start
            if self._header_bytes_left < 0:
                self._passed.add("header-bytes")
                break
            in_digest = parent.media_type == "multipart/digest"  # RFC 2046 5.1.5
            before = len(self.parts)
            default = "message/rfc822" if in_digest else "text/plain"
            self.visit(source, fields, body, end, depth, default)
            children.append(self.parts[before:])
        if parent.media_type == "multipart/alternative" and children:
            chosen = max(reversed(children), key=_richness)  # RFC 2046 5.1.4: the last is best
            for child in children:
                for part in child:
                    part.shown &= child is chosen

    def _decode(self, source: _Source, start: int, end: int, encoding: bytes, kind: str) -> bytes:
        left = self._bytes_left[kind]
        stop = min(end, start + left * _MOST_ENCODED_BYTES_PER_BYTE)
        content = decode_body(rejoin_lines(source.data[start:stop]), encoding)
        if stop < end or len(content) > left:
            self._passed.add("text-bytes")
        self._bytes_left[kind] = max(0, left - len(content))
        return content[:left]


def _richness(alternative: list[Part]) -> tuple[bool, bool]:
    types = {part.media_type for part in alternative if part.content}
    return "text/html" in types, "text/plain" in types


def read_parts(data: bytes, fields: Fields, body: int, end: int, passed: set[str]) -> list[Part]:
    """Every part of the message whose `fields` end at `body`, containers included, in order."""
    walk = _Walk(passed)
    walk.visit(_Source(data, end, passed), fields, body, end, 0, "text/plain")
    return walk.parts
