"""What the Dovecot plugin costs a client, and how soon it teaches: python benchmarks/moves.py

It needs root, and Debian's dovecot-imapd, dovecot-lmtpd and dovecot-sieve. Run nothing beside it.
"""

import statistics
import tempfile
import time
from pathlib import Path

from corpora import ARRIVAL, print_table

from genremilter.replay.index import read_index
from rig import mail, mta
from rig.dovecot import Dovecot
from rig.plugin import start_with_plugin
from rig.product import Daemon, Site, wait_for

MESSAGES = 500
ROUNDS = 3
SINGLE_MOVES = 10


def seconds(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def summary(times):
    return f"{statistics.median(times):.2f}", f"{max(times):.2f}"


def client_waits(dovecot, messages, after_move):
    """For marking all the messages as read, and for moving them to Junk."""
    readings, moves = [], []
    for number in range(ROUNDS):
        user = f"user{number}"
        dovecot.deliver(user, *messages)
        with dovecot.login(user) as client:
            client.select_folder("INBOX")
            uids = client.search()
            readings.append(seconds(client.add_flags, uids, ["\\Seen"]))
            moves.append(seconds(client.move, uids, "Junk"))
        after_move()
    return summary(readings), summary(moves)


def until_learned(dovecot, daemon, user, raw):
    """Each move is another user's, or the shared model would soon stop believing them."""

    def score():
        return mta.scan(daemon.milter, raw).score

    def move():
        client.move(client.search(), "Junk")
        wait_for(lambda: score() != before)

    dovecot.deliver(user, raw)
    with dovecot.login(user) as client:
        client.select_folder("INBOX")
        before = score()
        return seconds(move)


def main():
    messages = [Path(entry.path).read_bytes() for entry in list(read_index(ARRIVAL))[:MESSAGES]]
    with Dovecot() as dovecot:
        plain = client_waits(dovecot.start(), messages, lambda: None)
    with tempfile.TemporaryDirectory() as folder, Dovecot() as dovecot:
        site, spool = Site(folder), dovecot.home / "spool"
        site.configure(f'spool = "{spool}"')
        ham, spam = (mail.write_folder(site.folder / name, name, range(300)) for name in mail.WORDS)
        site.run("train", "--ham", ham, "--spam", spam)
        start_with_plugin(dovecot, spool)
        with Daemon(site) as daemon:
            wait_for((spool / "held").exists)
            reports = (mail.sample("ham", 1000 + number) for number in range(SINGLE_MOVES))
            learning = [
                until_learned(dovecot, daemon, f"mover{n}", raw) for n, raw in enumerate(reports)
            ]
            hooked = client_waits(
                dovecot, messages, lambda: wait_for(lambda: not any((spool / "events").iterdir()))
            )
    print_table(
        ("Seconds", "Median", "Longest"),
        [
            (f"Mark {MESSAGES} messages as read, without the plugin", *plain[0]),
            (f"Mark {MESSAGES} messages as read, with it", *hooked[0]),
            (f"MOVE {MESSAGES} messages to Junk, without the plugin", *plain[1]),
            (f"MOVE {MESSAGES} messages to Junk, with it", *hooked[1]),
            ("From one move to the changed score", *summary(learning)),
        ],
    )


if __name__ == "__main__":
    main()
