"""train, classify, inspect and report, as a user runs them."""

import json
import mailbox
import math
import os
import pty
import pwd
import re
import subprocess
from contextlib import suppress

import pytest

from genremilter.message.mailboxes import read_path
from rig import mail
from rig.product import Site

HAM, SPAM = mail.sample("ham", 1000), mail.sample("spam", 1000)
NOVEL = mail.message("quokka zither marzipan " * 5, subject="quokka")


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """An index of mail that no test trains on."""
    folder = tmp_path_factory.mktemp("later")
    for label in ("ham", "spam"):
        mail.write_folder(folder, label, range(2000, 2200))
    names = sorted(path.name for path in folder.iterdir())
    (folder / "index").write_text("".join(f"{name.split('-')[0]} {name}\n" for name in names))
    return folder / "index"


def test_classify_keeps_the_input_order_on_any_number_of_cores(shared_site, later):
    lines = shared_site.classify("--index", later, "--jobs", 1)
    assert lines == shared_site.classify("--index", later, "--jobs", 3)
    leanings = [f"{'spam' if line['score'] > 0 else 'ham'} {line['path']}" for line in lines]
    assert leanings == later.read_text().splitlines()
    assert {(line["verdict"], line["score"] > math.log(100)) for line in lines} == {
        ("ham", False),
        ("spam", True),
    }
    assert list(lines[0]) == ["path", "verdict", "probability", "score", "genre"]
    assert lines[0]["probability"] == pytest.approx(1 / (1 + math.exp(-lines[0]["score"])))


def test_every_kind_of_path_gives_the_same_scores(shared_site, tmp_path):
    messages = [HAM + b"\nFrom here on it is quoted.\n", SPAM]
    mbox, maildir = mailbox.mbox(tmp_path / "mbox"), mailbox.Maildir(tmp_path / "Maildir")
    (tmp_path / "my folder").mkdir()
    for number, raw in enumerate(messages):
        mbox.add(raw)
        (tmp_path / "Maildir" / ("cur", "new")[number] / f"{number}:2,S").write_bytes(raw)
        (tmp_path / "my folder" / str(number)).write_bytes(
            b"\xef\xbb\xbf" + raw.replace(b"\n", b"\r\n")
        )
    mbox.close()
    maildir.add_folder("Junk").add(NOVEL)
    (tmp_path / "Maildir" / "dovecot-uidlist").write_text("3 V1 N2\n")
    paths = (tmp_path / "mbox", tmp_path / "Maildir", tmp_path / "my folder", "-")
    lines = shared_site.classify(*paths, stdin=(tmp_path / "mbox").read_bytes())
    assert [line["score"] for line in lines] == [shared_site.score(raw) for raw in messages] * 4
    assert lines[1]["path"] == f"{tmp_path}/mbox:2"


def test_unquoted_from_in_a_body_splits_no_message(tmp_path):
    separator = b"From ann@example.net Mon Jan  4 10:00:00 2027\n"
    (tmp_path / "mbox").write_bytes((separator + HAM + b"\nFrom 10:30 on we meet.\n\n") * 2000)
    messages = list(read_path(str(tmp_path / "mbox")))
    assert len(messages) == 2000
    assert {message.raw for message in messages} == {HAM + b"\nFrom 10:30 on we meet.\n\n"}


def test_order_of_training_commands_makes_no_difference(site, shared_site, corpus, later):
    expected = shared_site.classify("--index", later)
    for order in (("ham", "spam"), ("spam", "ham")):
        apart = Site(site.folder / order[0])
        for label in order:
            apart.run("train", f"--{label}", corpus / label)
        assert apart.classify("--index", later) == expected


@pytest.mark.parametrize(
    ("ham", "spam", "reason"),
    [
        (0, 0, "untrained"),
        (0, 300, "more ham"),
        (3, 300, "more ham"),
        (300, 0, "more spam"),
        (5, 5, "of both"),
        (25, 300, "does not yet show"),
    ],
)
def test_thin_or_one_sided_model_flags_nothing_and_says_why(site, later, ham, spam, reason):
    if ham or spam:
        folders = [
            mail.write_folder(site.folder / label, label, range(count))
            for label, count in (("ham", ham), ("spam", spam))
        ]
        assert reason in site.run("train", "--ham", folders[0], "--spam", folders[1])
    lines = site.classify("--index", later)
    assert {line["verdict"] for line in lines} == {"ham"}
    assert reason in lines[0]["reason"]


