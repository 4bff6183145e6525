"""Dovecot's settings, as `doveconf` prints them in 2.3 or 2.4. Some are passwords."""

import re
from pathlib import Path

from genremilter.checks.access import SystemUser, system_user
from genremilter.mta.programs import run_program


class Doveconf:
    def __init__(self, text: str) -> None:
        self._settings: list[tuple[tuple[str, ...], str, str]] = []
        sections: list[str] = []
        for line in map(str.strip, text.splitlines()):
            name, equals, value = (part.strip() for part in line.partition("="))
            if line.startswith("#"):
                continue
            if equals:
                self._settings.append((tuple(sections), name, value.strip('"')))
            elif line.endswith("{"):
                sections.append(line[:-1].strip())
            elif line == "}":
                del sections[-1:]

    @classmethod
    def read(cls, config: Path | None) -> "Doveconf":
        text = run_program("doveconf", "-n", *(("-c", config) if config else ()))
        return cls(text.decode(errors="replace"))

    def values(self, pattern: str) -> list[str]:
        """Of the settings whose names match, in any section."""
        return [value for _, name, value in self._settings if re.fullmatch(pattern, name)]

    def words(self, setting: str, protocol: str) -> set[str]:
        """A list is one value in 2.3, and a section of switches in 2.4."""
        words: set[str] = set()
        for sections, name, value in self._settings:  # A protocol's own come last.
            if any(s.startswith("protocol ") and s != f"protocol {protocol}" for s in sections):
                continue
            if name == setting:
                words = set(re.findall(r"[\w.-]+", value))
            elif sections[-1:] == (setting,):
                words = words | {name} if value == "yes" else words - {name}
        return words

    def mail_user(self) -> SystemUser:
        """The one that all mailboxes share, or else `nobody`, who stands for any user."""
        fields = " ".join(self.values("args|default_fields|override_fields"))
        uids, gids = (
            [
                *re.findall(rf"(?<!\S){kind}=([\w.-]+)(?!\S)", fields),
                *(name for name in self.values(f"(mail_)?{kind}") if "%" not in name),
            ]
            for kind in ("uid", "gid")
        )
        return system_user(uids[0] if uids else "nobody", gids[0] if gids else None)
