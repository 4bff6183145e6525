"""How evaluation scales: python benchmarks/replay_scaling.py [CASE...]

Each command runs on the SpamAssassin corpus, and on an index that lists it ten times over. CPU
time and memory are of all its processes.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from corpora import ARRIVAL, print_table, write_index

from genremilter.replay.index import read_index

CASES = {
    "replay": ("replay", "index", "--results", "results"),
    "report": ("replay", "index", "--report", "page.html"),
    "late": ("replay", "late"),
    "audit": ("audit", "index"),
    **{name: ("experiment", name, "index") for name in ("E1", "E2", "E3", "E4", "E5")},
}


def kilobytes(pid):
    """The proportional set size of a process and its children, so shared pages count once."""
    with suppress(OSError, IndexError):  # It may just have ended.
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return own + sum(map(kilobytes, children))
    return 0


def seconds_and_megabytes(words, folder):
    command = [sys.executable, "-m", "genremilter", *words, "--state-dir", "state"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        peak = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, kilobytes(process.pid))
            time.sleep(0.3)
    _, status, usage = ended
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, max(peak, usage.ru_maxrss) / 1024


def measure(case, copies):
    with tempfile.TemporaryDirectory() as name:
        index = write_index(Path(name, "index"), read_index(ARRIVAL) * copies)
        lines = [line.split(" ", 1) for line in index.read_text().splitlines(keepends=True)]
        # The worst delay: no feedback until every message has been scored.
        late = (
            f"{spell(label)} {path}" for spell in (str.title, str.upper) for label, path in lines
        )
        index.with_name("late").write_text("".join(late))
        return seconds_and_megabytes(CASES[case], name)


def row(case):
    (short, small), (long, large) = measure(case, 1), measure(case, 10)
    return [
        case,
        f"{short:.1f}",
        f"{long:.1f}",
        f"{long / short:.1f}",
        f"{small:.0f}",
        f"{large:.0f}",
    ]


if __name__ == "__main__":
    headings = ["Case", "CPU seconds", "Ten times the corpus", "Ratio", "Peak MB", "Ten times"]
    print_table(headings, map(row, sys.argv[1:] or CASES))
