"""Run genremilter as its users do."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

PROGRAM = Path(sys.executable).with_name("genremilter")


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def process_state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def is_running(pid):
    return process_state(pid) != "Z"


class Site:
    """A state folder and a settings file."""

    def __init__(self, folder, program=PROGRAM):
        self.folder = Path(folder)
        self.state = self.folder / "state"
        self.config = self.folder / "genremilter.toml"
        self.program = program
        self.configure()

    def configure(self, text=""):
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config.write_text(f'state_dir = "state"\n{text}\n')

    def command(self, *words):
        return [str(word) for word in (self.program, *words, "--config", self.config)]

    def attempt(self, *words, stdin=b"", **options):
        done = subprocess.run(self.command(*words), input=stdin, capture_output=True, **options)
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    def run(self, *words, **options):
        status, output, errors = self.attempt(*words, **options)
        assert (status, errors) == (0, "")
        return output

    def classify(self, *words, **options):
        output = self.run("classify", "--json", *words, **options)
        return [json.loads(line) for line in output.splitlines()]

    def score(self, raw):
        return self.classify("-", stdin=raw)[0]["score"]


class Daemon:
    def __init__(self, site, *words, milter="inet:127.0.0.1:0", http="127.0.0.1:0", **options):
        self.site = site
        self._log = site.folder / f"log-{time.monotonic_ns()}"
        command = site.command("serve", "--milter", milter, "--http", http, *words)
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(command, stderr=log, **options)
        started = wait_for(self._announcement)
        self.milter, self.http = started.groups()
        self.proxy = re.search(r" proxy=(\S+)|$", started.string)[1]
        wait_for(self.healthy)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def _announcement(self):
        assert self.process.poll() is None, self.log()
        return re.search(r"serving milter=(\S+) http=(\S+)", self.log())

    def log(self):
        return self._log.read_text()

    def pids(self, role):
        started = map(int, re.findall(rf"started {role} pid=(\d+)", self.log()))
        return [pid for pid in started if is_running(pid)]

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.http}{path}", timeout=10) as response:
            return response.read().decode()

    def reload(self, text):
        """Replace the settings. True if they were taken, once the old monitor has gone."""

        def outcomes():
            return re.findall(r"^(reloaded|keeping) the", self.log(), re.M)

        before, monitors = len(outcomes()), self.pids("monitor")
        self.site.configure(text)
        self.process.send_signal(signal.SIGHUP)
        if wait_for(lambda: outcomes()[before:]) == ["keeping"]:
            return False
        return wait_for(lambda: not any(map(is_running, monitors)))

    def healthy(self):
        with suppress(OSError):
            return self.get("/healthz") == "ok\n"
        return False

    def metric(self, name, **labels):
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics"))
            for sample in family.samples
            if sample.name == f"genremilter_{name}" and labels.items() <= sample.labels.items()
        )

    def kill(self, role):
        for pid in self.pids(role):
            os.kill(pid, signal.SIGKILL)
            wait_for(lambda pid=pid: not is_running(pid))

    def stop(self):
        self.process.terminate()
        status = self.process.wait(40)
        wait_for(lambda: not self.pids(r"\w+"))
        return status
