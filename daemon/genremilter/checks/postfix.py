"""Whether Postfix hands its mail to the daemon, and what it does while the daemon is down."""

import re
from pathlib import Path
from shlex import quote

from genremilter.checks.access import system_user
from genremilter.checks.findings import Finding, Findings, fault, or_else, warning
from genremilter.checks.postfix_proxy import check_proxy, uses_proxy
from genremilter.checks.sockets import check_socket_access, host_and_port, leads_to, spelled
from genremilter.mta.postfix import Postfix, Service
from genremilter.settings import Settings, SocketAddress

# An entry of smtpd_milters is an address, or one with settings of its own in braces.
_ENTRY = re.compile(r"\{\s*([^\s,}]+)([^}]*)\}|([^\s,]+)")
_OWN_ACTION = re.compile(r"default_action\s*=\s*(\w+)")
_PORT_25 = re.compile(r"(.*:)?(smtp|25)")


def check_postfix(postfix: Postfix, settings: Settings) -> Findings:
    yield from or_else(_troubles(postfix, settings), f"{postfix.folder} hands mail to the daemon")


def _troubles(postfix: Postfix, settings: Settings) -> Findings:
    services = postfix.services()
    servers = [service for service in services if service.command == "smtpd"]
    if not servers:
        yield fault("no smtpd takes mail", f"add one to {postfix.folder / 'master.cf'}")
        return
    milter = settings.milter
    by_milter = [server for server in servers if milter and _our_entry(server, milter)]
    by_proxy = [server for server in servers if uses_proxy(server, settings)]
    # Submission and the like may go without. Behind postscreen, port 25's smtpd is of type "pass".
    public = [each for each in servers if each.kind == "pass" or _PORT_25.fullmatch(each.name)]
    for server in public or ([] if by_milter or by_proxy else servers[:1]):
        if server not in by_milter + by_proxy:
            yield _unattached(postfix, server, settings)
    is_filtered = any(server.settings["content_filter"] for server in servers)
    for server in by_milter:
        assert milter
        yield from _check_milter(postfix, server, milter)
        takes_mail_back = is_filtered and server.overrides.get("content_filter") == ""
        if server in by_proxy or (takes_mail_back and server not in public):
            yield fault(
                f"mail passes genremilter twice by {server.name}, and loses its first verdict",
                postfix.command_to_override(server, "smtpd_milters", ""),
            )
    if by_proxy:
        yield from check_proxy(postfix, services, settings)


def _entries(server: Service) -> list[tuple[str, str]]:
    """Each milter's address and its own settings."""
    found = _ENTRY.findall(server.settings["smtpd_milters"])
    return [(braced or bare, own) for braced, own, bare in found]


def _is_switched_off(server: Service) -> bool:
    return "no_milters" in server.settings["receive_override_options"]


def _our_entry(server: Service, ours: SocketAddress) -> tuple[str, str] | None:
    entries = [] if _is_switched_off(server) else _entries(server)
    return next((entry for entry in entries if leads_to(_dialled(server, entry[0]), ours)), None)


def _dialled(server: Service, entry: str) -> SocketAddress | None:
    family, _, address = entry.partition(":")
    if family == "inet":
        return host_and_port(*address.rpartition(":")[::2])
    queue = Path(server.settings["queue_directory"])
    path = queue / (address.lstrip("/") if server.chroot else address)
    return None if server.chroot and not _is_inside(path, queue) else path


def _is_inside(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _unattached(postfix: Postfix, server: Service, settings: Settings) -> Finding:
    ours, queue = settings.milter, Path(server.settings["queue_directory"])
    trouble = f"mail that comes by {server.name} is not filtered"
    if not ours or (settings.proxy and not _entries(server)):
        return fault(f"{trouble}: no content filter leads to the proxy", "follow docs/proxy.md")
    if _is_switched_off(server):
        name = "receive_override_options"
        others = re.sub(r"no_milters[\s,]*", "", server.settings[name])
        return fault(f"{trouble}: it has no_milters", postfix.command_to_set(server, name, others))
    if not isinstance(ours, Path):
        entry = f"inet:{spelled(ours)}"
    elif _is_inside(ours, queue):
        entry = f"unix:{ours.resolve().relative_to(queue.resolve())}"
    elif server.chroot:
        inside = quote(str(queue / "genremilter"))
        return fault(
            f"{trouble}: smtpd runs in a chroot at {queue}, and {ours} lies outside it",
            f'set milter = "inet:127.0.0.1:11340", or move the socket to {inside}',
        )
    else:
        entry = spelled(ours)
    # An entry that spells the socket's whole path is the usual mistake in a chroot.
    listed = (found[0] for found in _ENTRY.finditer(server.settings["smtpd_milters"]))
    milters = [*(other for other in listed if other != spelled(ours)), entry]
    fix = postfix.command_to_set(server, "smtpd_milters", ", ".join(milters))
    return fault(f"{trouble}: smtpd_milters lacks {entry}", fix)


def _check_milter(postfix: Postfix, server: Service, ours: SocketAddress) -> Findings:
    entry, own = _our_entry(server, ours) or ("", "")
    if own_action := _OWN_ACTION.search(own):
        action, fix = own_action[1], "make that default_action=accept in smtpd_milters"
    else:
        action = server.settings["milter_default_action"]
        fix = postfix.command_to_set(server, "milter_default_action", "accept")
    if action == "reject":
        yield fault("while the daemon is down, mail is refused for good (reject)", fix)
    elif action != "accept":
        yield warning(f"while the daemon is down, no mail is delivered ({action})", fix)
    if isinstance(ours, Path):
        path = entry.partition(":")[2]
        yield from check_socket_access(
            system_user(server.settings["mail_owner"]),
            Path(path.lstrip("/") if server.chroot else path),
            Path(server.settings["queue_directory"]),
        )
