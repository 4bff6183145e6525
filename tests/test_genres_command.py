"""Labelling a site's own mail, and what a change of router does to the model."""

import re
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest

from genremilter.scoring import CurrentModel
from rig import mail, mta
from rig.product import Daemon, wait_for

SPAM, HAM = mail.sample("spam", 1000), mail.sample("ham", 1000)


def labels(site):
    with closing(sqlite3.connect(site.state / "store.sqlite")) as store:
        return [genre for (genre,) in store.execute("SELECT genre FROM genre_labels ORDER BY time")]


def subjects(output):
    return re.findall(r"^Subject: (.*)", output, re.M)


def test_label_undo_and_resume(site, corpus):
    first = subjects(
        site.run("genres", "label", corpus / "ham", stdin=b"1\nwhat\nm\n2\nu\nscam\nq\n")
    )
    assert labels(site) == ["advertising", "scam"]
    assert first[1] == first[3] != first[2]
    second = subjects(site.run("genres", "label", corpus / "ham", stdin=b"k\n7\n"))
    assert second[0] == first[-1] and not {first[0], first[1]} & set(second)
    assert subjects(site.run("genres", "label", corpus / "ham", stdin=b"u\n"))[1] == second[1]
    assert labels(site) == ["advertising", "scam"]


def test_least_certain_message_comes_first_and_is_shown_safely(site):
    site.state.mkdir()
    bounce = mail.message(
        "Your message could not be delivered. The mail system: user unknown.",
        subject="Undelivered Mail Returned to Sender",
        header="Auto-Submitted: auto-replied\n",
    )
    (site.state / "a").write_bytes(bounce)
    (site.state / "b").write_bytes(mail.message("zq \x1b[2J sale hi", subject="odd\x07"))
    output = site.run("genres", "label", site.state / "a", site.state / "b", stdin=b"k\nk\n")
    assert subjects(output) == [r"odd\x07", "Undelivered Mail Returned to Sender"]
    assert output.replace("\n", "").isprintable()


def test_sites_router_overrides_the_shipped_one_in_a_running_daemon(trained):
    def genre():
        return mta.scan(daemon.milter, SPAM).added["X-Spam-Status"].partition("genre=")[2]

    with Daemon(trained) as daemon:
        shipped = genre()
        assert shipped != "newsletter"
        for number in range(2000, 2030):
            mta.scan(daemon.milter, mail.sample("spam", number))
        wait_for(
            lambda: (
                "No message" in trained.attempt("genres", "label", stdin=b"3\n" * 40)[1]
                and len(labels(trained)) == 31
            )
        )
        accuracies = re.findall(r"accuracy (\S+)", trained.run("genres", "evaluate"))
        assert float(accuracies[0]) < 0.5 and float(accuracies[1]) > 0.8
        trained.run("genres", "retrain")
        assert genre() == trained.classify("-", stdin=SPAM)[0]["genre"] == "newsletter"
        assert daemon.metric("verdicts_total", genre="newsletter") >= 1
        flags = [mta.scan(daemon.milter, raw).added["X-Spam-Flag"] for raw in (HAM, SPAM)]
        assert flags == ["NO", "YES"]
        trained.run("genres", "reset")
        assert genre() == shipped


@pytest.mark.parametrize("in_base", [False, True])
def test_no_count_or_expert_of_the_old_router_survives(trained, in_base):
    reported = mail.write_folder(trained.folder / "reported", "spam", range(2000, 2040))
    if in_base:
        trained.configure("retention_days = 1e-9")
    trained.run("report", "spam", "--user", "ann@example.org", reported)
    time.sleep(0.01)
    trained.run("genres", "label", reported, stdin=b"3\n" * 40)
    before = {
        name: array.copy() for name, array in CurrentModel(trained.state).get().arrays.items()
    }
    trained.run("genres", "retrain")
    after = CurrentModel(trained.state).get().arrays
    by_genre = after["noise by genre"].sum(axis=(1, 2, 3))
    assert by_genre[2] == pytest.approx(by_genre.sum()) == (0 if in_base else 40)
    assert after["noise pooled"].sum() == pytest.approx(40)
    assert after["expert weights"].any() != in_base
    assert np.array_equal(before["words weights"], after["words weights"]) == in_base
    assert [trained.score(raw) > 0 for raw in (HAM, SPAM)] == [False, True]


@pytest.mark.parametrize("action", ["label", "evaluate", "retrain"])
def test_nothing_to_work_on_is_said(site, action):
    status, _, errors = site.attempt("genres", action)
    assert status == 1 and re.fullmatch(r"genremilter: .*(no mail|no genre labels).*\n", errors)
