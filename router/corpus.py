"""The real mail that the router is trained and tested on, read from the corpora folder."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from genremilter.features.regions import Regions, extract_regions
from genremilter.message.reading import read_message

DEFAULT_CORPORA = Path(__file__).resolve().parents[2] / "shared" / "corpora"

_SPAMASSASSIN_SETS = ("easy-ham-1", "easy-ham-2", "hard-ham-1", "spam-1", "spam-2")
_RECENT_SETS = ("circuit-notices", "cwl-spam", "glitchy-spam", "sisimai-bounces")
SOURCES = {
    **{name: f"spamassassin/data/{name}.*" for name in _SPAMASSASSIN_SETS},
    **{name: f"recent/{name}/*.eml" for name in _RECENT_SETS},
    "templates": "templates/**/*.html",
}

_TEMPLATE_HEADER = b"MIME-Version: 1.0\nContent-Type: text/html; charset=utf-8\n\n"


@dataclass(frozen=True)
class Mail:
    digest: str
    """SHA-256 of the file."""
    source: str
    regions: Regions


def read_corpora(folder: Path, digests: Collection[str] | None = None) -> dict[str, Mail]:
    """Every message, or those with the given digests, by digest and in its order."""
    found = {}
    for source, content in _files(folder):
        digest = hashlib.sha256(content).hexdigest()
        if digests is None or digest in digests:
            regions = extract_regions(read_message(_as_message(source, content)))
            found[digest] = Mail(digest, source, regions)
    if missing := set(digests or ()) - set(found):
        raise SystemExit(f"{folder} lacks {len(missing)} of the labelled messages")
    return dict(sorted(found.items()))


def _files(folder: Path) -> Iterator[tuple[str, bytes]]:
    for source, pattern in SOURCES.items():
        for path in sorted(folder.glob(pattern)):
            yield source, path.read_bytes()


def _as_message(source: str, content: bytes) -> bytes:
    if source == "templates":
        return _TEMPLATE_HEADER + content
    return content.partition(b"\n")[2] if content.startswith(b"From ") else content
