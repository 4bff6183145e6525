"""The daemon's log, on standard error. A reader that stalls costs lines, never mail."""

import logging
import os
import select
from collections.abc import Callable

_STANDARD_ERROR = 2
_LONGEST_LINE = select.PIPE_BUF - 1  # A pipe that polls as writable takes this much at once.


class Log(logging.Handler):
    def __init__(self, on_drop: Callable[[], None] = lambda: None) -> None:
        super().__init__()
        self._on_drop = on_drop
        self._poll = select.poll()
        self._poll.register(_STANDARD_ERROR, select.POLLOUT)

    def install(self) -> None:
        logging.basicConfig(
            handlers=[self], level=logging.WARNING, format="%(message)s", force=True
        )
        logging.getLogger("genremilter").setLevel(logging.INFO)

    def emit(self, record: logging.LogRecord) -> None:
        self.line(self.format(record))

    def line(self, text: str) -> None:
        """Cheaper than a logging record, for the line that every message gets."""
        try:
            if self._poll.poll(0):
                os.write(_STANDARD_ERROR, text.encode(errors="replace")[:_LONGEST_LINE] + b"\n")
                return
        except OSError:
            pass
        self._on_drop()
