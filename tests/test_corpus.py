"""The corpus command."""

import csv
import json

import pytest

from rig import mail


def received(subject, time):
    """The Date lies, as spam's does."""
    header = f"Received: by mx.example.org;\n {time}\nDate: 1 Jan 2038 00:00 +0000\n"
    return mail.message(subject=subject, header=header)


@pytest.fixture
def mailboxes(tmp_path):
    files = {
        "Maildir/cur/1.a:2,S": received("third", "4 Jan 2027 09:00:00 -0500"),
        "Maildir/new/1799020800.b": mail.message(subject="first"),  # 4 Jan 2027 00:00
        "Maildir/cur/2.c": received("third", "9 Jan 2027 09:00:00 +0000"),
        "Maildir/cur/3.d": received("both", "2 Jan 2027 09:00:00 +0000"),
        "junk/notes.txt": b"Not a message.\n",
        "junk/my mbox": b"".join(
            b"From a@example.net Mon Jan  4 10:00:00 2027\n" + raw + b"\n"
            for raw in (
                mail.message(subject="fourth", header="Received: bad\nDate: 5 Jan 2027 10:00\n"),
                mail.message(subject="fifth"),
                received("second", "4 Jan 2027 12:00:00 +0000 (UTC)"),
                received("both", "2 Jan 2027 09:00:00 +0000"),
            )
        ),
    }
    for name, raw in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(raw)
    return "--ham", tmp_path / "Maildir", "--spam", tmp_path / "junk"


def test_index_is_in_order_of_arrival_and_duplicates_are_reported(site, mailboxes, tmp_path):
    out = tmp_path / "out"
    summary = json.loads(site.run("corpus", *mailboxes, "--out", out, "--json"))
    lines = [line.split() for line in (out / "index").read_text().splitlines()]
    listed = [
        (label, (out / name).read_text().split("Subject: ")[1].split()[0]) for label, name in lines
    ]
    assert listed == [
        *[("ham", "first"), ("spam", "second"), ("ham", "third")],
        *[("spam", "fourth"), ("spam", "fifth")],
    ]
    cur = tmp_path / "Maildir/cur"
    assert summary["duplicates"] == [{"path": f"{cur}/2.c", "same_as": f"{cur}/1.a:2,S"}]
    assert len(summary["conflicts"]) == 2 and summary["not_mail"] == [f"{tmp_path}/junk/notes.txt"]
    origins = list(csv.DictReader((out / "origins.csv").read_text().splitlines()))
    assert {row["path"]: row["origin"] for row in origins}[lines[1][1]].endswith("my mbox:3")
    assert out.stat().st_mode & 0o077 == 0 and len(list(out.glob("data/*/*"))) == 5
    assert json.loads(site.run("replay", out / "index", "--json"))["messages"] == 5
    assert not site.state.exists()


def test_duplicates_can_be_kept(site, mailboxes, tmp_path):
    output = site.run("corpus", *mailboxes, "--out", tmp_path / "out", "--keep-duplicates")
    assert "duplicates, kept: 1" in output and "different periods" not in output
    assert len((tmp_path / "out/index").read_text().splitlines()) == 8


def test_classes_from_different_periods_get_a_warning(site, mailboxes, tmp_path):
    spam = received("old", "4 Jan 2001 12:00:00 +0000")
    words = ("corpus", *mailboxes[:3], "-", "--out", tmp_path / "out")
    assert "from different periods" in site.run(*words, stdin=spam)


@pytest.mark.parametrize(
    ("ham", "out", "complaint"),
    [
        ("Maildir", "junk", "is in the way"),
        ("Maildir", "Maildir/out", "lies inside"),
        ("junk/notes.txt", "out", "found no mail"),
    ],
)
def test_a_refusal_changes_no_file(site, mailboxes, tmp_path, ham, out, complaint):
    before = [file for file in sorted(tmp_path.rglob("*")) if file.is_file()]
    status, _, errors = site.attempt("corpus", "--ham", tmp_path / ham, "--out", tmp_path / out)
    assert status == 1 and complaint in errors
    assert [file for file in sorted(tmp_path.rglob("*")) if file.is_file()] == before
