"""Whether Sendmail hands its mail to the daemon, and what it does while the daemon is down."""

import re
import stat
from pathlib import Path
from shlex import quote

from genremilter.checks.access import system_user
from genremilter.checks.findings import Findings, fault, or_else, warning
from genremilter.checks.sockets import check_socket_access, host_and_port, leads_to, to_dial
from genremilter.mta.sendmail import Sendmail, fields_of
from genremilter.settings import Settings, SocketAddress

_REBUILD = "in sendmail.mc, rebuild the .cf file, and reload Sendmail"


def check_sendmail(sendmail: Sendmail, settings: Settings) -> Findings:
    if not settings.milter:
        yield fault("Sendmail needs the milter, which is off", "remove `milter` from the settings")
        return
    all_clear = f"{sendmail.config} hands mail to the daemon"
    yield from or_else(_troubles(sendmail, settings.milter), all_clear)


def _troubles(sendmail: Sendmail, ours: SocketAddress) -> Findings:
    filters = sendmail.filters()
    name = next((n for n in filters if leads_to(_dialled(filters[n].get("S", "")), ours)), None)
    if name is None:
        line = f"INPUT_MAIL_FILTER(`genremilter', `S={_spelled(ours)}')"
        yield fault(f"no mail filter has the socket {_spelled(ours)}", f"put {line} {_REBUILD}")
        return
    if not _is_used(sendmail, name):
        fix = f"add it to confINPUT_MAIL_FILTERS, or the port's InputMailFilters, {_REBUILD}"
        yield fault(f"the filter {name} is defined, but mail does not pass it", fix)
    flags, fix = filters[name].get("F", ""), f"take F= out of the filter {name} {_REBUILD}"
    if "R" in flags:
        yield fault("while the daemon is down, mail is refused for good (F=R)", fix)
    elif flags:
        yield warning(f"while the daemon is down, no mail is delivered (F={flags})", fix)
    if isinstance(ours, Path):
        user, _, group = sendmail.option("RunAsUser").partition(":")
        yield from check_socket_access(system_user(user or "root", group), ours)
        yield from _check_folders(sendmail, ours)


def _check_folders(sendmail: Sendmail, socket: Path) -> Findings:
    """Sendmail will not start if others could put their own socket in this one's place."""
    excused = "groupwritabledirpathsafe" in " ".join(sendmail.options("DontBlameSendmail")).lower()
    unsafe = stat.S_IWOTH if excused else stat.S_IWOTH | stat.S_IWGRP
    for folder in filter(Path.exists, socket.parents):
        mode = folder.stat().st_mode
        if mode & unsafe and not mode & stat.S_ISVTX:
            trouble = f"Sendmail calls the socket unsafe, because others may write to {folder}"
            yield fault(trouble, f"chmod go-w {quote(str(folder))}")


def _is_used(sendmail: Sendmail, name: str) -> bool:
    """On port 25, or if there is none, on some port. A port's own list replaces the general one."""
    ports = [fields_of(port) for port in sendmail.options("DaemonPortOptions")] or [{}]
    public = [port for port in ports if port.get("P", "25") in ("25", "smtp")]
    general = sendmail.option("InputMailFilters")
    used = (name in re.split(r"[\s,;]+", port.get("I", general)) for port in public or ports)
    return all(used) if public else any(used)


def _dialled(socket: str) -> SocketAddress | None:
    family, _, address = socket.rpartition(":") if socket[:1] == "/" else socket.partition(":")
    if not family.startswith("inet"):
        return Path(address)
    port, _, host = address.partition("@")
    return host_and_port(host.replace("IPv6:", ""), port)


def _spelled(address: SocketAddress) -> str:
    if isinstance(address, Path):
        return f"unix:{address}"
    host, port = to_dial(address)
    return f"{'inet6' if ':' in host else 'inet'}:{port}@{host}"
