"""The replay command."""

import json
import re

import pytest

from genremilter.model.decision import Action
from genremilter.replay.measures import measure
from genremilter.scoring import Verdict
from rig import mail
from rig.product import Daemon


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return mail.write_index(tmp_path_factory.mktemp("replay"), 1200)


def write_labels(index, flip_every):
    gold = [line.split()[0] for line in index.read_text().splitlines()]
    other = {"ham": "spam", "spam": "ham"}
    labels = index.with_name(f"labels-{flip_every}")
    labels.write_text(
        "".join(f"{other[g] if n % flip_every == 5 else g}\n" for n, g in enumerate(gold))
    )
    return labels


def test_results_are_in_order_repeatable_and_leave_no_state(site, index, tmp_path):
    summary = json.loads(site.run("replay", index, "--json", "--results", tmp_path / "first"))
    assert "ham lost        0 of 600" in site.run("replay", index, "--results", tmp_path / "second")
    results = (tmp_path / "first").read_text()
    assert results == (tmp_path / "second").read_text()
    rows = re.findall(
        r"^file=(\S+) judge=(\w+) class=(ham|spam) score=(\S+) genre=[a-z]+$", results, re.M
    )
    assert [f"{gold} {name}" for name, gold, *_ in rows] == index.read_text().splitlines()
    assert float(rows[0][3]) == 0  # Scored before it is learned.
    assert summary["spam_missed"] == sum(row[1:3] == ("spam", "ham") for row in rows) < 300
    assert not site.state.exists()


def test_noise_is_reported_by_replay_and_by_the_daemon(site, index):
    labels = write_labels(index, 11)
    cells = json.loads(site.run("replay", index, "--json", "--train-labels", labels))["noise"]
    assert {cell["class"] for cell in cells} == {"ham", "spam"}
    assert all(
        cell["low"] < 1 / 11 < cell["high"] and cell["observations"] >= 100 for cell in cells
    )

    paths = [index.parent / line.split()[1] for line in index.read_text().splitlines()]
    said = list(zip(labels.read_text().split(), paths, strict=True))
    site.run("train", "--index", mail.write_index(site.folder / "start", 400))
    with Daemon(site) as daemon:
        assert "genremilter_feedback_noise_ratio{" not in daemon.get("/metrics")
        for label in ("ham", "spam"):
            site.run(
                "report",
                label,
                "--user",
                "ann@example.org",
                *(path for word, path in said[400:] if word == label),
            )
        largest = max(cells, key=lambda cell: cell["observations"])
        cell = {"genre": largest["genre"], "class": largest["class"]}
        assert daemon.metric("feedback_noise_ratio", **cell) == pytest.approx(1 / 11, abs=0.04)


def test_warm_start_gets_no_result_line(site, index, tmp_path):
    site.run("replay", index, "--feedback", "moves", "--results", tmp_path / "results")
    lines = (tmp_path / "results").read_text().splitlines()
    assert len(lines) == 200 and lines[0].startswith("file=mail/ham-01000.eml ")


def test_label_none_teaches_nothing(site, index, tmp_path):
    (tmp_path / "labels").write_bytes(b"\xef\xbb\xbf" + b"none\r\n" * 1200 + b"\r\n")
    summary = json.loads(site.run("replay", index, "--json", "--train-labels", tmp_path / "labels"))
    assert (summary["one_minus_auc_percent"], summary["cost_per_1000"]) == (50, 500)


@pytest.mark.parametrize(
    ("text", "options", "complaint"),
    [
        ("ham {}\n\njunk {}\n", (), 'index:3: expected "spam PATH" or "ham PATH"'),
        ("ham {}\nspam no such\n", (), "index:2: no such file"),
        ("", (), "lists no messages"),
        ("ham {}\n", ("--train-labels", "/dev/null"), "has 0 labels, but the index lists 1"),
        ("ham {}\n", ("--feedback", "moves"), "lower --warm-start"),
        ("ham {}\n", ("--attention", "0"), "go with --feedback moves"),
    ],
)
def test_bad_input_is_named(site, tmp_path, text, options, complaint):
    (tmp_path / "index").write_text(text.replace("{}", __file__))
    status, _, errors = site.attempt("replay", tmp_path / "index", *options)
    assert status == 1 and complaint in errors and len(errors.splitlines()) == 1


def test_measures_count_ties_half():
    scored = [(False, 1), (False, 5), (True, 5), (True, 2), (True, 9)]
    verdicts = [
        Verdict(Action.TAG if score > 4 else Action.PASS, score, "none", "") for _, score in scored
    ]
    measures = measure([spam for spam, _ in scored], verdicts, 100)
    assert measures == (5, 2, 3, 1, 1, 101 * 200, pytest.approx(25))
