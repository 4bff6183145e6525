"""One MTA connection, whatever the engine: it gathers each message and has it screened."""

from collections.abc import Callable
from typing import NamedTuple

from genremilter.features.envelope import Envelope, IPAddress
from genremilter.message import limits
from genremilter.model.decision import Action
from genremilter.server.origin import parse_client

FLAG_FIELD, STATUS_FIELD = "X-Spam-Flag", "X-Spam-Status"
TRIAL_FIELD, ID_FIELD = "X-Genremilter-Status", "X-Genremilter-Id"
OUR_FIELDS = (FLAG_FIELD, STATUS_FIELD, TRIAL_FIELD, ID_FIELD)
REFUSAL = "550 5.7.1 Message refused as spam"  # No "%": MTAs read a reply as a format.
UNKNOWN_LOGIN = "?"
QUARANTINE_REASON = "genremilter: spam"

_OUR_FIELDS = {name.lower().encode(): name for name in OUR_FIELDS}
_LONGEST_WORD = 320
_MOST_RECIPIENTS = 1000


class Arrival(NamedTuple):
    queue_id: str
    envelope: Envelope
    login: str
    """Of a client that has authenticated."""
    raw: bytes


class Ruling(NamedTuple):
    action: Action = Action.PASS
    fields: tuple[tuple[str, str], ...] = ()
    replaced: tuple[str, ...] = OUR_FIELDS
    """The fields whose incoming copies are removed."""


Screen = Callable[[Arrival], Ruling]


def _word(data: bytes) -> str:
    return data[:_LONGEST_WORD].replace(b"\0", b"").decode(errors="replace")


class Session:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._client: IPAddress | None = None
        self._helo = ""
        self.reset()

    def reset(self) -> None:
        """Forget the message in hand."""
        self.in_message = False
        self.queue_id = b""
        self.login = b""
        self._sender = ""
        self._recipients: list[str] = []
        self._header: list[bytes] = []
        self._body: list[bytes] = []
        self._header_room = limits.HEADER_BYTES
        self._body_room = limits.RAW_BYTES
        self._forged: dict[str, int] = {}

    def connect(self, address: bytes) -> None:
        self._client, self._helo = parse_client(_word(address)), ""

    def helo(self, name: bytes) -> None:
        self._helo = _word(name)

    def mail(self, sender: bytes) -> None:
        self.in_message = True
        self._sender = _word(sender).strip("<>")

    def recipient(self, address: bytes) -> None:
        if len(self._recipients) < _MOST_RECIPIENTS:
            self._recipients.append(_word(address).strip("<>"))

    def header(self, name: bytes, value: bytes) -> None:
        if ours := _OUR_FIELDS.get(name.lower().rstrip()):
            self._forged[ours] = self._forged.get(ours, 0) + 1
        elif self._header_room >= 0:  # One field too many is kept, so that the excess shows.
            line = name + b": " + value[: limits.HEADER_BYTES]
            self._header.append(line)
            self._header_room -= len(line) + 1

    def headers(self, fields: list[bytes]) -> None:
        """Each is a name, a NUL and a value."""
        joined = b"\n".join(fields)
        lowered = joined.lower()
        is_usual = joined.count(0) == len(fields) and len(joined) + len(fields) < self._header_room
        if is_usual and not any(name in lowered for name in _OUR_FIELDS):
            self._header.append(joined.replace(b"\0", b": "))
            self._header_room -= len(self._header[-1]) + 1
        else:
            for field in fields:
                self.header(*field.partition(b"\0")[::2])

    def body(self, chunk: bytes) -> None:
        if self._body_room >= 0:
            self._body.append(chunk)
            self._body_room -= len(chunk)

    def end(self) -> tuple[list[tuple[str, int]], Ruling]:
        """The copies of our fields to delete, by name and number, and what to do with the rest."""
        envelope = Envelope(self._client, self._helo, self._sender, tuple(self._recipients))
        raw = b"".join([b"\n".join([*self._header, b""]), b"\n", *self._body])
        arrival = Arrival(_word(self.queue_id), envelope, _word(self.login), raw)
        copies = self._forged
        self.reset()
        ruling = self._screen(arrival)
        # Last first: Postfix renumbers the copies after each deletion.
        names = [name for name in copies if name in ruling.replaced]
        return [(name, n) for name in names for n in range(copies[name], 0, -1)], ruling
