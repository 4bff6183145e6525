"""Measure the CPU, time and memory of processes, and set two measurements side by side."""

import os
import re
import resource
import statistics
import subprocess
import time
from pathlib import Path

from corpora import tool

ROUNDS = 3
HEADING = ["Measure; peer", "genremilter", "Peer", "Ratio"]


def family(pid):
    """The process and all below it."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    children = (int(child) for task in tasks for child in (task / "children").read_text().split())
    return [pid, *(each for child in children for each in family(child))]


def cpu_seconds(pids):
    """With that of their threads, and of children that have ended."""
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(sum(map(int, stat[11:15])) for stat in stats) / os.sysconf("SC_CLK_TCK")


def memory_megabytes(pids):
    rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(re.search(r"Pss: +(\d+)", rollup)[1]) for rollup in rollups) / 1000


def through_milter(address, roots, index, *options):
    """Milliseconds of CPU a message, and the 99th percentile of latency, with 8 connections."""

    def spent():
        return cpu_seconds(pid for root in roots for pid in family(root))

    before = spent()
    said = tool("milter_load.py", index, address, "-c", 8, *options)
    summary = dict(re.findall(r"(\S+)=(\S+)", said))
    time.sleep(0.7)  # For the last scans to be stored.
    return 1000 * (spent() - before) / int(summary["messages"]), float(summary["p99_ms"])


def command(words, stdin=b""):
    """Seconds of CPU and of wall time."""
    before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    done = subprocess.run(words, input=stdin, stdout=subprocess.DEVNULL, check=False)
    wall = time.perf_counter() - started
    assert done.returncode in ((0, 1, 2) if words[0] == "bogofilter" else (0,))
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, wall


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def row(name, pairs, unit):
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    ratios = [one / other for one, other in pairs]
    spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" * (len(pairs) > 1)
    ratio = f"{statistics.median(ratios):.2f}{spread}"
    return name, f"{ours:.3g} {unit}", f"{theirs:.3g} {unit}", ratio


def compare(units, ours, theirs, rounds=ROUNDS):
    """Take turns. `units` has the name and unit of each figure that `ours` and `theirs` return."""
    results = [(ours(), theirs()) for _ in range(rounds)]
    for place, (name, unit) in enumerate(units.items()):
        yield row(name, [(one[place], other[place]) for one, other in results], unit)
