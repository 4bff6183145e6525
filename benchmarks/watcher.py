"""What watching 200 Dovecot accounts costs, and how soon a move is evidence. It needs root."""

import os
import random
import statistics
import tempfile
import time
from pathlib import Path

import corpora

from rig import mail
from rig.dovecot import Dovecot
from rig.product import Daemon, Site, wait_for
from rig.watched import User, master_table

USERS = [f"user{number}@example.org" for number in range(200)]
MESSAGES_EACH = 10
IDLE_SECONDS = 10
MOVERS = 10


def process_fields(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def cpu_seconds(pids):
    ticks = sum(int(field) for pid in pids for field in process_fields(pid)[11:13])
    return ticks / os.sysconf("SC_CLK_TCK")


def connections(port):
    rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
    return sum(row[2].endswith(f":{port:04X}") and row[3] == "01" for row in rows)


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def seconds_to_evidence(user, source, target):
    known, uid = len(user.evidence()), user.uids(source)[-1]
    time.sleep(random.random())  # Out of step with the polls.
    start = time.monotonic()
    user.client.move([uid], target)
    wait_for(lambda: len(user.evidence()) > known)
    return time.monotonic() - start


def measure(site, dovecot, daemon):
    start = time.monotonic()
    wait_for(lambda: daemon.log().count(": watching") == len(USERS), 60)
    yield "First look at every account", f"{time.monotonic() - start:.0f} s"
    time.sleep(3)
    yield "Connections", connections(dovecot.port)
    (gatherer,) = daemon.pids("gatherer")
    server = children(int((dovecot.home / "run" / "master.pid").read_text()))
    groups = {"the gatherer": [gatherer], "Dovecot": server}
    before = {name: cpu_seconds(pids) for name, pids in groups.items()}
    time.sleep(IDLE_SECONDS)
    for name, pids in groups.items():
        share = (cpu_seconds(pids) - before[name]) / IDLE_SECONDS
        yield f"Idle CPU of {name}", f"{share:.0%} of a core"
    resident = int(process_fields(gatherer)[21]) * os.sysconf("SC_PAGE_SIZE")
    yield "Resident memory of the gatherer", f"{resident / 1e6:.0f} MB"
    delays = []
    for name in USERS[:: len(USERS) // MOVERS]:
        with User(site, dovecot, name) as user:
            delays.append(seconds_to_evidence(user, "INBOX", "Junk"))
            delays.append(seconds_to_evidence(user, "Junk", "INBOX"))
    yield "Move to evidence, median", f"{statistics.median(delays):.2f} s"
    yield f"Move to evidence, slowest of {len(delays)}", f"{max(delays):.2f} s"
    yield "Errors", int(daemon.metric("imap_errors_total"))


def main():
    with tempfile.TemporaryDirectory() as folder, Dovecot() as dovecot:
        dovecot.start()
        for user in USERS:
            dovecot.deliver(user, *(mail.sample("ham", number) for number in range(MESSAGES_EACH)))
        site = Site(folder)
        site.configure(master_table(site, USERS, dovecot.port))
        with Daemon(site) as daemon:
            corpora.print_table([f"{len(USERS)} accounts", ""], measure(site, dovecot, daemon))


if __name__ == "__main__":
    main()
