"""Send many messages through Postfix while the daemon is abused. Run it as root.

Workers and the learner are killed at random, the settings are reloaded, good and bad, and the
state's disk fills and empties. It fails if a message is lost, duplicated or changed, or if the
daemon's memory grows.
"""

import os
import random
import re
import signal
import smtplib
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from argparse import ArgumentParser
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from rig import mail
from rig.postfix import Postfix, on_the_wire
from rig.product import Daemon, Site, wait_for

SENDERS = 4
DISK = "200m"
MOST_GROWTH = 1.1
MOST_IN_QUEUE = 500
OUR_LINE = re.compile(rb"^X-(?:Spam-Flag|Spam-Status|Genremilter-Id): .*\n", re.M)


@cache
def sample(number):
    return on_the_wire(mail.sample(("ham", "spam")[number % 2], 1000 + number) + b".\n..dots\n")


def message(number):
    return b"X-Soak: %d\r\n%b%d\r\n" % (number, sample(number % 1000), number)


class Sink(socketserver.ThreadingTCPServer):
    """An LMTP server that checks each message and keeps only its number."""

    daemon_threads = True
    block_on_close = False
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Delivery)
        self.arrived, self.changed, self.scored = [], [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def check(self, content):
        content = content[content.index(b"X-Soak: ") :]  # What is above is Postfix's Received.
        number = int(content[8 : content.index(b"\r")])
        content, fields = OUR_LINE.subn(b"", content)
        if content != message(number):
            self.changed.append(number)
        if fields == 3:
            self.scored.append(number)
        self.arrived.append(number)


class Delivery(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.wfile.write(b"220 sink\r\n")
        for command in self.rfile:
            if command == b"DATA\r\n":
                self.wfile.write(b"354 go on\r\n")
                lines = []
                while (line := self.rfile.readline()) != b".\r\n":
                    if not line:
                        return
                    lines.append(line.removeprefix(b"."))
                self.server.check(b"".join(lines))
            self.wfile.write(b"250 ok\r\n")


def send(postfix, numbers, accepted, may_send):
    """As a sending server would: again after a 4xx, and in short sessions."""
    retries = 0
    while numbers:
        wait_for(may_send, 120)
        try:
            with postfix.connect() as smtp:
                for number in numbers[-10:][::-1]:
                    smtp.sendmail("sender@example.net", "bob@example.org", message(number))
                    accepted.append(numbers.pop())
        except smtplib.SMTPResponseException as refusal:
            if refusal.smtp_code >= 500:
                raise
            retries += 1
    return retries


@contextmanager
def small_disk(folder):
    folder.mkdir()
    options = f"size={DISK},mode=700"
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


class Abuse:
    def __init__(self, daemon, seed):
        self.done = Counter()
        self._daemon = daemon
        self._chance = random.Random(seed)
        self._deck = []

    def strike(self):
        if not self._deck:  # Each kind comes once before any comes again.
            self._deck = [self.kill_worker, self.kill_learner, self.reload, self.reload_badly]
            self._deck += [self.fill_or_empty_disk, self.train]
            self._chance.shuffle(self._deck)
        blow = self._deck.pop()
        blow()
        self.done[blow.__name__.replace("_", " ")] += 1

    def kill_worker(self):
        # The first is spared, or no worker would live long enough to show a leak.
        self._kill(self._chance.choice(wait_for(lambda: self._daemon.pids("worker")[1:])))

    def kill_learner(self):
        self._kill(wait_for(lambda: self._daemon.pids("learner"))[-1])

    def reload(self):
        assert self._daemon.reload(f"lost_ham_cost = {self._chance.randint(50, 200)}")

    def reload_badly(self):
        assert not self._daemon.reload("lost_ham_cost = ")

    def train(self):
        """So that the learner has work to be killed in. On a full disk it fails."""
        spam = mail.sample("spam", self._chance.getrandbits(32))
        self._daemon.site.attempt("train", "--spam", "-", stdin=spam)

    def fill_or_empty_disk(self):
        filler = self._daemon.site.state / "filler"
        if filler.exists():
            filler.unlink()
            return
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while file.write(bytes(65536)):
                pass

    def _kill(self, pid):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def megabytes(pid):
    """A process's own memory, without the files that it maps."""
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def soak(folder, count, engine, seed):
    site = Site(folder / "site")
    with small_disk(site.state), Sink() as sink, Postfix() as postfix:
        site.run("train", "--index", mail.write_index(folder, 600))
        with Daemon(site, "--engine", engine) as daemon, ThreadPoolExecutor(SENDERS) as pool:
            postfix.start(daemon.milter, "lmtp:inet:[{}]:{}".format(*sink.server_address))
            lasting = {"supervisor": daemon.process.pid, "worker": daemon.pids("worker")[0]}
            memory = {name: [] for name in lasting}
            abuse, accepted = Abuse(daemon, seed), []
            stride = min(500, count // 12)

            def may_send():
                """Mail outruns neither the abuse nor the sink."""
                allowed = (abuse.done.total() + 2) * stride
                return len(accepted) < min(allowed, len(sink.arrived) + MOST_IN_QUEUE)

            senders = [
                pool.submit(send, postfix, [*range(first, count, SENDERS)], accepted, may_send)
                for first in range(SENDERS)
            ]
            for due in range(stride, count, stride):
                while len(accepted) < due and not all(sender.done() for sender in senders):
                    time.sleep(0.02)
                abuse.strike()
                for name, pid in lasting.items():
                    memory[name].append(megabytes(pid))
            retries = sum(sender.result() for sender in senders)
            with suppress(AssertionError):  # What is still missing then counts as lost.
                wait_for(lambda: len(set(sink.arrived)) == count, 120)
                wait_for(lambda: not postfix.queued(), 120)  # A duplicate would still be there.
            dropped = daemon.metric("scans_dropped_total")
        sink.shutdown()

    faults = {
        "lost": count - len(set(sink.arrived)),
        "duplicated": len(sink.arrived) - len(set(sink.arrived)),
        "changed": len(sink.changed),
    }
    figures = {"messages": count, **faults, "unscored": len(sink.arrived) - len(sink.scored)}
    figures |= {"sent again after a 4xx": retries, "scans dropped": int(dropped), **abuse.done}
    for name, samples in memory.items():
        quarter = len(samples) // 4  # The first is left for caches to fill.
        early, late = median(samples[quarter : 2 * quarter]), median(samples[-quarter:])
        figures[f"{name} MB, second and last quarter"] = f"{early:.1f}, {late:.1f}"
        faults[name] = late > early * MOST_GROWTH
    for name, figure in figures.items():
        print(f"{name}: {figure}")
    return not any(faults.values())


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("messages", type=int, nargs="?", default=100_000)
    parser.add_argument("--engine", choices=["native", "libmilter"], default="native")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.messages < 120:
        parser.error("send at least 120 messages")
    with tempfile.TemporaryDirectory(prefix="soak-") as folder:
        sys.exit(not soak(Path(folder), arguments.messages, arguments.engine, arguments.seed))


if __name__ == "__main__":
    main()
