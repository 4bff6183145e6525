"""The settings, from one TOML file and the command line. Anything wrong raises a Problem.

conf/genremilter.toml explains each one, and a test holds it to the defaults here.
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from ipaddress import IPv4Network, IPv6Network, ip_network
from math import isfinite
from pathlib import Path
from typing import Any, NamedTuple

from genremilter.accounts import Account, read_accounts
from genremilter.errors import Problem
from genremilter.lists import SenderList
from genremilter.model.decision import Action, Policy

SERVICE_CONFIG = Path("/etc/genremilter/genremilter.toml")
SERVICE_STATE = Path("/var/lib/genremilter")
LONGEST_USER = 320  # An address can be no longer, and a database key not much.
_TAG = re.compile(r"(?<=[^+@])\+[^@]*")

Networks = tuple[IPv4Network | IPv6Network, ...]
SocketAddress = Path | tuple[str, int]
ENGINES = ("native", "libmilter")
_SHORTEST_CLIENT_PREFIX = 7  # That of fc00::/7, the widest private network.


class Hop(NamedTuple):
    """One side of the proxy."""

    lmtp: bool
    address: SocketAddress


def _typed(value: object, kind: type | tuple[type, ...], expected: str) -> Any:
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        raise ValueError(f"expected {expected}")
    return value


def _text(value: object) -> str:
    return str(_typed(value or None, str, "text in quotes"))


def _switch(value: object) -> bool:
    return bool(_typed(value, bool, "true or false"))


def _positive(value: object) -> float:
    number = float(_typed(value, (int, float), "a number"))
    if not (isfinite(number) and number > 0):
        raise ValueError("expected a number above 0")
    return number


def _count(value: object) -> int:
    return int(_positive(_typed(value, int, "a whole number")))


def _path(value: object) -> Path:
    return Path(_text(value)).expanduser()


def _names(value: object) -> tuple[str, ...]:
    return tuple(_text(name).strip().lower() for name in _typed(value, list, "a list in [ ]"))


def _networks(value: object) -> Networks:
    return tuple(ip_network(name, strict=False) for name in _names(value))


def _senders(value: object) -> SenderList:
    return SenderList(_names(value))


def _host_and_port(value: object) -> tuple[str, int]:
    parsed = re.fullmatch(r"\[?([^\[\]\s]+?)\]?:(\d{1,5})", _text(value))
    if not parsed or int(parsed[2]) > 65535:
        raise ValueError("expected HOST:PORT")
    return parsed[1], int(parsed[2])


def _socket(value: object) -> SocketAddress | None:
    if value == "none":
        return None
    family, _, address = _text(value).partition(":")
    if family == "unix" and address:
        return _path(address)
    if family == "inet" and ":" in address:
        return _host_and_port(address)
    raise ValueError("expected unix:PATH or inet:HOST:PORT, or none")


def _engine(value: object) -> str:
    if value not in ENGINES:
        raise ValueError(f"expected {' or '.join(ENGINES)}")
    return str(value)


def _hop(value: object) -> Hop:
    parsed = re.fullmatch(r"(?:(smtp|lmtp):)?(?:unix:(.+)|(?:inet:)?(.+:\d+))", _text(value))
    if not parsed or re.match(r"[^\[].*:.*:", parsed[3] or ""):
        raise ValueError("expected smtp: or lmtp:, and then HOST:PORT or unix:PATH")
    return Hop(parsed[1] == "lmtp", _path(parsed[2]) if parsed[2] else _host_and_port(parsed[3]))


def _proxy_clients(value: object) -> Networks:
    networks = _networks(value)
    if any(network.prefixlen < _SHORTEST_CLIENT_PREFIX for network in networks):
        raise ValueError("that would be an open relay; list only this site's mail servers")
    return networks


def _store(value: object) -> str:
    if not re.fullmatch(r"sqlite:///[^:].*|postgres(ql)?://.*", _text(value)):
        raise ValueError("expected sqlite:///PATH or postgresql://USER@HOST/DATABASE")
    return str(value)


def _aliases(value: object) -> dict[str, str]:
    table = _typed(value, dict, "a [users] table")
    return {name: _text(user).lower() for user, names in table.items() for name in _names(names)}


def _user_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default) / "genremilter"


def _default_state_dir() -> Path:
    installed = os.path.exists(SERVICE_CONFIG) or os.path.exists(SERVICE_STATE)
    if os.access(SERVICE_STATE, os.W_OK) or (installed and os.geteuid() == 0):
        return SERVICE_STATE
    return _user_folder("XDG_STATE_HOME", ".local/state")


def _default_config() -> Path | None:
    candidates = (SERVICE_CONFIG, _user_folder("XDG_CONFIG_HOME", ".config") / "genremilter.toml")
    return next((path for path in candidates if os.access(path, os.R_OK)), None)


def _setting(parse: Callable[[object], object], default: object) -> Any:
    return field(default=parse(default), metadata={"parse": parse})


@dataclass(frozen=True)
class Settings:
    state_dir: Path = field(default_factory=_default_state_dir, metadata={"parse": _path})
    store: str = field(default="", repr=False, metadata={"parse": _store})
    retention_days: float = _setting(_positive, 30)
    store_megabytes: float = _setting(_positive, 2000)

    milter: SocketAddress | None = _setting(_socket, "inet:127.0.0.1:11340")
    http: tuple[str, int] = _setting(_host_and_port, "127.0.0.1:11341")
    workers: int = _setting(_count, 2)
    engine: str = _setting(_engine, "native")
    deadline_seconds: float = _setting(_positive, 2)

    proxy: Hop | None = field(default=None, metadata={"parse": _hop})
    next_hop: Hop | None = field(default=None, metadata={"parse": _hop})
    proxy_clients: Networks = _setting(_proxy_clients, ["127.0.0.0/8", "::1"])

    internal_networks: Networks = _setting(_networks, ["127.0.0.0/8", "::1"])
    relays: Networks = _setting(_networks, [])
    authserv_ids: tuple[str, ...] = _setting(_names, [])
    allow: SenderList = _setting(_senders, [])
    block: SenderList = _setting(_senders, [])

    spool: Path | None = field(default=None, metadata={"parse": _path})
    imap: tuple[Account, ...] = ()
    users: dict[str, str] = field(default_factory=dict, metadata={"parse": _aliases})
    """From each alias or login to its user."""
    junk_folders: tuple[str, ...] = _setting(_names, [])
    trash_folders: tuple[str, ...] = _setting(_names, [])
    silence_hours: float = _setting(_positive, 24)

    trial: bool = _setting(_switch, False)
    missed_spam_cost: float = _setting(_positive, 1)
    lost_ham_cost: float = _setting(_positive, 100)
    quarantine: bool = _setting(_switch, False)
    quarantined_ham_cost: float = _setting(_positive, 1000)
    reject: bool = _setting(_switch, False)
    rejected_ham_cost: float = _setting(_positive, 10_000)

    @property
    def store_url(self) -> str:
        return self.store or f"sqlite:///{self.state_dir / 'store.sqlite'}"

    @property
    def shares_store(self) -> bool:
        return self.store.startswith("postgres")

    @property
    def filters_mail(self) -> bool:
        return bool(self.milter or self.proxy)

    def user_of(self, address: str) -> str:
        """The one name of whoever has this address or login, whatever its case or +tag."""
        address = address.strip().lower()
        untagged = _TAG.sub("", address, count=1) if "+" in address else address
        return self.users.get(address) or self.users.get(untagged, untagged)

    @cached_property
    def policy(self) -> Policy:
        ham_costs = {Action.TAG: self.lost_ham_cost}
        if self.quarantine and not self.trial:
            ham_costs[Action.QUARANTINE] = self.quarantined_ham_cost
        if self.reject and not self.trial:
            ham_costs[Action.REJECT] = self.rejected_ham_cost
        return Policy(self.missed_spam_cost, ham_costs)


_PARSERS = {setting.name: setting.metadata.get("parse") for setting in fields(Settings)}


def load_settings(config: Path | None, **flags: object) -> Settings:
    """Read `config`, or the default file if there is one. Flags that are not None override it."""
    values: dict[str, Any] = {}
    if config := config or _default_config():
        for name, value in _read_toml(config).items():
            parse = _parse_accounts if name == "imap" else partial(_parse, name)
            values[name] = parse(value, f"{config}: {name}", config.parent)
    for name, value in flags.items():
        if value is not None:
            values[name] = _parse(name, value, f"--{name.replace('_', '-')}", Path())
    settings = Settings(**values)
    if settings.quarantine and settings.quarantined_ham_cost < settings.lost_ham_cost:
        raise Problem(f"{config}: quarantined_ham_cost: must be at least lost_ham_cost")
    if settings.reject and settings.rejected_ham_cost < settings.lost_ham_cost:
        raise Problem(f"{config}: rejected_ham_cost: must be at least lost_ham_cost")
    for entry in settings.allow.entries & settings.block.entries:
        raise Problem(f"{config}: {entry} is in both allow and block")
    return settings


def _read_toml(config: Path) -> dict[str, object]:
    import tomllib  # Slow to import.

    try:
        return tomllib.loads(config.read_text("utf-8-sig"))
    except OSError as error:
        raise Problem(f"{config}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise Problem(f"{config}: not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise Problem(f"{config}: {error}") from error


def _parse_accounts(tables: object, where: str, folder: Path) -> object:
    accounts: list[Account] = []
    for number, table in enumerate(tables if isinstance(tables, list) else [None], 1):
        try:
            accounts += read_accounts(table, folder)
        except ValueError as error:
            raise Problem(f"{where} {number}: {error}") from error
    return tuple(accounts)


def _parse(name: str, value: object, where: str, folder: Path) -> object:
    if not (parser := _PARSERS.get(name)):
        from difflib import get_close_matches

        hint = "".join(f"; did you mean {near}?" for near in get_close_matches(name, _PARSERS, 1))
        raise Problem(f"{where}: unknown setting{hint}")
    try:
        parsed = parser(value)
    except ValueError as error:
        # A URL may hold a password, and a list's error names its entry.
        shown = "" if name in ("store", "allow", "block") else f" (got {value!r})"
        raise Problem(f"{where}: {error}{shown}") from error
    if isinstance(parsed, Hop) and isinstance(parsed.address, Path):
        return parsed._replace(address=(folder / parsed.address).absolute())
    return (folder / parsed).absolute() if isinstance(parsed, Path) else parsed
