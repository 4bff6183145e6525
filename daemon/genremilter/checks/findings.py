"""What a check has to say."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from genremilter.errors import Problem


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAULT = "fault"


class Finding(NamedTuple):
    level: Level
    text: str
    fix: str = ""


Findings = Iterator[Finding]


def ok(text: str) -> Finding:
    return Finding(Level.OK, text)


def warning(text: str, fix: str) -> Finding:
    return Finding(Level.WARNING, text, fix)


def fault(text: str, fix: str) -> Finding:
    return Finding(Level.FAULT, text, fix)


def or_else(findings: Findings, all_clear: str) -> Findings:
    """The findings, or if there is none, the all-clear."""
    yield next(findings, ok(all_clear))
    yield from findings


def guarded(findings: Findings) -> Findings:
    """A check that cannot finish says so, and does not stop the others."""
    try:
        yield from findings
    except PermissionError as error:
        yield warning(f"not checked in full: {error.filename}: {error.strerror}", "run as root")
    except (Problem, OSError) as error:
        yield fault(f"cannot be checked: {error}", "mend that, and run `genremilter doctor` again")
