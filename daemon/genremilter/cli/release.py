"""`genremilter release`"""

import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import closing
from functools import partial

from genremilter.cli.mta_options import add_mta_options
from genremilter.cli.teaching import Labelled, teach
from genremilter.cli.terminal import printable
from genremilter.errors import Problem
from genremilter.message.mailboxes import Stored
from genremilter.mta.choice import HOW_TO_NAME, NOT_FOUND, Mta, choose_mta
from genremilter.mta.held import Held
from genremilter.mta.quarantine import Quarantined, as_quarantined
from genremilter.settings import Settings
from genremilter.store.database import Database
from genremilter.store.records import ADMIN
from genremilter.store.scans import find_scan
from genremilter.store.sqlite_file import is_missing

_SENDER_WIDTH, _SUBJECT_WIDTH = 32, 70
_UNCERTAIN = "has no scan in the store, so something else may have put it on hold"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("queue_ids", nargs="*", metavar="QUEUE_ID", help="with none, list the quarantine")
    add("--force", action="store_true", help="also release mail that the list marks with ?")
    add_mta_options(parser)


def run(arguments: Namespace, settings: Settings) -> None:
    if not (mta := choose_mta(arguments.postfix_config, arguments.sendmail_config)):
        raise Problem(f"{NOT_FOUND}; {HOW_TO_NAME}")
    # mailq marks held mail with a "!", which is easily copied along.
    wanted = dict.fromkeys(queue_id.removesuffix("!") for queue_id in arguments.queue_ids)
    held = {each.queue_id: each for each in mta.held(wanted or None)}
    ours = {each.queue_id: each for each in _ours(list(held.values()), settings) if each}
    if not wanted:
        _list(sorted(ours.values(), key=lambda each: each.time))
        return
    for queue_id in wanted:  # All are checked before any is touched.
        if queue_id not in held:
            raise Problem(f"{printable(queue_id)} is not in quarantine")
        if queue_id not in ours:
            raise Problem(f"{queue_id} was put on hold by something else, and is left there")
        if not (ours[queue_id].certain or arguments.force):
            raise Problem(f"{queue_id} {_UNCERTAIN}; --force releases it all the same")
    released: list[Labelled] = []
    try:
        for queue_id in wanted:
            released.append(Labelled(ADMIN, False, _release(mta, queue_id)))
    finally:
        if released:
            _teach(released, settings)


def _ours(held: list[Held], settings: Settings) -> list[Quarantined | None]:
    try:
        if not is_missing(settings.store_url):
            with closing(Database(settings.store_url)) as database, database.reading() as reader:
                scan_of = partial(find_scan, reader, fingerprint=None)
                return [as_quarantined(each, scan_of) for each in held]
    except (Problem, OSError) as error:  # A broken store must not keep mail from its reader.
        print(f"genremilter: going on without the store: {error}", file=sys.stderr)
    return [as_quarantined(each, lambda _: None) for each in held]


def _release(mta: Mta, queue_id: str) -> Stored:
    raw = mta.read(queue_id)  # Once it is delivered, it is gone.
    mta.release(queue_id)
    try:
        mta.deliver(queue_id)
        print(f"released {queue_id}")
    except Problem as problem:
        print(f"released {queue_id}, which waits for the next queue run: {problem}")
    return Stored(queue_id, raw)


def _teach(released: list[Labelled], settings: Settings) -> None:
    try:
        teach(released, settings, source="release")
    except (Problem, OSError) as error:
        raise Problem(f"the mail is released, but learning from it failed: {error}") from None


def _list(messages: list[Quarantined]) -> None:
    if not messages:
        print("no mail is in quarantine")
        return
    width = max(len("queue id"), *(len(each.queue_id) for each in messages)) + 2
    print(f"{'queue id':{width}} {'time':16} {'score':>6}  {'sender':{_SENDER_WIDTH}} subject")
    for each in messages:
        name = each.queue_id if each.certain else f"{each.queue_id} ?"
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.time))
        score = "-" if each.score is None else f"{each.score:.1f}"
        sender = _shown(each.sender or "<>", _SENDER_WIDTH).ljust(_SENDER_WIDTH)
        print(f"{name:{width}} {when} {score:>6}  {sender} {_shown(each.subject, _SUBJECT_WIDTH)}")
    if not all(each.certain for each in messages):
        print(f"\n? {_UNCERTAIN}")


def _shown(text: str, width: int) -> str:
    text = printable(text)
    return text if len(text) <= width else f"{text[: width - 3]}..."
