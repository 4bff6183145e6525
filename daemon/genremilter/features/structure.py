"""What a message is made of: its MIME types, their lengths and its attachments."""

import re
from math import log2

from genremilter.features.tokens import token
from genremilter.message import limits
from genremilter.message.reading import Message

_FINE_STEPS_PER_DOUBLING = 8
_CAPTION_LENGTH = 100
_PARTS_DESCRIBED = 20
_FORWARD_SUBJECT = re.compile(r"\[?(fwd?|wg|tr|rv|enc|转发|пересл)\s*[:：]", re.I)


def _lengths(label: str, size: int) -> str:
    doublings = log2(size + 1)
    return f"{label}~{int(doublings)} {label}={int(doublings * _FINE_STEPS_PER_DOUBLING)}"


def structure_regions(message: Message, signs: set[str]) -> dict[str, str]:
    """The `structure`, `lengths` and `attachments` regions. What is odd is added to `signs`."""
    structure = {f"limit:{name}" for name in message.limits_passed}
    lengths = [_lengths("seen", len(message.text))]
    names = []
    for part in [part for part in message.parts if part.shown][:_PARTS_DESCRIBED]:
        structure.add(part.media_type)
        if part.charset:
            structure.add(token("charset", part.charset.lower()))
        if part.size:
            lengths.append(_lengths(part.media_type, part.size))
        if part.filename:
            names.append(part.filename)
            structure.add(token("file", part.filename.rpartition(".")[2].lower()))

    if len(message.text) < _CAPTION_LENGTH and (
        message.images or any(name.startswith("image/") for name in structure)
    ):
        signs.add("image-only")
    if "message/rfc822" in structure or _FORWARD_SUBJECT.match(message.subject):
        signs.add("forwarded")
    return {
        "structure": " ".join(sorted(structure)),
        "lengths": " ".join(lengths),
        "attachments": " ".join(names)[: limits.FIELD_WINDOW],
    }
