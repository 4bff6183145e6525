"""Daemons that share one PostgreSQL, through restarts, cut lines and deaths."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from rig import mail
from rig.dovecot import Dovecot
from rig.people import ANN, BOB, as_delivered, harmless, is_flagged, junk, near_copy, send
from rig.postgresql import PASSWORD, Line, PostgreSQL, sql
from rig.product import Daemon, Site, wait_for
from rig.watched import account_table

PROBES = [mail.sample("ham", 5000), mail.sample("spam", 5000), harmless("one@campaign.example", 1)]
HOLDS = "holds the store's upkeep"


@pytest.fixture
def url(postgresql, trained):
    """A trained site's store."""
    url = postgresql.new_database()
    trained.run("move", url)
    return url


def host(folder, name, url, text=""):
    site = Site(folder / name)
    site.configure(f'store = "{url}"\nspool = "spool"\nworkers = 1\n{text}')
    return site


@contextmanager
def serving(sites):
    with ExitStack() as stack:
        daemons = [stack.enter_context(Daemon(site)) for site in sites]
        for daemon in daemons:
            wait_for(lambda daemon=daemon: daemon.metric("ready"))
        yield daemons


def statuses(daemon):
    return [send(daemon, raw, to=[BOB]).added["X-Spam-Status"] for raw in PROBES]


def evidence_of_users(url):
    return sql(
        url,
        """SELECT count(*), count(DISTINCT (digest, "user")) FROM evidence WHERE "user" != ''""",
    )[0]


def assert_one_model(daemons, url, folder):
    """They agree with each other, and with a host that learns the whole log afresh."""
    wait_for(lambda: not any(daemon.metric("learner_lag_evidence") for daemon in daemons))
    live = [statuses(daemon) for daemon in daemons]
    fresh = host(folder, "fresh", url)
    fresh.run("rebuild")
    with serving([fresh]) as (daemon,):
        assert live == [statuses(daemon)] * len(daemons)


@contextmanager
def mail_flowing(daemons):
    flags, done = [], threading.Event()

    def flow():
        while not done.wait(0.03):
            flags.extend(is_flagged(daemon, PROBES[1]) for daemon in list(daemons))

    with ThreadPoolExecutor() as pool:
        flowing = pool.submit(flow)
        try:
            yield flags
        finally:
            done.set()
        flowing.result()
    assert flags and all(flags)


def test_concurrent_feedback_on_three_hosts_gives_one_model(url, tmp_path):
    sites = [host(tmp_path, f"mx{number}", url) for number in range(3)]
    with serving(sites) as daemons:
        before = statuses(daemons[0])
        missed = harmless("one@campaign.example", 1)
        answer = send(daemons[0], missed)
        wait_for(
            lambda: sql(url, "SELECT 1 FROM scans WHERE id = %s", answer.added["X-Genremilter-Id"])
        )
        junk(sites[1], as_delivered(missed, answer))

        def give_feedback(number):
            user, site = f"user{number}", sites[number]
            for each in range(1000, 1015):
                junk(site, mail.sample("spam", each), user)
            ham = mail.write_folder(site.folder / "ham", "ham", range(1000, 1015))
            site.run("report", "ham", "--user", user, ham)

        with ThreadPoolExecutor() as pool:
            list(pool.map(give_feedback, range(3)))
        wait_for(lambda: evidence_of_users(url) == (91, 91))
        wait_for(lambda: all(is_flagged(daemon, near_copy(missed, 1)) for daemon in daemons))
        assert sql(url, "SELECT context FROM evidence WHERE scan_id IS NOT NULL") == [("inbox",)]
        assert sql(url, "SELECT count(*), max(position) FROM evidence") == [(691, 691)]
        assert statuses(daemons[0]) != before
        assert sum(HOLDS in daemon.log() for daemon in daemons) == 1
        assert_one_model(daemons, url, tmp_path)


