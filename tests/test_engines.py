"""What each engine and the proxy promise of their connections, and libmilter's own hazards."""

import os
import re
import resource
import signal
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from rig import mail, mta
from rig.hops import Client, NextHop
from rig.postfix import on_the_wire
from rig.product import Daemon, is_running, process_state, wait_for

HAM, SPAM = mail.sample("ham", 1000), mail.sample("spam", 1000)


class MilterPeer(mta.Connection):
    def __init__(self, daemon, _next_hop):
        super().__init__(daemon.milter)

    def start(self):
        self.begin(SPAM)

    def stall(self):
        self.socket.sendall(mta.transaction(SPAM)[:-40])

    def status(self):
        return self.finish().added["X-Spam-Status"]


class ProxyPeer(Client):
    def __init__(self, daemon, next_hop):
        super().__init__(daemon.proxy)
        self._next_hop = next_hop
        self.ehlo()

    def __exit__(self, *_):
        self.close()

    def start(self):
        self.begin()
        self.say(b"DATA")
        self.send(on_the_wire(SPAM))

    stall = start

    def status(self):
        assert self.say(b".")[0] == 250
        return re.search(rb"X-Spam-Status: (.*)", self._next_hop.messages[-1])[1].decode()


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 4096))


@pytest.fixture(params=["native", "libmilter", "proxy"])
def daemon(request, trained):
    """With one worker. `connect` gives a peer of the engine, and `role` names its processes."""
    proxied = request.param == "proxy"
    trained.configure("workers = 1")
    with NextHop() as next_hop:
        proxy = ("--proxy", "127.0.0.1:0", "--next-hop", next_hop.address)
        words = proxy if proxied else ("--engine", request.param)
        with Daemon(trained, *words, preexec_fn=few_descriptors, process_group=0) as daemon:
            daemon.connect = lambda: (ProxyPeer if proxied else MilterPeer)(daemon, next_hop)
            daemon.role = "proxy" if proxied else "worker"
            yield daemon


def verdict(peer):
    peer.start()
    return peer.status()


def open_files(pid):
    return [link for link in Path(f"/proc/{pid}/fd").iterdir() if link.is_file()]


def stored_scans(site):
    with closing(sqlite3.connect(site.state / "store.sqlite")) as store:
        return store.execute("SELECT count(*) FROM scans").fetchone()[0]


def test_500_idle_or_slow_connections_hold_up_no_other(daemon):
    with ExitStack() as stack:
        peers = [stack.enter_context(daemon.connect()) for _ in range(500)]
        for slow in peers[::2]:
            slow.stall()
        with daemon.connect() as other:
            assert verdict(other).startswith("Yes")
        assert verdict(peers[1]).startswith("Yes")
        assert daemon.metric("verdicts_total") == 2


def test_reloads_keep_connections_and_scans_and_leave_no_process(daemon):
    workers = daemon.pids(daemon.role)
    descriptors = set()
    with daemon.connect() as idle, daemon.connect() as busy:
        for cost, required in ((10, "2.303"), (20, "2.996")):
            busy.start()
            assert daemon.reload(f"workers = 1\nlost_ham_cost = {cost}")
            assert f"required={required}" in busy.status()
            assert f"required={required}" in verdict(idle)
            descriptors.add(len(open_files(workers[0])))
        assert len(descriptors) == 1
        assert not daemon.reload("lost_ham_cost = ")
        assert "required=2.996" in verdict(idle)
    assert re.search(r"keeping the old settings: .*genremilter.toml: Invalid", daemon.log())
    assert (daemon.metric("reload_errors_total"), daemon.metric("restarts_total")) == (1, 0)
    assert daemon.pids(daemon.role) == workers
    wait_for(lambda: stored_scans(daemon.site) == 5)
    wait_for(lambda: len(daemon.pids("learner")) == 1)


