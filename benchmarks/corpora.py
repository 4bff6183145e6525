"""The corpora and tools that the benchmarks share. They are not part of this project."""

import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("GENREMILTER_SHARED", CHECKOUT.parent / "shared"))
CORPORA = SHARED / "corpora"
TOOLS = SHARED / "tools"
ARRIVAL = CORPORA / "spamassassin/full/index"
SHUFFLED = CORPORA / "spamassassin/full/shuffled"
LABELS = CORPORA / "spamassassin/labels"
RECENT = CORPORA / "recent/index"

if not ARRIVAL.exists():
    sys.exit(
        f"no corpus at {ARRIVAL}; set GENREMILTER_SHARED to the folder with corpora/ and tools/"
    )
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path += [str(CHECKOUT / "tests"), str(TOOLS)]


def write_index(file, entries):
    file.write_text("".join(f"{('ham', 'spam')[entry.spam]} {entry.path}\n" for entry in entries))
    return file


def tool(name, *words):
    command = [sys.executable, TOOLS / name, *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def print_table(heading, rows):
    """As Markdown, a row as soon as it is known."""
    print(f"\n| {' | '.join(heading)} |\n|{'---|' * len(heading)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
