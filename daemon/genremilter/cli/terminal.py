"""What the commands share in talking to a person."""

import argparse
import sys
from collections.abc import Callable, Iterable
from math import isfinite
from typing import TypeVar

from genremilter.errors import Problem
from genremilter.settings import LONGEST_USER

Item = TypeVar("Item")
Number = TypeVar("Number", int, float)


def printable(text: str) -> str:
    """Spell out control and direction characters, with which mail could drive a terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def progress(doing: str, items: Iterable[Item], total: int | None = None) -> Iterable[Item]:
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm  # Slow to import.

    tqdm.monitor_interval = 0  # No thread, so that forking stays safe.
    return tqdm(items, doing, total, leave=False, unit=" messages", delay=0.5)


def at_least(least: Number) -> Callable[[str], Number]:
    """An argument type: a number of the same kind, and no smaller."""

    def number(text: str) -> Number:
        value = type(least)(text)
        if not (isfinite(value) and value >= least):
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return value

    return number


def user_name(text: str) -> str:
    """The type of --user."""
    if not (text.strip() and text.isprintable() and len(text) <= LONGEST_USER):
        raise Problem(f"--user: expected an address (got {text[:LONGEST_USER]!a})")
    return text
