"""Simulated users. The method under test sees only their observations, never their rates."""

import random
from collections import deque
from typing import Protocol

from genremilter.model.lessons import Context, Example, Observation

Lesson = tuple[Example, Observation]

_DELAY = 200  # Messages between a delivery and the user's look at it.
_LOOKS = {Context.INBOX: 0.7, Context.JUNK: 0.3}


class User(Protocol):
    unjudged: int
    """How many messages at the start only train."""

    def receive(self, example: Example, label: bool | None, flagged: bool) -> list[Lesson]:
        """Deliver a message, which the user thinks is `label`. Returns what is observed by now."""


class Labeller:
    """Labels every message at once."""

    unjudged = 0

    def receive(self, example: Example, label: bool | None, flagged: bool) -> list[Lesson]:
        return [] if label is None else [(example, Observation(Context.LABEL, label))]


class Mover:
    """Labels the first messages. Then looks at some, and moves those that seem misfiled."""

    def __init__(self, warm_start: int, attention: float, seed: int) -> None:
        self.unjudged = warm_start
        self._attention = attention
        self._random = random.Random(seed)
        self._received = 0
        self._unread: deque[tuple[Example, bool | None, bool]] = deque()
        self._has_moved = False
        self._left_alone: deque[Lesson] = deque(maxlen=10 * _DELAY)

    def receive(self, example: Example, label: bool | None, flagged: bool) -> list[Lesson]:
        self._received += 1
        if self._received <= self.unjudged:
            return Labeller().receive(example, label, flagged)
        self._unread.append((example, label, flagged))
        return self._look(*self._unread.popleft()) if len(self._unread) > _DELAY else []

    def _look(self, example: Example, label: bool | None, flagged: bool) -> list[Lesson]:
        folder = Context.JUNK if flagged else Context.INBOX
        looks = self._random.random() < _LOOKS[folder] * self._attention
        if looks and label is not None and label != flagged:
            # Silence says something only of a user who has moved mail before and was active since.
            lessons = [*self._left_alone, (example, Observation(folder, label))]
            self._left_alone.clear()
            self._has_moved = True
            return lessons
        if self._has_moved:
            self._left_alone.append((example, Observation(folder, flagged)))
        return []
