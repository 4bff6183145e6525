"""Sendmail, through its .cf file and its queue files (Installation and Operation Guide, B)."""

import os
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from genremilter.errors import Problem
from genremilter.mta.held import Held
from genremilter.mta.programs import run_program

# In both kinds of file, a line starts with a letter that says what it is, and may be folded.
_LINE = re.compile(rb"^(\w)(.*(?:\n[ \t].*)*)", re.M)
_CONDITION = re.compile(rb"^\?[^?]*\?")
_QUOTED_BYTE = re.compile(rb"\xff(.)", re.S)


def _lines(data: bytes, letter: bytes) -> list[bytes]:
    return [rest for first, rest in _LINE.findall(data) if first == letter]


def fields_of(text: str) -> dict[str, str]:
    """Of a list such as "S=inet:1@host, F=T". Sendmail reads only a name's first letter."""
    pairs = (field.strip().partition("=") for field in text.split(","))
    return {name[:1]: value.strip() for name, equals, value in pairs if equals}


class Sendmail:
    def __init__(self, config: Path) -> None:
        self.config = config.absolute()
        self._text = config.read_bytes()
        if not _lines(self._text, b"V"):
            raise Problem(f"{config}: expected sendmail.cf, which m4 makes from the .mc file")

    def options(self, name: str) -> list[str]:
        pairs = (os.fsdecode(line).partition("=") for line in _lines(self._text, b"O"))
        return [value.strip() for key, _, value in pairs if key.strip().lower() == name.lower()]

    def option(self, name: str) -> str:
        return ["", *self.options(name)][-1]

    def filters(self) -> dict[str, dict[str, str]]:
        """The fields of each milter that is defined, whether or not it is used."""
        lines = (os.fsdecode(line).partition(",") for line in _lines(self._text, b"X"))
        return {name.strip(): fields_of(rest) for name, _, rest in lines}

    @cached_property
    def _files(self) -> dict[str, Path]:
        """The control and data files by name. Queue groups lie below the one queue folder."""
        queue = Path(self.option("QueueDirectory") or "/var/spool/mqueue")
        queue = queue.parent if queue.name.endswith("*") else queue
        if not os.access(queue, os.R_OK | os.X_OK):
            raise Problem(f"cannot read Sendmail's queue {queue}; try as root")
        return {file.name: file for file in queue.rglob("[hd]f*") if file.is_file()}

    def held(self, only: Container[str] | None = None) -> Iterator[Held]:
        for queue_id in (name[2:] for name in self._files if name.startswith("hf")):
            if only is None or queue_id in only:
                with suppress(FileNotFoundError):  # It has just been released.
                    yield self._held(queue_id)

    def _held(self, queue_id: str) -> Held:
        control = _QUOTED_BYTE.sub(rb"\1", self._files[f"hf{queue_id}"].read_bytes())
        time, sender, reason = (
            b"".join(_lines(control, letter)[:1]).decode(errors="replace")
            for letter in (b"T", b"S", b"q")
        )
        header = b"".join(_CONDITION.sub(b"", line) + b"\n" for line in _lines(control, b"H"))
        return Held(queue_id, float(time or 0), sender.strip("<>"), header, reason)

    def read(self, queue_id: str) -> bytes:
        body = self._files.get(f"df{queue_id}")
        return self._held(queue_id).header + b"\n" + (body.read_bytes() if body else b"")

    def release(self, queue_id: str) -> None:
        run_program("sendmail", "-C", self.config, "-qQ", f"-qI{queue_id}", "-Q")
        if self._files[f"hf{queue_id}"].exists():  # Its status is 0 all the same.
            raise Problem("Sendmail has kept it in quarantine; try again")

    def deliver(self, queue_id: str) -> None:
        run_program("sendmail", "-C", self.config, f"-qI{queue_id}")