def test_restart_cut_line_and_dead_holder_lose_and_repeat_nothing(trained, tmp_path):
    with PostgreSQL("fsync=on") as server, Line(server) as line:
        url = server.new_database()
        trained.run("move", url)
        sites = [
            host(tmp_path, name, to) for name, to in (("a", line.url(url)), ("b", url), ("c", url))
        ]
        numbers = iter(range(1000, 2000))

        def give_feedback(sites):
            for site in sites:
                junk(site, mail.sample("spam", next(numbers)), f"user{site.folder.name}")

        with serving(sites[:1]) as first, serving(sites[1:]) as others:
            daemons = [*first, *others]
            wait_for(lambda: HOLDS in daemons[0].log())
            with mail_flowing(daemons) as flags:
                give_feedback(sites)
                line.cut()
                give_feedback(sites)
                holder = wait_for(lambda: [each for each in others if HOLDS in each.log()])[0]
                line.mend()
                wait_for(lambda: evidence_of_users(url) == (6, 6))

                takeovers = sum(daemon.log().count(HOLDS) for daemon in daemons)
                holder.kill("learner")
                holder.kill("gatherer")
                give_feedback(sites)
                wait_for(lambda: sum(each.log().count(HOLDS) for each in daemons) > takeovers)

                server.stop()
                give_feedback(sites)
                kept = sites[1].run(
                    "report", "ham", "--user", ANN, "-", stdin=mail.sample("ham", 1000)
                )
                assert "kept 1 on this host" in kept and PASSWORD not in kept
                while_away = send(daemons[2], PROBES[0]).added["X-Genremilter-Id"]
                wait_for(
                    lambda: all("keeping scans on this host" in each.log() for each in daemons)
                )
                daemons[1].kill("learner")
                scored = len(flags)
                wait_for(lambda: len(flags) > scored + 30)
                server.start()
                wait_for(lambda: evidence_of_users(url) == (13, 13), 40)
            wait_for(lambda: sql(url, "SELECT 1 FROM scans WHERE id = %s", while_away))
            assert_one_model(daemons, url, tmp_path)
            assert sql(url, "SELECT sum(total) FROM tallies") == [(613,)]
            assert not any(PASSWORD in daemon.log() for daemon in daemons)


def test_move_keeps_scores_users_and_noise(trained, postgresql, tmp_path):
    for label in ("ham", "spam"):
        folder = mail.write_folder(tmp_path / label, label, range(1000, 1400))
        trained.run("report", label, "--user", BOB, folder)
    trained.run("report", "spam", "--user", ANN, "-", stdin=PROBES[2])

    def facts(site):
        status = json.loads(site.run("status", "--json"))
        scores = [site.classify("--user", ANN, "-", stdin=raw) for raw in PROBES[1:]]
        return scores, [status[key] for key in ("users", "noise", "evidence", "ham", "spam")]

    before, url = facts(trained), postgresql.new_database()
    assert before[1][0] == 2 and before[1][1]
    with Daemon(trained):
        wait_for(lambda: "stop the daemon" in trained.attempt("move", "sqlite:///none/such")[2])
    assert PASSWORD not in trained.run("move", url)
    assert facts(host(tmp_path, "new", url)) == before
    assert "holds a site already" in trained.attempt("move", url)[2]


def test_new_host_starts_from_the_stored_snapshot(url, trained, tmp_path):
    sql(url, "UPDATE evidence SET regions = 'unreadable'")
    assert host(tmp_path, "new", url).score(PROBES[1]) == trained.score(PROBES[1])


def test_commands_work_on_a_host_with_no_daemon(url, tmp_path):
    one, other = host(tmp_path, "one", url), host(tmp_path, "other", url)
    before = other.score(PROBES[2])
    one.run("backup", tmp_path / "backup")
    one.run("report", "spam", "--user", ANN, "-", stdin=b"X-Genremilter-Id: \0\n" + PROBES[2])
    assert other.score(PROBES[2]) > before
    assert "ann@example.org: spam" in other.run("explain", "-", stdin=PROBES[2])
    assert "forgot 1 pieces" in other.run("forget", "--user", ANN)
    assert one.classify("--user", ANN, "-", stdin=PROBES[2])[0]["score"] == before
    one.run("train", "--spam", "-", stdin=PROBES[2])
    other.run("restore", tmp_path / "backup")
    assert one.score(PROBES[2]) == before
    assert "postgresql" not in one.run("inspect", "-", stdin=PROBES[2])


