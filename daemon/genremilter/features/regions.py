"""Split a message into regions, whose statistics differ and so are kept apart (Kochanski 2.2.1).

Regions are what a scan stores, so everything that is scored or learned derives from them.
"""

from collections.abc import Collection

from genremilter.features.authentication import authentication_tokens
from genremilter.features.envelope import Envelope, envelope_tokens
from genremilter.features.fields import field_regions
from genremilter.features.links import link_regions
from genremilter.features.structure import structure_regions
from genremilter.message.reading import Message

Regions = dict[str, str]

# Raise this with any change to what regions hold or how they are hashed. Stored regions and
# weights of another version are then set aside, and the model retrains from stored messages.
FEATURE_VERSION = 1

# These list facts, each a token. The others hold running text.
TOKEN_REGIONS = frozenset(
    {"fields", "hosts", "structure", "lengths", "signs", "tricks", "envelope", "authentication"}
)

_OPENING_LENGTH = 3000
_OPENING_HEADER_LENGTH = 1500


def extract_regions(
    message: Message, envelope: Envelope | None = None, authserv_ids: Collection[str] = ()
) -> Regions:
    signs: set[str] = set()
    fields = {**message.fields, "subject": message.subject}
    header = "\n".join([f"{name}: {value}" for name, value in fields.items()])
    return {
        **field_regions(message, signs),
        "text": message.text,
        "hidden": message.hidden,
        "markup": message.markup,
        **link_regions(message, signs),
        **structure_regions(message, signs),
        "signs": " ".join(sorted(signs)),
        "tricks": " ".join(sorted(message.tricks)),
        "envelope": " ".join(envelope_tokens(envelope)) if envelope else "",
        "authentication": " ".join(authentication_tokens(message, authserv_ids)),
        "opening": f"{header[:_OPENING_HEADER_LENGTH]}\n\n{message.text}"[:_OPENING_LENGTH],
    }
