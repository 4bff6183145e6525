"""Postfix, through postconf and its queue tools."""

import json
import re
from collections.abc import Container, Iterator
from pathlib import Path
from shlex import join
from typing import NamedTuple

from genremilter.errors import Problem
from genremilter.mta.held import Held
from genremilter.mta.programs import run_program


class Service(NamedTuple):
    """A line of master.cf."""

    name: str
    kind: str
    chroot: bool
    command: str
    overrides: dict[str, str]
    settings: dict[str, str]
    """Those of main.cf, with the overrides."""


class Postfix:
    def __init__(self, folder: Path) -> None:
        if not (folder / "main.cf").is_file():
            raise Problem(f"{folder}: expected Postfix's folder, with main.cf in it")
        self.folder = folder.absolute()

    def _run(self, program: str, *words: str) -> bytes:
        return run_program(program, "-c", self.folder, *words)

    def _postconf(self, option: str) -> list[str]:
        return self._run("postconf", option).decode(errors="replace").splitlines()

    def _assignments(self, option: str) -> dict[str, str]:
        pairs = (line.partition("=") for line in self._postconf(option))
        return {name.strip(): value.strip() for name, _, value in pairs}

    def services(self) -> list[Service]:
        main, overrides = self._assignments("-x"), self._assignments("-Px")
        default_chroot = "y" if main["compatibility_level"] == "0" else "n"
        services = []
        for line in self._postconf("-M"):
            name, kind, _, _, chroot, _, _, command, *_ = line.split()
            prefix = f"{name}/{kind}/"
            own = {k.removeprefix(prefix): v for k, v in overrides.items() if k.startswith(prefix)}
            chrooted = chroot.replace("-", default_chroot) == "y"
            services.append(Service(name, kind, chrooted, command, own, main | own))
        return services

    def command_to_set(self, service: Service, name: str, value: str) -> str:
        """For the administrator to run. It changes the file that the value now comes from."""
        if name in service.overrides:
            return self.command_to_override(service, name, value)
        return self._command("-e", f"{name} = {value}")

    def command_to_override(self, service: Service, name: str, value: str) -> str:
        value = re.sub(r"[\s,]+", ",", value)  # master.cf takes no spaces.
        return self._command("-P", f"{service.name}/{service.kind}/{name}={value}")

    def _command(self, *words: str) -> str:
        where = ("-c", str(self.folder))
        return f"{join(('postconf', *where, *words))} && {join(('postfix', *where, 'reload'))}"

    def held(self, only: Container[str] | None = None) -> Iterator[Held]:
        for line in self._run("postqueue", "-j").split(b"\n")[:-1]:
            entry = json.loads(line.decode(errors="replace"))
            queue_id = entry["queue_id"]
            if entry["queue_name"] != "hold" or (only is not None and queue_id not in only):
                continue
            try:
                header = self._run("postcat", "-hq", queue_id)
            except Problem as problem:
                if "No such file" not in str(problem):  # Or else it has just been released.
                    raise
            else:
                yield Held(queue_id, entry["arrival_time"], entry["sender"], header, None)

    def read(self, queue_id: str) -> bytes:
        return self._run("postcat", "-bhq", queue_id)

    def release(self, queue_id: str) -> None:
        self._run("postsuper", "-H", queue_id, "hold")

    def deliver(self, queue_id: str) -> None:
        """Only this one: flushing the whole queue would retry all deferred mail."""
        self._run("postqueue", "-i", queue_id)
