"""Remember what recurs in mail, in a bounded number of bytes."""

from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_LARGEST_SHARE = 8


class Cache(dict[Key, Value]):
    """A dict that starts afresh when it is full, so that a hit costs one look-up and no more."""

    __slots__ = ("_capacity", "_room")

    def __init__(self, kilobytes: int) -> None:
        self._capacity = self._room = kilobytes * 1024

    def keep(self, key: Key, value: Value, size: int) -> Value:
        """`size` is about the bytes that the key and the value take. Returns the value."""
        if size * _LARGEST_SHARE <= self._capacity:
            if size > self._room:
                self.clear()
                self._room = self._capacity
            self._room -= size
            self[key] = value
        return value
