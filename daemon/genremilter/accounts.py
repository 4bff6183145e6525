"""The `[[imap]]` tables of the settings. A mistake raises ValueError, which quotes no password."""

from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

_PORTS = {"imaps": 993, "imap": 143}
_TEXT_KEYS = ("url", "password_file", "ca_file", "master_separator")


class Account(NamedTuple):
    user: str
    """Whose mailbox it is."""
    login: str
    """The same, or for a master user, both names."""
    host: str
    port: int
    implicit_tls: bool
    password_file: Path
    ca_file: Path | None

    def __str__(self) -> str:
        return f"{self.user} at {self.host}:{self.port}"


def read_accounts(table: object, folder: Path) -> list[Account]:
    """The one account of a table, or with `users`, those that its master user watches."""
    if not isinstance(table, dict):
        raise ValueError("expected [[imap]] tables")
    for key, value in table.items():
        if key not in (*_TEXT_KEYS, "users"):
            raise ValueError(f"unknown key {key}")
        texts = value if key == "users" and isinstance(value, list) else [value]
        if not all(text and isinstance(text, str) for text in texts) or (key == "users") != (
            texts is value
        ):
            raise ValueError(
                f"{key}: expected {'a list of names' if key == 'users' else 'text in quotes'}"
            )
    for key in ("url", "password_file"):
        if key not in table:
            raise ValueError(f"{key} is missing")
    url = urlsplit(table["url"])
    if url.password is not None:
        raise ValueError("url: put the password in password_file")
    if url.scheme not in _PORTS or not url.username or not url.hostname:
        raise ValueError("url: expected imaps://USER@HOST:PORT or imap://USER@HOST:PORT")
    name = unquote(url.username)
    files = {
        key: (folder / Path(table[key]).expanduser()).absolute()
        for key in ("password_file", "ca_file")
        if key in table
    }
    account = Account(
        name,
        name,
        url.hostname,
        url.port or _PORTS[url.scheme],
        url.scheme == "imaps",
        files["password_file"],
        files.get("ca_file"),
    )
    if "users" not in table:
        return [account]
    separator = table.get("master_separator", "*")
    return [
        account._replace(user=user, login=f"{user}{separator}{name}") for user in table["users"]
    ]
