"""Our cost beside the peers', in one run: python benchmarks/speed.py

It needs root, and Debian's rspamd, redis-server, bogofilter and iproute2. Run nothing beside it.
"""

import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from corpora import ARRIVAL, RECENT, print_table, tool, write_index
from peers import MILTER_PORT, Bogofilter, Rspamd, isolate

from genremilter.replay.index import read_index
from rig.product import Daemon, Site

ROUNDS = 3


def descendants(pid):
    for task in Path(f"/proc/{pid}/task").iterdir():
        for child in map(int, (task / "children").read_text().split()):
            yield child
            yield from descendants(child)


def cpu_seconds(pids):
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def memory_megabytes(pids):
    rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(re.search(r"Pss: +(\d+)", rollup)[1]) for rollup in rollups) / 1000


def through_milter(address, pids, index):
    """Milliseconds of CPU a message, and the 99th percentile of latency, with 8 connections."""
    before = cpu_seconds(pids)
    summary = dict(re.findall(r"(\S+)=(\S+)", tool("milter_load.py", index, address, "-c", 8)))
    time.sleep(1)  # For the last scans to be stored.
    return 1000 * (cpu_seconds(pids) - before) / int(summary["messages"]), float(summary["p99_ms"])


def command(words, stdin=b""):
    """Seconds of CPU and of wall time."""
    before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    done = subprocess.run(words, input=stdin, stdout=subprocess.DEVNULL, check=False)
    assert done.returncode in ((0, 1, 2) if words[0] == "bogofilter" else (0,))
    return sum(
        resource.getrusage(resource.RUSAGE_CHILDREN)[:2]
    ) - before, time.perf_counter() - started


def row(name, pairs, unit):
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    ratios = [one / other for one, other in pairs]
    spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" * (len(pairs) > 1)
    return (
        name,
        f"{ours:.3g} {unit}",
        f"{theirs:.3g} {unit}",
        f"{statistics.median(ratios):.2f}{spread}",
    )


def compare(names, unit, ours, theirs):
    """Take turns, and make a row for each of the figures that `ours` and `theirs` return."""
    rounds = [(ours(), theirs()) for _ in range(ROUNDS)]
    for place, name in enumerate(names):
        yield row(name, [(one[place], other[place]) for one, other in rounds], unit)


def rows(folder, stack):
    entries, site = read_index(ARRIVAL), Site(folder / "site")
    rspamd = Rspamd(folder, stack, rules=False, learn_all=True)
    theirs = list(descendants(os.getpid()))
    before = cpu_seconds(theirs)
    for entry in entries:
        rspamd.train(Path(entry.path), ("ham", "spam")[entry.spam])
    learning = command(site.command("train", "--index", ARRIVAL))[0], cpu_seconds(theirs) - before
    yield row("`train`, CPU a message; rspamd", [[1000 * s / len(entries) for s in learning]], "ms")

    with Daemon(site) as daemon:
        ours = [daemon.process.pid, *descendants(daemon.process.pid)]
        for mail, index in (("2002 mail", ARRIVAL), ("recent mail", RECENT)):
            yield from compare(
                [f"Milter, CPU a message, {mail}; rspamd", f"Milter, p99 latency, {mail}; rspamd"],
                "ms",
                lambda index=index: through_milter(daemon.milter, ours, index),
                lambda index=index: through_milter(f"inet:127.0.0.1:{MILTER_PORT}", theirs, index),
            )
        assert daemon.metric("unscored_total") == daemon.metric("scans_dropped_total") == 0
        yield row(
            "Memory (PSS); rspamd and Redis", [[*map(memory_megabytes, (ours, theirs))]], "MB"
        )

    bogofilter = Bogofilter(folder).command
    for spam, flag in ((True, "-s"), (False, "-n")):
        command(
            [*bogofilter, flag, "-b"],
            "".join(f"{e.path}\n" for e in entries if e.spam == spam).encode(),
        )
    paths = "".join(f"{entry.path}\n" for entry in entries).encode()
    index = write_index(folder / "index", entries)
    yield from compare(
        ["`classify` of the corpus, CPU; `bogofilter -b`", "The same, wall time"],
        "s",
        lambda: command(site.command("classify", "--index", index)),
        lambda: command([*bogofilter, "-T", "-b"], paths),
    )
    yield from compare(
        ['`classify` of one message, wall time; `python -c "import numpy"`'],
        "s",
        lambda: command(site.command("classify", entries[-1].path))[1:],
        lambda: command([sys.executable, "-c", "import numpy"])[1:],
    )


if __name__ == "__main__":
    isolate()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
        print_table(["Measure; peer", "genremilter", "Peer", "Ratio"], rows(Path(scratch), servers))
