"""Our cost beside the peers', in one run: python benchmarks/speed.py [SECTION...]

It needs root, and Debian's rspamd, redis-server, bogofilter and iproute2. Run nothing beside it.
The code was profiled on the even-numbered messages of each corpus, so these are the odd ones.
"""

import base64
import os
import random
import shutil
import smtplib
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from corpora import ARRIVAL, RECENT, print_table, write_index
from peers import LEARN_PORT, MILTER_PORT, Bogofilter, Rspamd, isolate

from costs import (
    HEADING,
    command,
    compare,
    cpu_seconds,
    family,
    memory_megabytes,
    row,
    seconds,
    through_milter,
)
from genremilter.message.mailboxes import read_file
from genremilter.replay.index import read_index
from rig import mail
from rig.people import junk
from rig.postfix import Sink, on_the_wire
from rig.product import Daemon, Site, free_port, wait_for

OLD, NEW = read_index(ARRIVAL), read_index(RECENT)
BULK = 50_000


class Bench:
    """We and the peers, all trained on the whole SpamAssassin corpus."""

    def __init__(self, folder, servers):
        self.folder, self.site = folder, Site(folder / "site")
        self.rspamd_start = seconds(partial(self._start_rspamd, servers))
        self.rspamd_pids = family(os.getpid())[1:]
        self.bogofilter = Bogofilter(folder).command
        self.bogofilter_learning = sum(
            command([*self.bogofilter, flag, "-b"], _paths(e for e in OLD if e.spam == spam))[0]
            for spam, flag in ((True, "-s"), (False, "-n"))
        )
        self.rspamd_learning = self.rspamd_learns(OLD)
        self.learning = command(self.site.command("train", "--index", ARRIVAL))[0]
        self.mail = {
            "2002 mail": self.index("old", OLD[1::2]),
            "recent mail": self.index("new", NEW[1::2]),
            "10 MB mail": self._large_mail(),
        }
        self.warm_up = self.index("warm", [*OLD[:1000:2], *NEW[:200:2]])

    def _start_rspamd(self, servers):
        self._rspamd = Rspamd(self.folder, servers, rules=False, learn_all=True)

    def index(self, name, entries):
        return write_index(self.folder / name, entries)

    def _large_mail(self):
        data = base64.encodebytes(random.Random(1).randbytes(7_400_000)).decode()
        attachment = f"Content-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n{data}"
        (self.folder / "large").write_bytes(
            mail.multipart("\nThe minutes are attached.", attachment)
        )
        return self.index("larges", [OLD[0]._replace(path=self.folder / "large")] * 24)

    def rspamd_learns(self, entries):
        before = cpu_seconds(self.rspamd_pids)
        for entry in entries:
            self._rspamd.train(Path(entry.path), ("ham", "spam")[entry.spam])
        return cpu_seconds(self.rspamd_pids) - before

    def rspamd_scans(self, index):
        roots = [pid for pid in self.rspamd_pids if _parent(pid) == os.getpid()]
        return through_milter(f"inet:127.0.0.1:{MILTER_PORT}", roots, index)

    def scans(self, index, *options):
        """By a fresh daemon, so that its caches have seen none of these messages."""
        with Daemon(self.site, *options) as daemon:
            through_milter(daemon.milter, [], self.warm_up)
            figures = through_milter(daemon.milter, [daemon.process.pid], index)
            assert daemon.metric("unscored_total") == daemon.metric("scans_dropped_total") == 0
        return figures

    def copy_of_site(self):
        site = Site(tempfile.mkdtemp(dir=self.folder))
        shutil.copytree(self.site.state, site.state)
        return site


def _paths(entries):
    return "".join(f"{entry.path}\n" for entry in entries).encode()