def test_training_twice_counts_once_even_after_delivery(trained):
    assert "spam: 1 new" in trained.run("train", "--spam", "-", stdin=NOVEL)
    once = trained.score(NOVEL)
    delivered = b"Received: from a by b\r\nStatus: RO\r\n" + NOVEL.replace(b"\n", b"\r\n")
    assert "spam: 1 already known" in trained.run("train", "--spam", "-", stdin=delivered)
    assert trained.score(NOVEL) == once


def test_copies_in_one_command_are_accounted_for(site):
    folder = mail.write_folder(site.folder / "ham", "ham", range(2))
    output = site.run("train", "--ham", folder, folder).splitlines()
    assert output[:2] == ["copies of other messages given, which count once: 2", "ham: 2 new"]


def test_other_label_corrects_a_message(trained):
    trained.run("train", "--spam", "-", stdin=NOVEL)
    assert trained.score(NOVEL) > 0
    assert "ham: 1 corrected" in trained.run("train", "--ham", "-", stdin=NOVEL)
    assert trained.score(NOVEL) < 0


def test_folder_trained_with_the_wrong_label_is_corrected_exactly(site, shared_site, corpus):
    site.run("train", "--ham", corpus / "ham", corpus / "spam")
    assert "spam: 300 corrected" in site.run("train", "--spam", corpus / "spam")
    assert site.score(SPAM) == shared_site.score(SPAM)


def test_report_moves_the_score_and_counts_once_for_each_user(trained):
    scores = [trained.score(NOVEL)]
    for user in ("ann@example.org", "Ann@Example.org", "bob@example.org"):
        trained.run("report", "spam", "--user", user, "-", stdin=NOVEL)
        scores.append(trained.score(NOVEL))
    assert scores[0] < scores[1] == scores[2] < scores[3]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("train",), "needs --spam, --ham, --index or --imap"),
        (("train", "--ham", "no-such"), "no-such: no such file or folder"),
        (("train", "--spam", "-"), "no mail header in -"),
        (("train", "--index", "no-such"), "no-such: No such file or directory"),
        (("train", "--spam", __file__, "--store", "mysql://x"), "--store: expected"),
        (("classify",), "either PATHs or --index"),
        (("report", "spam", "--user", " ", "-"), "--user: expected an address"),
    ],
)
def test_bad_input_gets_one_line(site, words, complaint):
    status, _, errors = site.attempt(*words)
    assert status == 1 and complaint in errors and len(errors.splitlines()) == 1


def test_files_that_are_no_mail_are_named_and_skipped(site):
    folder = mail.write_folder(site.folder / "ham", "ham", range(2))
    (folder / "Thumbs.db").write_bytes(bytes(range(256)))
    status, output, errors = site.attempt("train", "--ham", folder)
    assert (status, output.splitlines()[0]) == (0, "ham: 2 new")
    assert "skipped 1 with no mail header" in errors and "Thumbs.db" in errors


def test_root_leaves_the_state_private_and_its_owners(site, corpus):
    nobody = pwd.getpwnam("nobody")
    site.state.mkdir(0o700)
    os.chown(site.state, nobody.pw_uid, nobody.pw_gid)
    assert f"state: {site.state}" in site.run("train", "--ham", corpus / "ham", umask=0)
    files = [path.stat() for path in site.state.iterdir()]
    assert len(files) >= 2
    assert {(file.st_uid, file.st_gid, file.st_mode & 0o077) for file in files} == {
        (nobody.pw_uid, nobody.pw_gid, 0)
    }


def test_progress_shows_on_a_terminal(site):
    folder = mail.write_folder(site.folder / "ham", "ham", range(4000))
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "rows", "24", "cols", "80"], stdin=theirs, check=True)
    shown = b""
    with subprocess.Popen(site.command("train", "--ham", folder), stderr=theirs):
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while True:
                shown += terminal.read(4096)
    assert re.search(rb"(reading|learning):.* messages/s", shown)


def test_inspect_shows_regions_and_tricks_but_no_control_characters(site):
    raw = mail.html(
        "Cheap \x1b[2J\x9b pi<!-- -->lls<p hidden>agenda", subject="=?utf-8?q?Bell=07_=1B]0;x?="
    )
    regions = json.loads(site.run("inspect", "--json", "-", stdin=raw))["regions"]
    assert (regions["text"][-5:], regions["hidden"]) == ("pills", "agenda")
    shown = site.run("inspect", "-", stdin=raw)
    assert re.search(r"^tricks +display-none word-split-by-comment$", shown, re.M)
    assert r"Bell\x07" in shown
    assert shown.replace("\n", "").isprintable()