def test_newer_schema_stops_a_host_and_is_left_alone(url, tmp_path):
    site = host(tmp_path, "old", url)
    with serving([site]) as (daemon,):
        sql(url, "UPDATE alembic_version SET version_num = '999'")
        junk(site, PROBES[2])
        assert is_flagged(daemon, PROBES[1])
        wait_for(lambda: daemon.log().count("has schema 999") >= 4)
    for words in (["serve"], ["classify", "-"], ["report", "ham", "--user", ANN, "-"]):
        status, _, errors = site.attempt(*words, stdin=PROBES[0], timeout=30)
        assert status == 1 and "has schema 999, from a newer genremilter" in errors
    assert sql(url, "SELECT last_position, (SELECT count(*) FROM scans) FROM state") == [(600, 0)]
    assert len(list((site.folder / "spool/events").iterdir())) == 1


def test_host_may_run_feedback_alone(url, tmp_path):
    site = host(tmp_path, "store", url)
    with Daemon(site, milter="none") as daemon:
        junk(site, PROBES[2])
        wait_for(lambda: evidence_of_users(url) == (1, 1))
        assert daemon.pids("worker") == [] and daemon.healthy()


def test_frozen_writer_holds_up_the_others_only_for_a_while(url, tmp_path):
    frozen = f"""
from genremilter.store.database import Database
with Database({url!r}).writing():
    print(flush=True), input()
"""
    with subprocess.Popen([sys.executable, "-c", frozen], stdin=-1, stdout=-1) as writer:
        try:
            writer.stdout.readline()
            os.kill(writer.pid, signal.SIGSTOP)
            assert "1 new" in host(tmp_path, "other", url).run(
                "train", "--ham", "-", stdin=PROBES[0]
            )
        finally:
            writer.kill()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ((PASSWORD, "wrong-s3cret"), "password authentication failed"),
        ((PASSWORD, "s3@cret"), "as %40"),
        ((PASSWORD, "s3%cret"), "not a PostgreSQL URL"),
        (("/site", "/nosuch"), "does not exist"),
    ],
)
def test_wrong_url_gets_one_line_without_the_password(postgresql, site, change, complaint):
    url = postgresql.new_database().replace(*change)
    status, _, errors = site.attempt("train", "--ham", "-", "--store", url, stdin=PROBES[0])
    assert status == 1 and complaint in errors and len(errors.splitlines()) == 1
    assert "cret" not in errors


def test_one_host_watches_an_account_and_another_takes_over(url, tmp_path):
    def watching(daemons):
        return [daemon for daemon in daemons if daemon.metric("imap_accounts_watched")]

    def move_to_junk(number):
        dovecot.deliver(BOB, mail.sample("spam", number))
        client.select_folder("INBOX")
        client.move(client.search(), "Junk")

    with Dovecot() as dovecot, dovecot.start().login(BOB) as client:
        sites = [host(tmp_path, name, url) for name in "ab"]
        for site in sites:
            site.configure(f'store = "{url}"\n{account_table(site, BOB, dovecot.port)}')
        with serving(sites) as daemons:
            (holder,) = wait_for(lambda: watching(daemons))
            (other,) = {*daemons} - {holder}
            move_to_junk(1000)
            wait_for(lambda: evidence_of_users(url) == (1, 1))
            assert "watching" not in other.log()
            (frozen,) = holder.pids("gatherer")
            os.kill(frozen, signal.SIGSTOP)
            try:
                move_to_junk(1001)
                wait_for(lambda: evidence_of_users(url) == (2, 2), 40)
            finally:
                os.kill(frozen, signal.SIGCONT)
            move_to_junk(1002)
            wait_for(lambda: watching(daemons) == [other] and evidence_of_users(url) == (3, 3))
