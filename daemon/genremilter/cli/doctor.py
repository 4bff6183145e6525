"""`genremilter doctor`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from genremilter.checks.daemon import check_daemon
from genremilter.checks.disk import check_disk
from genremilter.checks.dovecot import check_dovecot
from genremilter.checks.findings import Findings, Level, guarded, warning
from genremilter.checks.imap import check_imap
from genremilter.checks.model import check_model
from genremilter.checks.postfix import check_postfix
from genremilter.checks.sendmail import check_sendmail
from genremilter.checks.spool import check_spool
from genremilter.checks.store import check_store
from genremilter.cli.mta_options import add_mta_options
from genremilter.cli.terminal import printable
from genremilter.errors import Problem
from genremilter.mta.choice import HOW_TO_NAME, NOT_FOUND, choose_mta
from genremilter.mta.postfix import Postfix
from genremilter.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    add_mta_options(parser)
    parser.add_argument("--dovecot-config", type=Path, metavar="FILE", help="Dovecot's settings")


def run(arguments: Namespace, settings: Settings) -> None:
    faults = 0
    for subject, findings in _checks(arguments, settings):
        for level, text, fix in dict.fromkeys(guarded(findings)):  # Services share settings.
            print(f"{level:8} {subject}: {printable(text)}", flush=True)
            if fix:
                print(f"{'':8} fix: {printable(fix)}")
            faults += level is Level.FAULT
    if faults:
        raise Problem(f"found {faults} fault{'s' * (faults > 1)}")


def _checks(arguments: Namespace, settings: Settings) -> Iterator[tuple[str, Findings]]:
    yield "daemon", check_daemon(settings)
    if settings.filters_mail:
        yield "mta", _check_mta(arguments, settings)
    if settings.spool:
        yield "spool", check_spool(settings.spool, settings.state_dir)
    if settings.spool or arguments.dovecot_config:
        yield "dovecot", check_dovecot(arguments.dovecot_config, settings)
    if settings.imap:
        yield "imap", check_imap(settings)
    if not (settings.spool or settings.imap):
        fix = "set `spool` for the Dovecot plugin, or add [[imap]] accounts"
        yield "feedback", iter([warning("users' folder moves are not learned", fix)])
    yield "store", check_store(settings)
    yield "model", check_model(settings.state_dir)
    yield "disk", check_disk(settings)


def _check_mta(arguments: Namespace, settings: Settings) -> Findings:
    mta = choose_mta(arguments.postfix_config, arguments.sendmail_config)
    if mta is None:
        yield warning(NOT_FOUND, f"{HOW_TO_NAME}; other mail servers are not checked")
    elif isinstance(mta, Postfix):
        yield from check_postfix(mta, settings)
    else:
        yield from check_sendmail(mta, settings)
