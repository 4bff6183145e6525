"""Run another package's program, with no shell. A failure raises a Problem with its last word."""

import os
import shutil
import subprocess
from pathlib import Path

from genremilter.errors import Problem

_PATIENCE_SECONDS = 120


def find_program(name: str) -> str | None:
    """Users and cron jobs seldom have sbin on their PATH."""
    return shutil.which(name) or shutil.which(name, path="/usr/local/sbin:/usr/sbin:/sbin")


def run_program(name: str, *words: str | Path) -> bytes:
    if not (program := find_program(name)):
        raise Problem(f"{name} is not installed, or not on the PATH")
    try:
        done = subprocess.run(
            [program, *words], input=b"", capture_output=True, timeout=_PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Problem(f"{name} did not finish in {_PATIENCE_SECONDS} seconds") from None
    if done.returncode:
        lines = (done.stderr or done.stdout).decode(errors="replace").strip().splitlines()
        said = ascii(lines[-1])[1:-1] if lines else f"status {done.returncode}"
        raise Problem(f"{name} failed{' (try as root)' if os.geteuid() else ''}: {said}")
    return done.stdout