def test_worker_that_is_one_too_many_ends_with_its_last_connection(daemon):
    (first,) = daemon.pids(daemon.role)
    os.kill(first, signal.SIGSTOP)
    wait_for(lambda: process_state(first) == "T")
    daemon.site.configure("workers = 2")
    daemon.process.send_signal(signal.SIGHUP)
    with daemon.connect() as peer:  # Only the second can answer.
        os.kill(first, signal.SIGCONT)
        both = wait_for(lambda: len(pids := daemon.pids(daemon.role)) == 2 and pids)
        for count in (1, 2, 1):
            assert daemon.reload(f"workers = {count}\nlost_ham_cost = 10")
            assert "required=2.303" in verdict(peer)
            assert daemon.pids(daemon.role) == both
    wait_for(lambda: daemon.pids(daemon.role) == [first])
    assert daemon.metric("restarts_total") == 0


def test_interrupt_from_a_terminal_finishes_the_message_in_hand(daemon):
    with daemon.connect() as busy, daemon.connect():
        verdict(busy)
        busy.start()
        monitors = daemon.pids("monitor")
        os.killpg(daemon.process.pid, signal.SIGINT)
        with pytest.raises(subprocess.TimeoutExpired):
            daemon.process.wait(1.5)  # Past the grace that idle connections get.
        assert busy.status().startswith("Yes")
        assert daemon.process.wait(15) == 0
    assert stored_scans(daemon.site) == 2
    assert not any(map(is_running, monitors))


def test_setting_that_needs_a_restart_is_named_and_the_rest_applied(trained):
    with Daemon(trained) as daemon:
        assert daemon.reload('engine = "libmilter"\nlost_ham_cost = 10\nspool = "spool"')
        assert "engine has changed, which needs a restart" in daemon.log()
        assert "required=2.303" in mta.scan(daemon.milter, HAM).added["X-Spam-Status"]
        wait_for((trained.folder / "spool/events").is_dir)
        assert not daemon.reload("workers = 129")


def test_libmilter_hazards_skip_no_filter(trained):
    trained.configure('engine = "libmilter"\nworkers = 1')
    with Daemon(trained) as daemon:
        for raw in (b"X-Long: " + b"x" * 70_000 + b"\n" + SPAM, b"X-Caf\xe9: odd\n" + SPAM):
            assert mta.scan(daemon.milter, raw).added["X-Spam-Flag"] == "YES"
        assert mta.scan(daemon.milter, SPAM, queue_id=b"Q\xff").added["X-Spam-Flag"] == "YES"
        assert mta.scan(daemon.milter, SPAM, login=b"caf\xe9").added == {}
        with mta.Connection(daemon.milter, name=b"caf\xe9", helo=b"\xff") as odd:
            odd.begin(SPAM)
            assert odd.finish().added["X-Spam-Flag"] == "YES"
        with socket.create_connection(daemon.milter.split(":")[1:]) as stranger:
            stranger.sendall(b"GET / HTTP/1.0\r\n\r\n")

        raws = [HAM, SPAM] * 200  # libmilter moves connections between its threads.
        with ThreadPoolExecutor(8) as pool:
            answers = pool.map(lambda raw: mta.scan(daemon.milter, raw), raws)
        assert [answer.added["X-Spam-Flag"] for answer in answers] == ["NO", "YES"] * 200

        assert daemon.reload('engine = "libmilter"\nworkers = 1\ndeadline_seconds = 0.001')
        assert mta.scan(daemon.milter, mail.html("<b>x</b>" * 60_000)).added == {}
        assert daemon.metric("unscored_total", reason="deadline") == 1
        assert daemon.metric("restarts_total") == 0
        assert "Traceback" not in daemon.log()


def test_missing_extra_is_one_line_with_the_command(site):
    code = "import sys; sys.modules['milter'] = None; import genremilter.__main__"
    command = [sys.executable, "-c", code, *site.command("serve", "--engine", "libmilter")[1:]]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "pip install '.[libmilter]'" in done.stderr
