"""`genremilter train --imap`"""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from genremilter.accounts import Account
from genremilter.cli.teaching import Labelled, teach
from genremilter.errors import Problem
from genremilter.feedback.imap.connection import FAILURES, explain
from genremilter.feedback.imap.existing import existing_mail
from genremilter.feedback.imap.looking import SOURCE
from genremilter.settings import Settings


def train_from_accounts(users: Sequence[str], settings: Settings) -> None:
    """An account that fails gets one line, and the others are still learned."""
    accounts = _chosen(users, settings)
    failed = []

    def complain(account: Account, cause: str) -> None:
        failed.append(account)
        print(f"genremilter: {account}: {cause}", file=sys.stderr)

    def read_all() -> Iterator[Labelled]:
        for account in accounts:
            try:
                for spam, message in existing_mail(account, settings, partial(complain, account)):
                    yield Labelled(settings.user_of(account.user), spam, message)
            except FAILURES as error:
                complain(account, explain(error))

    messages = read_all()
    if first := next(messages, None):
        teach(chain([first], messages), settings, source=SOURCE)
    elif not failed:
        raise Problem("found no messages, other than those that this filter filed itself")
    if failed:
        sys.exit(1)


def _chosen(users: Sequence[str], settings: Settings) -> list[Account]:
    if not settings.imap:
        raise Problem("--imap needs an [[imap]] account in the settings")
    known = {settings.user_of(account.user) for account in settings.imap}
    for user in users:
        if settings.user_of(user) not in known:
            raise Problem(f"no [[imap]] account for {user}")
    wanted = {settings.user_of(user) for user in users} or known
    return [account for account in settings.imap if settings.user_of(account.user) in wanted]
