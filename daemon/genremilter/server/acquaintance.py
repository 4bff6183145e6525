"""What passing mail shows of who knows whom, for the personal layers."""

import time

from genremilter.message.headers import first, split_header
from genremilter.personal.noting import correspondents, sighting
from genremilter.personal.sender import Sender
from genremilter.server.session import UNKNOWN_LOGIN, Arrival
from genremilter.settings import Settings
from genremilter.store.records import Note, Scan

_MOST_CORRESPONDENTS = 50  # Of one message. More are a mailing, not a conversation.
_REMEMBERED = 20_000
_REMEMBERED_SECONDS = 6 * 60 * 60
# RFC 3834, and what older vacation programs, list servers and redirects write.
_AUTOMATIC_FIELDS = (b"x-autoreply", b"x-autorespond", b"list-id", b"x-sieve-redirected-from")
_AUTOMATIC_PRECEDENCES = (b"bulk", b"junk", b"list", b"auto_reply")


class Acquaintance:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._seen: set[int] = set()
        self._seen_since = 0.0

    def from_outgoing(self, arrival: Arrival) -> list[Note]:
        envelope = arrival.envelope
        is_anonymous = not envelope.sender or arrival.login == UNKNOWN_LOGIN
        if is_anonymous or len(envelope.recipients) > _MOST_CORRESPONDENTS:
            return []
        if _is_automatic(arrival.raw):  # An answer to spam must not let the spammer through.
            return []
        return correspondents(self._writer(arrival), envelope.recipients, time.time())

    def from_incoming(self, sender: Sender | None, scan: Scan) -> list[Note]:
        """Most ham is from senders who wrote a moment ago, which the store need not hear again."""
        if not sender or scan.score >= 0 or scan.overruled or (mark := hash(sender)) in self._seen:
            return []
        if len(self._seen) > _REMEMBERED or scan.time > self._seen_since + _REMEMBERED_SECONDS:
            self._seen, self._seen_since = set(), scan.time
        self._seen.add(mark)
        notes = (
            sighting(each, scan.fingerprint, scan.time) for each in (sender, sender.whole_domain)
        )
        return [note for note in notes if note]

    def _writer(self, arrival: Arrival) -> str:
        """The login decides, or one user could plant trust in another's layer."""
        user_of = self._settings.user_of
        sender, login = user_of(arrival.envelope.sender), user_of(arrival.login)
        return sender if login in ("", sender.partition("@")[0]) else login


def _is_automatic(raw: bytes) -> bool:
    fields, _ = split_header(raw, 0, len(raw), set())
    return (
        first(fields, b"auto-submitted").lower() not in (b"", b"no")
        or first(fields, b"precedence").lower() in _AUTOMATIC_PRECEDENCES
        or any(name in fields for name in _AUTOMATIC_FIELDS)
    )
