"""`forget`, `rebuild` and `explain`, with and without a running daemon."""

import json
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from datetime import datetime

import pytest

from rig import mail
from rig.people import ANN, BOB, as_delivered, harmless, near_copy, send
from rig.product import Daemon, Site, wait_for

SECRET = harmless("one@campaign.example", 1).replace(b"ola ", b"ola xylophonist ", 1)
OTHER = harmless("two@campaign.example", 2)


def report(site, label, raw, user=ANN):
    return site.run("report", label, "--user", user, "-", stdin=raw)


def scores(site, *words):
    probes = site.folder / "probes"
    mail.write_folder(probes, "spam", [5000])
    (probes / "copy").write_bytes(near_copy(SECRET, 1))
    return [found["score"] for found in site.classify(probes, *words)]


def twin_of(site, tmp_path):
    twin = Site(tmp_path / "twin")
    shutil.copytree(site.state, twin.state)
    return twin


def sql(site, statement, *values):
    with closing(sqlite3.connect(site.state / "store.sqlite")) as store, store:
        return store.execute(statement, values).fetchall()


def holds(site, text):
    return any(text in path.read_bytes() for path in site.state.iterdir() if path.is_file())


def scanned(site, daemon, raw, **envelope):
    answer = send(daemon, raw, **envelope)
    wait_for(
        lambda: sql(site, "SELECT 1 FROM scans WHERE id = ?", answer.added["X-Genremilter-Id"])
    )
    return answer


@pytest.mark.parametrize("by", ["user", "file", "id"])
def test_forgetting_equals_never_having_heard(trained, tmp_path, by):
    twin = twin_of(trained, tmp_path)
    report(twin, "spam", OTHER, BOB)
    with Daemon(trained) as daemon:
        answer = scanned(trained, daemon, SECRET)
        scanned(trained, daemon, OTHER, to=[ANN, BOB])
        report(trained, "spam", as_delivered(SECRET, answer))
        report(trained, "spam", OTHER, BOB)
        assert scores(trained) != scores(twin) and holds(trained, b"xylophonist")
        what = {
            "user": ["--user", ANN.upper()],
            "file": ["--message", "-"],
            "id": ["--message", answer.added["X-Genremilter-Id"]],
        }[by]
        assert "would forget 1 pieces" in trained.run("forget", *what, "--dry-run", stdin=SECRET)
        assert "forgot 1 pieces" in trained.run("forget", *what, stdin=SECRET)
        assert scores(trained) == scores(twin) == scores(trained, "--user", ANN)
        assert not holds(trained, b"xylophonist")
        assert holds(trained, ANN.encode()) == (by != "user")
    assert sql(trained, "SELECT count(*) FROM scans WHERE recipients LIKE '%bob%'") == [(1,)]
    assert "1 new" in report(trained, "spam", SECRET)


@pytest.mark.parametrize(
    ("forgotten", "left"), [(0, ["ham", "spam"]), (1, ["spam"]), (2, ["spam", "ham"])]
)
def test_forgetting_a_span_mends_a_chain_of_corrections(trained, tmp_path, forgotten, left):
    twin, times = twin_of(trained, tmp_path), []
    for label in ("spam", "ham", "spam"):
        times.append(datetime.now().isoformat())
        report(trained, label, SECRET)
    times.append(datetime.now().isoformat())
    for label in left:
        report(twin, label, SECRET)
    trained.run("forget", "--since", times[forgotten], "--until", times[forgotten + 1])
    assert scores(trained) == scores(twin)
    assert scores(trained, "--user", ANN) == scores(twin, "--user", ANN)
    assert "already known" in report(trained, left[-1], SECRET)


def test_forget_clears_the_sample_and_says_what_the_base_keeps(trained):
    before = scores(trained)
    report(trained, "spam", SECRET)
    sql(trained, "UPDATE evidence SET time = ?", time.time() - 40 * 86400)
    trained.run("rebuild")
    learned = scores(trained)
    said = trained.run("forget", "--user", ANN)
    assert "1 sampled messages" in said and "up to 1 of these labels" in said
    assert scores(trained) == learned != before and not holds(trained, b"xylophonist")
    assert "ready to flag" in trained.run("rebuild", "--drop-base")
    assert scores(trained) == before


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ((), "needs --user"),
        (("--since", "04/01/2027"), "expected YYYY-MM-DD"),
        (("--since", "2027-01-04", "--until", "2027-01-04"), "must be before"),
        (("--message", "0" * 29), "no scan has the id"),
        (("--message", "-"), "no mail header"),
    ],
)
def test_forget_refuses_what_it_cannot_understand(site, words, complaint):
    status, _, errors = site.attempt("forget", *words)
    assert status == 1 and complaint in errors


def test_rebuild_under_load_drops_no_verdict(trained):
    answers, done = [], threading.Event()

    def load():
        while not done.is_set():
            answers.append(send(daemon, mail.sample("spam", 1000)).added.get("X-Spam-Status"))

    with Daemon(trained) as daemon:
        inode, thread = (trained.state / "model").stat().st_ino, threading.Thread(target=load)
        thread.start()
        try:
            assert "600 pieces" in trained.run("rebuild")
            assert thread.is_alive() and (trained.state / "model").stat().st_ino != inode
        finally:
            done.set()
            thread.join()
    assert len(answers) > 10 and len(set(answers)) == 1 and answers[0].startswith("Yes")


def test_explain_gives_one_account_by_file_scan_id_and_queue_id(trained):
    raw = mail.sample("spam", 1000).replace(b"Subject: ", b"Subject: \x1b[31m ")
    with Daemon(trained) as daemon:
        answer = scanned(trained, daemon, raw)
    delivered = as_delivered(raw, answer)
    for label in ("ham", "spam", "ham"):
        report(trained, label, delivered)
    by_file, by_id, by_queue = (
        json.loads(trained.run("explain", "--json", what, stdin=delivered))
        for what in ("-", answer.added["X-Genremilter-Id"], "Q1")
    )
    assert by_id == by_queue == {key: by_file[key] for key in by_file.keys() - {"path"}}
    assert by_id["score"] == pytest.approx(answer.score, abs=0.001)
    assert sum(by_id["scan"]["members"].values()) == pytest.approx(answer.score, rel=0.05)
    assert by_id["expected_costs"]["tag"] < by_id["expected_costs"]["pass"]
    assert [(word["user"], word["spam"]) for word in by_id["feedback"]] == [
        (ANN, n == 1) for n in range(3)
    ]
    text = trained.run("explain", "Q1")
    assert "ann@example.org: ham by report" in text and "\x1b" not in text


def test_explain_accounts_for_the_score_of_a_file(shared_site):
    raw = mail.sample("spam", 1000)
    account = json.loads(shared_site.run("explain", "--json", "-", stdin=raw))
    assert account["score"] == shared_site.score(raw) == pytest.approx(account["score_now"])
    assert sum(account["regions"].values()) == pytest.approx(account["score"], rel=0.25)
    assert next(iter(account["regions"])) == "text"
    assert {word["word"] for word in account["words"][:5]} <= set(mail.WORDS["spam"])
    status, _, errors = shared_site.attempt("explain", "NOSUCH")
    assert status == 1 and "no scan has this id" in errors
