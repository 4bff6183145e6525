"""The daemon's processes: mail flows and nothing learned is lost, whatever happens to them."""

import os
import signal
import socket
import sqlite3
import subprocess
import urllib.error
from contextlib import closing, contextmanager, suppress

import pytest

from rig import mail, mta
from rig.product import Daemon, free_port, process_state, wait_for

HAM, SPAM = mail.sample("ham", 1000), mail.sample("spam", 1000)
FORGED = b"X-Spam-Flag: NO\nX-Spam-Flag: NO\n"
NOVEL = mail.message("quokka zither marzipan " * 5, subject="quokka")


def rows(site, query):
    with closing(sqlite3.connect(site.state / "store.sqlite")) as store:
        return store.execute(query).fetchall()


def test_untrained_daemon_serves_and_says_why_it_flags_nothing(site):
    with Daemon(site) as daemon:
        assert mta.scan(daemon.milter, SPAM).added["X-Spam-Flag"] == "NO"
        wait_for(lambda: "reason='the model is untrained'" in daemon.log())
        assert daemon.metric("ready") == 0
        with pytest.raises(urllib.error.HTTPError, match="404"):
            daemon.get("/other")


def test_training_reaches_a_running_daemon_before_the_command_ends(site, corpus):
    with Daemon(site) as daemon:
        site.run("train", "--ham", corpus / "ham")
        site.run("train", "--spam", corpus / "spam")
        assert mta.scan(daemon.milter, SPAM).added["X-Spam-Flag"] == "YES"
        before = mta.scan(daemon.milter, NOVEL).score
        site.run("train", "--spam", "-", stdin=NOVEL)
        after = mta.scan(daemon.milter, NOVEL).score
        assert before < after == pytest.approx(site.score(NOVEL), abs=0.0006)
        assert daemon.metric("feedback_total", kind="train") == 601


def test_report_learns_from_the_scan_only_if_the_fingerprint_matches(trained):
    with Daemon(trained) as daemon:
        scan_id = mta.scan(daemon.milter, NOVEL).added["X-Genremilter-Id"]
        wait_for(lambda: rows(trained, "SELECT id FROM scans"))
        for raw in (NOVEL, SPAM):
            marked = f"X-Genremilter-Id: {scan_id}\n".encode() + raw
            trained.run("report", "spam", "--user", "bob@example.org", "-", stdin=marked)
        assert daemon.metric("feedback_total", kind="report") == 2
    query = "SELECT scan_id, regions FROM evidence WHERE kind = 'report' ORDER BY position"
    genuine, forged = rows(trained, query)
    assert genuine[0] == scan_id and b"sender:sender@example.net" in genuine[1]
    assert forged[0] is None and b"quokka" not in forged[1]


def test_metrics_sum_over_workers_and_survive_their_restart(trained):
    with Daemon(trained, "--workers", 3) as daemon:
        wait_for(lambda: daemon.metric("workers") == 3)
        for paused in daemon.pids("worker"):  # With the others stopped, each in turn must answer.
            others = set(daemon.pids("worker")) - {paused}
            for pid in others:
                os.kill(pid, signal.SIGSTOP)
                wait_for(lambda pid=pid: process_state(pid) == "T")
            mta.scan(daemon.milter, SPAM)
            for pid in others:
                os.kill(pid, signal.SIGCONT)
        daemon.kill("worker")
        mta.scan(daemon.milter, HAM)
        assert daemon.metric("verdicts_total", verdict="spam") == 3
        assert daemon.metric("verdicts_total", verdict="ham") == 1
        assert daemon.metric("verdict_seconds_count") == 4
        wait_for(lambda: daemon.metric("restarts_total") == 3)


def test_own_mail_is_not_stored(trained):
    trained.configure('internal_networks = ["10.0.0.0/8"]')
    with Daemon(trained) as daemon:
        assert mta.scan(daemon.milter, NOVEL, client="10.1.2.3").added == {}
        assert mta.scan(daemon.milter, NOVEL, login=b"ann").added == {}
        assert mta.scan(daemon.milter, HAM, client="127.0.0.1", queue_id=b"KEPT").added
    assert rows(trained, "SELECT queue_id FROM scans") == [("KEPT",)]
    assert not any(b"quokka" in path.read_bytes() for path in trained.state.iterdir())


def test_behind_a_relay_the_client_is_the_hop_before(trained):
    trained.configure('relays = ["10.0.0.2"]\ninternal_networks = ["10.0.0.0/8"]')
    with Daemon(trained) as daemon:
        for hop, tagged in (("198.51.100.7", True), ("10.9.9.9", False)):
            received = f"Received: from helo.example (name.example [{hop}])\n\tby backup\n"
            answer = mta.scan(daemon.milter, received.encode() + SPAM, client="10.0.0.2")
            assert bool(answer.added) == tagged
            assert f"client={hop}" in daemon.log()


def test_term_finishes_the_message_in_hand(trained):
    with Daemon(trained) as daemon, mta.Connection(daemon.milter) as connection:
        with mta.Connection(daemon.milter) as idle:
            connection.begin(SPAM)
            daemon.process.terminate()
            assert idle.stream.read() == b""
        assert connection.finish().added["X-Spam-Flag"] == "YES"
        assert daemon.process.wait(20) == 0
    assert len(rows(trained, "SELECT id FROM scans")) == 1


