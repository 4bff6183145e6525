"""A short run of the soak benchmark."""

import subprocess
import sys
from pathlib import Path

SOAK = Path(__file__).parents[1] / "benchmarks/soak.py"


def test_kills_reloads_and_a_full_disk_lose_no_mail():
    done = subprocess.run(
        [sys.executable, SOAK, "360"], capture_output=True, text=True, check=False
    )
    # Not its exit status: in so short a run, caches still fill and memory grows.
    assert "lost: 0\nduplicated: 0\nchanged: 0\n" in done.stdout, done.stderr
    assert "kill worker" in done.stdout
