"""State that a release wrote opens whole. That release made each archive, from made-up mail."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from rig import mail

ARCHIVES = sorted(Path(__file__).with_name("released").glob("*.tar.xz"))


def contents(site, columns=None):
    """The rows of each table, and the names of its columns."""
    with closing(sqlite3.connect(site.state / "store.sqlite")) as store:
        if columns is None:
            tables = store.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            names = "SELECT group_concat(name) FROM pragma_table_info(?)"
            columns = {table[0]: store.execute(names, table).fetchone()[0] for table in tables}
            del columns["alembic_version"]
            columns["state"] = columns["state"].removeprefix("history,")
        rows = {
            table: set(store.execute(f"SELECT {names} FROM {table}"))
            for table, names in columns.items()
        }
    return rows, columns


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_released_state_keeps_its_rows_and_scores(site, archive):
    subprocess.run(["tar", "-xf", archive, "-C", site.folder], check=True)
    site.configure("retention_days = 100000")
    expected = json.loads((site.folder / "expected.json").read_text())
    for label in ("ham", "spam"):
        probes = mail.write_folder(site.folder / "probes", label, range(5000, 5003))

    def scores():
        return [found["score"] for found in site.classify(probes, "--user", "cat@example.org")]

    rows, columns = contents(site)
    assert all(rows.values())
    assert scores() == pytest.approx(expected["scores"], abs=1e-4)
    assert expected["scan_id"] in site.run("explain", expected["scan_id"])
    site.run("rebuild")
    assert contents(site, columns)[0] == rows
    assert scores() == pytest.approx(expected["scores"], abs=1e-4)
    assert "1 new" in site.run("report", "spam", "--user", "ann", "-", stdin=mail.message())
