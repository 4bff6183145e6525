"""The options by which `doctor` and `release` are told of the mail server."""

from argparse import ArgumentParser
from pathlib import Path


def add_mta_options(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--postfix-config", type=Path, metavar="DIR", help="the folder of main.cf (MAIL_CONFIG)")
    add("--sendmail-config", type=Path, metavar="FILE", help="Sendmail's .cf file")
