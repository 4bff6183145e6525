"""Indexes, assessors' labels and result files, as they are distributed and as people save them."""

import json

import pytest

from genremilter.errors import Problem
from genremilter.replay.assessors import Noise, Panel, Votes, read_assessors
from genremilter.replay.index import Entry, read_index
from genremilter.replay.results import read_results

NAMES = ("a", "old spam", "c, d")
ENTRIES = [Entry(False, name, name) for name in NAMES]


def saved(folder, text, name="file"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        "ham a\nspam old spam\n",
        "\ufeffham a \r\n\r\n# A note\r\n  spam\told spam",
        'ham a\rspam "old spam"\r',
        "Ham a\nSpam old spam\nHAM a\nSPAM old spam\n",
    ],
)
def test_an_index_reads_however_it_was_saved(tmp_path, text):
    for name in NAMES:
        (tmp_path / name).touch()
    entries = read_index(saved(tmp_path, text))
    assert [(entry.spam, entry.name) for entry in entries] == [(False, "a"), (True, "old spam")]


def test_the_toolkits_user_and_genre_columns_go_by_the_first_line(tmp_path):
    (tmp_path / "a").touch()
    entries = read_index(saved(tmp_path, "ham a ann list\nspam a bob\n"))
    assert [entry.name for entry in entries] == ["a", "a"]
    with pytest.raises(Problem, match="file:2: no such file"):
        read_index(saved(tmp_path, "ham a\nspam a copy\n"))


@pytest.mark.parametrize(
    "text",
    [
        "spam ham ham\nSpam\nnone\n",
        "ann;bob;cat\r\nspam;ham;ham\r\n;spam;\r\nnone;;\r\n;;\r\n",
        "old spam spam\na ham spam\na ham\n",
        "spam a\nspam old spam\nham a\nham a\n",
        "sep=,\nOur labels\nann,bob,cat,file\nham,ham,spam,a\nspam,,,old spam\n",
        '\ufeffpath,ann,bob,cat\n"a","spam","ham","HAM"\n"old spam",,spam,\n"c, d",,,\n',
    ],
)
def test_assessors_labels_go_by_line_or_by_path(tmp_path, text):
    assert read_assessors(saved(tmp_path, text), ENTRIES) == [(1, 2), (1, 0), (0, 0)]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("a spam\nb ham\n", "file:2: expected labels, and a path as the index has it"),
        ("a spam hma\nold spam ham\n", "file:1: expected spam, ham or none, not 'hma'"),
        ("c, d junk\nold spam ham\n", "file:1: expected spam, ham or none, not 'junk'"),
        ("a spam\nham\n", "file:2: either every line names its message, or none"),
        ("spam\nham\n", "has 2 lines of labels, but the index lists 3"),
    ],
)
def test_bad_assessors_labels_are_named(tmp_path, text, complaint):
    with pytest.raises(Problem, match=complaint):
        read_assessors(saved(tmp_path, text), ENTRIES)


def test_a_panel_trains_on_one_vote_and_flips_by_genre():
    entries = ENTRIES[:1] * 3000

    def share_of_spam(panel, genre="none"):
        return sum(panel.label(number, genre) for number in range(3000)) / 3000

    assert share_of_spam(Panel(entries, 1, [Votes(1, 3)] * 3000)) == pytest.approx(0.25, abs=0.02)
    for genre, rate in (("advertising", 0.249), ("personal", 0.053)):
        flipped = share_of_spam(Panel(entries, 1, noise=Noise(None)), genre)
        assert flipped == pytest.approx(rate, abs=0.02)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("file=a judge=ham class= score= user=", "file:2: expected judge="),
        ("a judge=ham class=ham score=nan", "file:2: expected a score"),
        ("a judge=ham class=ham score=0,5", "file:2: expected a score such as -1.5, not '0,5'"),
    ],
)
def test_a_bad_result_is_named(tmp_path, line, complaint):
    with pytest.raises(Problem, match=complaint):
        read_results(saved(tmp_path, f"judge=ham class=ham score=1\n{line}\n"))


def test_compare_pairs_messages_across_formats_orders_and_prefixes(site, tmp_path):
    def lines(form, numbers, wrong):
        gold = {number: ("ham", "spam")[number % 2] for number in numbers}
        said = {number: "spam" if number in wrong else gold[number] for number in numbers}
        return "".join(
            form.format(f"data/{n // 10}/m {n % 10}", gold[n], said[n], int(said[n] == "spam"))
            for n in numbers
        )

    toolkit = "file=trec/full/../{} judge={} class={} score={} user= genre=scam runid=x\r\n"
    first = saved(tmp_path, lines(toolkit, range(100), ()).replace("ge=s", "ge=S"), "first")
    peer = lines("../{} judge={} class={} score={}\n", range(99, 19, -1), range(36))
    files = first, saved(tmp_path, peer, "second")
    found = json.loads(site.run("compare", "--json", "--by-genre", *files))
    counts = [(each["messages"], each["left_out"], each["ham_lost"]) for each in found["filters"]]
    assert counts == [(80, 20, 0), (80, 0, 8)]
    assert found["differences"][0]["difference"] == 10 and found["differences"][0]["p"] < 0.01
    assert found["sign_tests"][0]["p"] == pytest.approx(2 / 2**8)
    assert [(row["genre"], row["ham_lost"]) for row in found["genres"]] == [
        ("scam", 0),
        ("scam", 8),
    ]
    assert "left out 20" in site.run("compare", *files)

    for text, complaint in (
        (peer.replace("judge=ham", "judge=spam"), "must come from the same index"),
        (peer.replace("/m ", "/"), "no message in common"),
        ("judge=ham class=ham score=0\n", "cannot be paired"),
    ):
        status, _, errors = site.attempt("compare", first, saved(tmp_path, text))
        assert status == 1 and complaint in errors
