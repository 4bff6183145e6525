"""Whether each watched account can be logged in to, and has a Junk folder."""

import stat
from collections import Counter
from shlex import quote

from genremilter.accounts import Account
from genremilter.checks.access import daemon_user
from genremilter.checks.findings import Findings, fault, guarded, or_else, warning
from genremilter.feedback.events import Folder
from genremilter.feedback.imap.connection import FAILURES, connect, disconnect, explain
from genremilter.feedback.imap.mailbox import Mailbox
from genremilter.settings import Settings

# A master user's wrong password must not be tried for every account: servers ban for that.
_MOST_FAILURES_IN_A_ROW = 3
_FIX = "correct the account's [[imap]] table or its password file; docs/imap.md explains them"


def check_imap(settings: Settings) -> Findings:
    yield from guarded(_check_password_files(settings))
    yield from or_else(_check_logins(settings), f"accounts that log in: {len(settings.imap)}")


def _check_password_files(settings: Settings) -> Findings:
    daemon = daemon_user(settings.state_dir)
    for file in sorted({account.password_file for account in settings.imap}):
        if not file.exists():
            continue  # The login says so.
        if file.stat().st_mode & stat.S_IROTH:
            fix = f"chown {daemon.name} {quote(str(file))} && chmod 600 {quote(str(file))}"
            yield warning(f"{file} is open to every user", fix)
        if closed := daemon.obstacle("r", file):
            change = f"chown {daemon.name}" if closed == file else "chmod a+x"
            fix = f"{change} {quote(str(closed))}"
            yield fault(f"the daemon's user {daemon.name} may not read {file}", fix)


def _check_logins(settings: Settings) -> Findings:
    failures: Counter[object] = Counter()
    untried = 0
    for account in settings.imap:
        table = account.host, account.port, account.password_file
        if failures[table] >= _MOST_FAILURES_IN_A_ROW:
            untried += 1
            continue
        try:
            if not _has_junk(account, settings):
                fix = "create one, or add its name to junk_folders"
                yield warning(f"{account}: found no Junk folder", fix)
            failures[table] = 0
        except FAILURES as error:
            failures[table] += 1
            yield fault(f"{account}: {explain(error)}", _FIX)
        except Exception as error:  # An answer that IMAPClient cannot parse may quote mail.
            yield fault(f"{account}: cannot read the answer ({type(error).__name__})", _FIX)
    if untried:
        yield warning(f"accounts not tried after those failures: {untried}", "mend those first")


def _has_junk(account: Account, settings: Settings) -> bool:
    client = connect(account)
    try:
        return Folder.JUNK in Mailbox(client, settings).folders().values()
    finally:
        disconnect(client)
