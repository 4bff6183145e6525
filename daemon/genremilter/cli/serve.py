"""`genremilter serve`"""

from argparse import ArgumentParser, Namespace

from genremilter.server.supervisor import Supervisor
from genremilter.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--milter", metavar="SOCKET", help="unix:PATH or inet:HOST:PORT")
    parser.add_argument("--http", metavar="HOST:PORT", help="where /healthz and /metrics are")
    parser.add_argument("--workers", type=int, metavar="N", help="scoring processes")
    parser.add_argument("--engine", choices=["native"], help="what speaks the milter protocol")


def run(arguments: Namespace, settings: Settings) -> None:
    Supervisor(settings).run()
