"""The replay command."""

import json
import re

import pytest

from genremilter.replay.measures import AUC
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
        ("Ham {}\nSpam {}\n", (), "gives no feedback, since Spam and Ham are scored only"),
        ("HAM {}\n", (), "scores nothing, since SPAM and HAM are trained only"),
        ("Ham {}\nHAM {}\n", ("--feedback", "moves"), "moves bring their own delay"),
        ("ham {}\n", ("--noise", "uniform", "--noise-rate", "5"), "0.05 flips 5%"),
        ("ham {}\n", ("--router", __file__), "the router is damaged"),
        ("ham {}\n", ("--report", "/no/such/page"), "cannot be written"),
    ],
)
def test_bad_input_is_named(site, tmp_path, text, options, complaint):
    (tmp_path / "index").write_text(text.replace("{}", __file__))
    status, _, errors = site.attempt("replay", tmp_path / "index", *options)
    assert status == 1 and complaint in errors and len(errors.splitlines()) == 1


def respell(index, lines):
    """Another index of the same files, from pairs of a line's number and a change of case."""
    rows = [line.split() for line in index.read_text().splitlines()]
    other = index.with_name("respelled")
    other.write_text("".join(f"{case(rows[n][0])} {rows[n][1]}\n" for n, case in lines))
    return other


def scores(site, index, *options):
    summary = site.run("replay", index, "--json", "--results", site.folder / "out", *options)
    return json.loads(summary), re.findall(r"score=(\S+)", (site.folder / "out").read_text())


def test_letter_case_says_when_a_message_is_scored_and_trained(site, index):
    _, at_once = scores(site, respell(index, [(n, str.lower) for n in range(20)]))
    apart = [(n, case) for n in range(20) for case in (str.title, str.upper)]
    assert scores(site, respell(index, apart))[1] == at_once

    late = [*((n, str.title) for n in range(9)), *((n, str.upper) for n in range(10))]
    summary, found = scores(site, respell(index, [*late, (10, str.lower)]))
    assert found == ["0.000000"] * 9 + [at_once[10]]
    assert summary["lines"] == {"scored_and_trained": 1, "scored_only": 9, "trained_only": 10}
    assert summary["held_back"] == 10 and "needs more of both" in summary["unready"]
    assert len(site.classify("--index", index.with_name("respelled"))) == 11


def test_injected_noise_is_seeded_and_can_be_saved(site, index, tmp_path):
    short = respell(index, [(n, str.lower) for n in range(250)])
    noise = ("--noise", "uniform", "--noise-rate", 0.2)
    summary, found = scores(site, short, *noise, "--write-labels", tmp_path / "labels")
    assert 35 < summary["training_labels_flipped"] < 65 and "20%" in summary["simulated_noise"]
    assert scores(site, short, "--train-labels", tmp_path / "labels")[1] == found
    assert scores(site, short, *noise) == (summary, found)
    assert scores(site, short, *noise, "--seed", 2)[1] != found
    assert sum(genre["messages"] for genre in summary["genres"]) == 250
    assert all(AUC in row["intervals"] for row in summary["genres"] if row["ham"] and row["spam"])


def test_no_output_replaces_an_input(site, tmp_path):
    index = mail.write_index(tmp_path, 2)
    (tmp_path / "link").symlink_to(index)
    for file in (tmp_path / "link", tmp_path / "mail/ham-00000.eml", site.config):
        before = file.read_bytes()
        status, _, errors = site.attempt("replay", index, "--results", file)
        assert status == 1 and "would be overwritten" in errors and file.read_bytes() == before


def test_a_trained_site_is_neither_used_nor_changed(shared_site, tmp_path):
    def state():
        return {file: file.stat().st_mtime_ns for file in shared_site.state.rglob("*")}

    before = state()
    shared_site.run("replay", mail.write_index(tmp_path, 4), "--results", tmp_path / "out")
    assert "score=0.000000" in (tmp_path / "out").read_text() and state() == before
