"""The experiments and the audit, on made-up mail whose answers are known."""

import json
import random

import numpy as np
import pytest

from genremilter.features.regions import FEATURE_VERSION
from genremilter.model.router import Router
from genremilter.replay.agreement import noise_rows
from genremilter.replay.assessors import Votes
from genremilter.replay.measures import AUC
from genremilter.scoring import shipped_router
from rig import mail

COUNT = 280
GOLD = [("ham", "spam")[number % 2] for number in range(COUNT)]
HARD = [number % 5 == 0 for number in range(COUNT)]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return mail.write_index(tmp_path_factory.mktemp("experiments"), COUNT)


@pytest.fixture(scope="module")
def grey(tmp_path_factory):
    """Every fifth message is of either class's words by chance, and splits the assessors."""
    index = mail.write_index(tmp_path_factory.mktemp("grey"), COUNT)
    chance, lines = random.Random(1), []
    for number, (gold, hard) in enumerate(zip(GOLD, HARD, strict=True)):
        lines.append("spam ham ham\n" if hard else f"{gold} {gold} {gold} {gold}\n")
        if hard:
            words = chance.sample([*mail.WORDS["ham"], *mail.WORDS["spam"]], 12)
            file = index.parent / f"mail/{gold}-{number:05}.eml"
            file.write_bytes(mail.message(" ".join(words), subject=words[0]))
    index.with_name("assessors").write_text("".join(lines))
    return index, "--assessors", index.with_name("assessors")


def experiment(site, *words):
    return json.loads(site.run("experiment", *words, "--json"))


def column(found, name, table=0):
    return {row["classifier"]: row[name] for row in found["tables"][table]["rows"]}


def test_classifiers_find_the_mail_that_splits_assessors(site, grey):
    for name in ("E1", "E2"):
        found = experiment(site, name, *grey, "--skip", 40)
        assert found["supported"] and not found["simulated"]
        assert "240 messages, with 80.0%" in found["tables"][0]["title"]
    assert column(found, AUC)["overall"] < 15 and not site.state.exists()


def test_other_filters_can_sit_on_the_tribunal(site, grey, tmp_path):
    """One is unsure and wrong on just the hard mail. Its threshold is 10."""
    for name, doubts in (("sure", [False] * COUNT), ("unsure", HARD)):
        lines = []
        for number, (gold, doubt) in enumerate(zip(GOLD, doubts, strict=True)):
            score = 10 + (1 if gold == "spam" else -1) * (-1 if doubt else 5)
            said = "spam" if score > 10 else "ham"
            lines.append(f"{gold}-{number:05}.eml judge={gold} class={said} score={score}\n")
        (tmp_path / name).write_text("".join(lines))
    words = (*grey, "--skip", 0, "--results", tmp_path / "sure", tmp_path / "unsure")
    assert [*column(experiment(site, "E1", *words), AUC).values()] == [0]
    assert [*column(experiment(site, "E2", *words), AUC).values()] == [50, 0]


def test_simulated_assessors_are_declared_and_their_noise_is_found(site, index):
    output = site.run("experiment", "e3", index)
    assert "assessors are simulated" in output and "circular" in output
    found = experiment(site, "E3", index, "--noise", "uniform", "--noise-rate", 0.1)
    whole = found["tables"][0]["rows"][-1]
    low, high = whole["intervals"]["noise_percent"]
    assert found["simulated"] and not found["supported"]
    assert 5 < low < 10 < high < 15 and whole["paper_noise_percent"] == 5.2


def test_noise_rows_keep_genres_and_classes_apart():
    votes = [Votes(3, 0)] * 915 + [Votes(2, 1)] * 85 + [Votes(1, 2), Votes(1, 1)]
    rows = noise_rows(votes, [True] * 1000 + [False] * 2, ["advertising"] * 1000 + ["scam"] * 2)
    cells = {(row["genre"], row["class"]): row for row in rows}
    assert cells["advertising", "spam"]["noise_percent"].value == pytest.approx(2.9, abs=0.05)
    assert (cells["scam", "ham"]["messages"], cells["scam", "ham"]["noise_percent"]) == (1, None)


def test_experts_and_a_foreign_router(site, index, tmp_path):
    noise = ("--noise", "uniform", "--noise-rate", 0.2)
    e4 = column(experiment(site, "E4", index, *noise), AUC)
    assert list(e4) == ["overall", "experts", "combined", "default"]

    own = Router.from_bytes(shipped_router(), FEATURE_VERSION)
    blind = Router(own.slots, own.strength, own.support, own.weights, np.full(6, -99, np.float32))
    (tmp_path / "router").write_bytes(blind.to_bytes(FEATURE_VERSION))
    found = experiment(site, "E5", index, *noise, "--foreign-router", tmp_path / "router")
    e5 = column(found, AUC)
    assert (e5["overall"], e5["combined, own router"]) == (e4["overall"], e4["combined"])
    assert e5["combined, foreign router"] != e4["combined"]
    assert column(found, AUC, table=2)["overall"] > e5["overall"] + 10  # By the noisy labels.


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("E1",), "leaves none; lower --skip"),
        (("E4", "--results", "other"), "--results goes with E1 and E2"),
        (("E5", "--foreign-router", "/"), "holds no model"),
        (("E2", "--skip", 270, "--noise", "uniform", "--noise-rate", 0), "nothing to predict"),
    ],
)
def test_an_experiment_that_cannot_run_says_why(site, index, words, complaint):
    status, _, errors = site.attempt("experiment", words[0], index, *words[1:])
    assert status == 1 and complaint in errors and len(errors.splitlines()) == 1


def test_audit_lists_wrong_labels_first_and_estimates_their_share(site, tmp_path):
    """The index is sorted by label, which an online model could not learn from."""
    index = mail.write_index(tmp_path, COUNT)
    names = [line.split()[1] for line in index.read_text().splitlines()]
    wrong = names[::15]
    labels = [("ham", "spam")[("spam" in name) != (name in wrong)] for name in names]
    index.write_text("".join(sorted(map("{} {}\n".format, labels, names))))
    (tmp_path / wrong[0]).write_bytes(
        mail.sample("ham", 0).replace(b"Subject: ", b"Subject: \x1b[2J")
    )
    found = json.loads(site.run("audit", index, "--json", "--top", len(wrong)))
    assert {each["path"] for each in found["suspects"]} == set(wrong)
    assert found["noise_percent"] == pytest.approx(100 * len(wrong) / COUNT, abs=0.5)
    output = site.run("audit", index)
    assert "\\x1b[2J" in output and "\x1b" not in output and not site.state.exists()
