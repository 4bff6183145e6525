"""What every learning method takes and gives."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Slots = NDArray[np.uint32]
"""The binary features that are present, as indexes into a table of weights."""


class Example(NamedTuple):
    genre: int
    slots: Mapping[str, Slots]
    content: Slots | None = None
    """A hash for each distinct word of the subject, and then of the text."""


class Context(StrEnum):
    """How a message's class came to be observed, which decides how far to believe it."""

    ADMIN = "admin"
    LABEL = "label"
    """A user was asked, or volunteered."""
    INBOX = "inbox"
    """We filed it there, and the user moved it out or left it."""
    JUNK = "junk"
    ASIDE = "aside"
    """A reply, say. We do not see the mail that got none, so no rate can be counted."""


class Witness(NamedTuple):
    """Whose word an observation is, and on what. The numbers are positive hashes."""

    user: int
    message: int
    day: int | None
    """None for an import, which the daily cap does not hold back."""


class Observation(NamedTuple):
    context: Context
    spam: bool
    """The label, or whether the message ended up in Junk."""
    correction: bool = False
    """The same person said the opposite before, and that was learned."""
    witness: Witness | None = None
    """None for an administrator, and for a replay's one user."""

    @property
    def silent(self) -> bool:
        return self.context is (Context.JUNK if self.spam else Context.INBOX)


class Method(Protocol):
    def score(self, example: Example) -> float:
        """The log-odds of spam."""

    def learn(self, example: Example, observation: Observation) -> None: ...

    def unready(self) -> str:
        """Why nothing may be flagged yet, or nothing."""