@pytest.mark.parametrize("victim", ["worker", "learner", "monitor", "supervisor"])
def test_kill_loses_no_acknowledged_training(trained, tmp_path, victim):
    sockets = {"milter": f"unix:{tmp_path}/milter", "http": f"127.0.0.1:{free_port()}"}
    with Daemon(trained, **sockets) as daemon:
        trained.run("train", "--spam", "-", stdin=NOVEL)
        learned = mta.scan(daemon.milter, NOVEL).score
        if victim == "supervisor":
            daemon.process.kill()
        else:
            daemon.kill(victim)
            assert mta.scan(daemon.milter, NOVEL).score == learned
            assert daemon.healthy()
            daemon.process.kill()
        with Daemon(trained, **sockets) as successor:
            assert "already known" in trained.run("train", "--spam", "-", stdin=NOVEL)
            assert mta.scan(successor.milter, NOVEL).score == learned
    assert trained.score(NOVEL) == pytest.approx(learned, abs=0.0006)


def test_stuck_learner_holds_up_no_mail_and_its_scans_are_dropped_and_counted(trained):
    bulky = mail.message("word " * 1000, header=f"References: {'x' * 300}\n")
    with Daemon(trained, "--workers", 1) as daemon:
        (learner,) = wait_for(lambda: daemon.pids("learner"))
        os.kill(learner, signal.SIGSTOP)
        with mta.Connection(daemon.milter) as connection:
            connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for _ in range(10_000):
                connection.begin(bulky)
                assert connection.finish().added
        os.kill(learner, signal.SIGCONT)
        dropped = daemon.metric("scans_dropped_total")
    assert dropped > 0
    assert rows(trained, "SELECT count(*) FROM scans")[0][0] <= 10_000 - dropped


def test_hung_worker_is_replaced(trained):
    trained.configure("deadline_seconds = 0.1")
    with Daemon(trained, "--workers", 1) as daemon:
        (hung,) = daemon.pids("worker")
        os.kill(hung, signal.SIGSTOP)
        wait_for(lambda: not daemon.healthy())
        assert mta.scan(daemon.milter, SPAM).added["X-Spam-Flag"] == "YES"
        assert hung not in daemon.pids("worker")


def test_message_past_the_deadline_is_delivered_stripped(trained):
    trained.configure("deadline_seconds = 0.001")
    with Daemon(trained) as daemon:
        answer = mta.scan(daemon.milter, FORGED + mail.html("<b>x</b>" * 60_000), queue_id=b"SLOW")
        assert answer == (b"c", {}, [("X-Spam-Flag", 2), ("X-Spam-Flag", 1)], False)
        assert daemon.metric("unscored_total", reason="deadline") == 1
        assert "queue=SLOW verdict=unscored reason=deadline" in daemon.log()


def test_message_that_cannot_be_scored_is_delivered_stripped(trained, tmp_path):
    with Daemon(trained) as daemon:
        wait_for(lambda: "ready to flag" in daemon.log())
        (trained.state / "garbage").write_bytes(b"not a model")
        (trained.state / "garbage").replace(trained.state / "model")
        (learner,) = daemon.pids("learner")
        os.kill(learner, signal.SIGSTOP)
        answer = mta.scan(daemon.milter, FORGED + SPAM, queue_id=b"BAD\nforged line")
        os.kill(learner, signal.SIGCONT)
        assert (answer.final, answer.added, len(answer.removed)) == (b"c", {}, 2)
        assert daemon.metric("unscored_total", reason="error") == 1
        assert "queue=BAD?forged?line verdict=unscored reason=error" in daemon.log()
        wait_for(lambda: mta.scan(daemon.milter, SPAM).added.get("X-Spam-Flag") == "YES")


@contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=150m,mode=700", "tmpfs", folder], check=True
    )
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def test_full_disk_holds_up_no_mail(site, corpus):
    with small_disk(site.state):
        site.run("train", "--ham", corpus / "ham", "--spam", corpus / "spam")
        with Daemon(site) as daemon:
            wait_for(lambda: "ready to flag" in daemon.log())
            with open(site.state / "filler", "wb", buffering=0) as filler, suppress(OSError):
                while filler.write(bytes(65536)):
                    pass
            assert mta.scan(daemon.milter, SPAM).added["X-Spam-Flag"] == "YES"
            wait_for(lambda: daemon.metric("scans_dropped_total"))
            status, _, errors = site.attempt("train", "--spam", "-", stdin=NOVEL)
            assert status == 1 and len(errors.splitlines()) == 1
        with open(site.state / "filler", "ab", buffering=0) as filler, suppress(OSError):
            while filler.write(bytes(4096)):
                pass
        with Daemon(site) as daemon:
            assert mta.scan(daemon.milter, SPAM).added["X-Spam-Flag"] == "YES"
            (site.state / "filler").unlink()
            assert "1 new" in site.run("train", "--spam", "-", stdin=NOVEL)


def test_log_that_nobody_reads_holds_up_no_mail(trained, tmp_path):
    milter = tmp_path / "milter"
    command = trained.command("serve", "--milter", f"unix:{milter}", "--http", "127.0.0.1:0")
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            assert b"serving" in process.stderr.readline()
            for _ in range(1000):
                assert mta.scan(f"unix:{milter}", HAM).added
        finally:
            process.terminate()
        assert process.wait(20) == 0


def test_stranger_on_the_milter_port_is_turned_away(trained):
    with Daemon(trained) as daemon:
        with socket.create_connection(daemon.milter.split(":")[1:]) as stranger, suppress(OSError):
            stranger.sendall(b"GET / HTTP/1.0\r\n\r\n")
            assert stranger.recv(1) == b""
        assert daemon.metric("protocol_errors_total") == 1
        assert mta.scan(daemon.milter, HAM).added


def test_socket_that_cannot_be_opened_is_named(site, tmp_path):
    status, _, errors = site.attempt("serve", "--milter", f"unix:{tmp_path}/missing/milter")
    assert status == 1
    assert errors.startswith(f"genremilter: milter: cannot listen on {tmp_path}/missing/milter")
    assert len(errors.splitlines()) == 1