def _parent(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def milter(bench):
    for name, index in bench.mail.items():
        units = {f"Milter, CPU a message, {name}; rspamd": "ms", "The same, p99 latency": "ms"}
        yield from compare(units, partial(bench.scans, index), partial(bench.rspamd_scans, index))
    with Daemon(bench.site) as daemon:
        for index in (ARRIVAL, RECENT):
            through_milter(daemon.milter, [], index)
        daemon.get("/metrics")
        sizes = [*map(memory_megabytes, (family(daemon.process.pid), bench.rspamd_pids))]
    yield row("Memory (PSS); rspamd and Redis", [sizes], "MB")


def other_ways_in(bench):
    index = bench.mail["2002 mail"]
    theirs = partial(bench.rspamd_scans, index)
    ours = partial(bench.scans, index, "--engine", "libmilter")
    units = {"libmilter engine, CPU a message; rspamd": "ms", "The same, p99 latency": "ms"}
    yield from compare(units, ours, theirs)
    yield from compare(
        {"Proxy, CPU a message; rspamd's milter": "ms"}, partial(_proxy, bench), theirs
    )


def _proxy(bench):
    site, sink, port = bench.copy_of_site(), Sink(), free_port()
    site.configure("internal_networks = []")
    sink.start()
    hops = ("--proxy", f"smtp:127.0.0.1:{port}", "--next-hop", f"lmtp:127.0.0.1:{sink.port}")
    messages = [on_the_wire(read_file(entry.path)).replace(b"\r\r", b"\r") for entry in OLD[1::6]]
    with Daemon(site, *hops) as daemon:
        before = cpu_seconds(family(daemon.process.pid))
        for raw in messages:
            with smtplib.SMTP("127.0.0.1", port, "client.example.net") as smtp:
                smtp.sendmail("sender@example.net", ["bob@example.org"], raw)
        time.sleep(0.7)
        spent = cpu_seconds(family(daemon.process.pid)) - before
    sink.stop()
    return [1000 * spent / len(messages)]


def floor(bench):
    def idle(index, *words):
        program = [sys.executable, Path(__file__).with_name("idle_milter.py"), *words]
        with subprocess.Popen(program, stdout=subprocess.PIPE, text=True) as process:
            try:
                address = process.stdout.readline().strip()
                through_milter(address, [], bench.warm_up)
                return through_milter(address, [process.pid], index)
            finally:
                process.terminate()

    for name in ("2002 mail", "recent mail"):
        index = bench.mail[name]
        for doing, words in (("does nothing", ()), ("only reads", ("read",))):
            units = {f"A milter that {doing}, CPU, {name}; rspamd": "ms"}
            yield from compare(
                units, partial(idle, index, *words), partial(bench.rspamd_scans, index)
            )


def bulk(bench):
    for name, entries in (
        ("50,000 of 2002", list(islice(cycle(OLD[1::2]), BULK))),
        (f"{len(NEW[1::2])} recent messages", NEW[1::2]),
        ("10 MB mail", read_index(bench.mail["10 MB mail"])),
    ):
        yield from compare(
            {f"`classify` of {name}, CPU; `bogofilter -b`": "s", "The same, wall time": "s"},
            partial(
                command, bench.site.command("classify", "--index", bench.index("all", entries))
            ),
            partial(command, [*bench.bogofilter, "-T", "-b"], _paths(entries)),
        )

    def per_message(*figures):
        return [[1000 * figure / len(OLD) for figure in figures]]

    yield row(
        "`train`, CPU a message; rspamd", per_message(bench.learning, bench.rspamd_learning), "ms"
    )
    for name in ("rebuild", "replay"):
        ours = command(bench.site.command(name, *[ARRIVAL] * (name == "replay")))[0]
        yield row(
            f"`{name}`, CPU a message; the same", per_message(ours, bench.rspamd_learning), "ms"
        )


def feedback(bench):
    def from_spool(entries):
        site = bench.copy_of_site()
        site.configure('spool = "spool"')
        with Daemon(site) as daemon:
            wait_for((site.folder / "spool/events").is_dir)
            before = cpu_seconds(family(daemon.process.pid))
            for number, entry in enumerate(entries):
                junk(site, read_file(entry.path), f"user{number % 100}@example.org")
            wait_for(lambda: not any((site.folder / "spool/events").iterdir()), 120)
            time.sleep(1)
            return [1000 * (cpu_seconds(family(daemon.process.pid)) - before) / len(entries)]

    entries = [entry for entry in OLD[1::2] if entry.spam]
    yield from compare(
        {"A move from the spool, CPU; rspamd's learning": "ms"},
        partial(from_spool, entries),
        lambda: [1000 * bench.rspamd_learns(entries) / len(entries)],
    )


def one_message(bench):
    def wall(words):
        return command(words)[1:]

    path, users = OLD[-1].path, iter(range(100))
    numpy = partial(wall, [sys.executable, "-c", "import numpy"])
    for name, words in {
        "`classify` of one message": lambda: ("classify", path),
        "`report` of one": lambda: ("report", "ham", "--user", f"user{next(users)}", path),
        "`explain` of one": lambda: ("explain", path),
        "`status`": lambda: ("status",),
    }.items():
        units = {f'{name}, wall time; `python -c "import numpy"`': "s"}
        yield from compare(units, lambda words=words: wall(bench.site.command(*words())), numpy, 7)
    with ExitStack() as stack:
        started = seconds(lambda: stack.enter_context(Daemon(bench.site)))
    yield row("Start-up to the first verdict; rspamd's", [(started, bench.rspamd_start)], "s")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with Daemon(bench.site) as daemon:
        yield from compare(
            {"`/metrics`; rspamd's": "ms"},
            lambda: [1000 * seconds(partial(daemon.get, "/metrics"))],
            lambda: [
                1000 * seconds(partial(opener.open, f"http://127.0.0.1:{LEARN_PORT}/metrics"))
            ],
            7,
        )


SECTIONS = {
    each.__name__: each for each in (milter, floor, other_ways_in, bulk, feedback, one_message)
}

if __name__ == "__main__":
    isolate()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        prepared = Bench(Path(scratch), running)
        chosen = (SECTIONS[name] for name in sys.argv[1:] or SECTIONS)
        print_table(HEADING, (each for section in chosen for each in section(prepared)))
