"""Tell systemd how the daemon is, as in sd_notify(3). Without NOTIFY_SOCKET it does nothing."""

import os
import socket
import time
from contextlib import suppress


class Notifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        patience = os.environ.get("WATCHDOG_USEC", "")
        self._interval = int(patience) / 1e6 / 3 if patience.isdecimal() else None
        self._due = 0.0

    def ready(self, status: str) -> None:
        self._send("READY=1", f"STATUS={' '.join(status.split())}")

    def reloading(self) -> None:
        self._send("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def alive(self) -> None:
        """Call it often. It sends only as often as the watchdog needs."""
        if self._interval and time.monotonic() > self._due:
            self._due = time.monotonic() + self._interval
            self._send("WATCHDOG=1")

    def _send(self, *lines: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.settimeout(1)
                sender.sendto("\n".join(lines).encode(errors="replace"), self._address)
