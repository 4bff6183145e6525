"""Regular expressions that most messages never need, and so a command should not wait for."""

import re
from collections.abc import Callable
from functools import cache
from typing import AnyStr


def lazy(pattern: AnyStr, flags: int = 0) -> Callable[[], re.Pattern[AnyStr]]:
    """A function that gives the compiled pattern."""
    return cache(lambda: re.compile(pattern, flags))
