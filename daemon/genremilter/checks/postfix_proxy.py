"""Whether the proxy is rightly set up as a Postfix content filter."""

from pathlib import Path

from genremilter.checks.access import system_user
from genremilter.checks.findings import Findings, fault, warning
from genremilter.checks.sockets import check_socket_access, host_and_port, leads_to, spelled
from genremilter.mta.postfix import Postfix, Service
from genremilter.settings import Settings, SocketAddress


def uses_proxy(server: Service, settings: Settings) -> bool:
    """After the queue, as a content filter, or before it."""
    after = server.settings["content_filter"].partition(":")[2]
    hops = (_address(server, hop) for hop in (after, server.settings["smtpd_proxy_filter"]) if hop)
    return any(settings.proxy and leads_to(hop, settings.proxy.address) for hop in hops)


def check_proxy(postfix: Postfix, services: list[Service], settings: Settings) -> Findings:
    if not (settings.proxy and settings.next_hop):
        yield fault("the proxy has nowhere to hand mail on", "set `next_hop`")
        return
    for server in (service for service in services if service.command == "smtpd"):
        if not uses_proxy(server, settings):
            continue
        if server.kind == "inet" and leads_to(settings.next_hop.address, _listening(server)):
            yield fault(
                f"mail loops: the next hop {spelled(settings.next_hop.address)} filters it again",
                postfix.command_to_override(server, "content_filter", ""),
            )
        elif transport := server.settings["content_filter"].partition(":")[0]:
            yield from _check_transport(postfix, services, transport)
        if isinstance(settings.proxy.address, Path):
            user = system_user(server.settings["mail_owner"])
            yield from check_socket_access(user, settings.proxy.address)


def _check_transport(postfix: Postfix, services: list[Service], name: str) -> Findings:
    client = next((each for each in services if (each.name, each.kind) == (name, "unix")), None)
    if client is None:
        yield fault(f"master.cf has no transport {name}", "add the one in plugin/postfix/master.cf")
    elif client.settings.get(xforward := f"{client.command}_send_xforward_command") == "no":
        yield warning(
            f"the transport {name} does not tell the proxy the client and the queue id",
            postfix.command_to_override(client, xforward, "yes"),
        )


def _address(server: Service, hop: str) -> SocketAddress | None:
    if hop.startswith("unix:"):
        return Path(server.settings["queue_directory"], hop.removeprefix("unix:"))
    return host_and_port(*hop.removeprefix("inet:").rpartition(":")[::2])


def _listening(server: Service) -> SocketAddress:
    return host_and_port(*server.name.rpartition(":")[::2]) or ("", 0)
