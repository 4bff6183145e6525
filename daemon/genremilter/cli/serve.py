"""`genremilter serve`"""

from argparse import ArgumentParser, Namespace

from genremilter.server.serving import check_settings
from genremilter.server.supervisor import Supervisor
from genremilter.settings import ENGINES, Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--milter", metavar="SOCKET", help="unix:PATH, inet:HOST:PORT or none")
    parser.add_argument("--http", metavar="HOST:PORT", help="where /healthz and /metrics are")
    parser.add_argument("--workers", type=int, metavar="N", help="scoring processes")
    parser.add_argument("--engine", choices=ENGINES, help="what speaks the milter protocol")
    parser.add_argument(
        "--proxy",
        metavar="HOP",
        help="also filter as a proxy, at smtp:HOST:PORT, lmtp:HOST:PORT or lmtp:unix:PATH",
    )
    parser.add_argument("--next-hop", metavar="HOP", help="where the proxy hands mail on")
    parser.add_argument("--check", action="store_true", help="only check the settings")


def run(arguments: Namespace, settings: Settings) -> None:
    if arguments.check:
        check_settings(settings)
    else:
        Supervisor(settings, arguments.load_settings).run()
