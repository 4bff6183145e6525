"""Split a message into regions, whose statistics differ and so are kept apart (Kochanski 2.2.1).

Regions are what a scan stores, so everything that is scored or learned derives from them.
"""

from collections.abc import Collection

from genremilter.features.authentication import authentication_tokens
from genremilter.features.domains import suffix_list
from genremilter.features.envelope import Envelope, envelope_tokens
from genremilter.features.fields import field_regions
from genremilter.features.links import link_regions
from genremilter.features.structure import structure_regions
from genremilter.message.charsets import decode
from genremilter.message.reading import Message, read_message

Regions = dict[str, str]

# Raise this with any change to what regions hold or how they are hashed. Stored regions and
# weights of another version are then set aside, and the model retrains from stored messages.
FEATURE_VERSION = 1

# These list facts, each a token. The others hold running text.
TOKEN_REGIONS = frozenset(
    {"fields", "hosts", "structure", "lengths", "signs", "tricks", "envelope", "authentication"}
)

_OPENING_LENGTH = 3000


def extract_regions(
    message: Message, envelope: Envelope | None = None, authserv_ids: Collection[str] = ()
) -> Regions:
    signs: set[str] = set()
    regions = field_regions(message, signs)
    regions |= {
        "text": message.text,
        "hidden": message.hidden,
        "markup": message.markup,
        **link_regions(message, signs),
        **structure_regions(message, signs),
        "signs": " ".join(sorted(signs)),
        "tricks": " ".join(sorted(message.tricks)),
        "envelope": " ".join(envelope_tokens(envelope)) if envelope else "",
        "authentication": " ".join(authentication_tokens(message, authserv_ids)),
    }
    return regions


def preload() -> None:
    """Load what otherwise loads on first use, so that forked workers share it and never wait."""
    suffix_list()
    read_message(b"Content-Type: text/html\n\n<font color=red>").digest()


def with_opening(regions: Regions, message: Message) -> Regions:
    """Add the message's first bytes, less what delivery adds.

    Only the paper's method reads them, so the daemon neither makes nor stores this region.
    """
    header = "\n".join([f"{name}: {value}" for name, value in message.fields.items()])
    first = next((part for part in message.parts if part.content), None)
    body = decode(first.content[:_OPENING_LENGTH], first.charset) if first else ""
    return regions | {"opening": f"{header}\n\n{body}"[:_OPENING_LENGTH]}
