"""A mail user whose account the daemon watches, and what the store has learned from them."""

import sqlite3
import time
import zlib
from contextlib import closing

import msgpack

from rig import mail, mta
from rig.dovecot import MASTER, MASTER_PASSWORD, PASSWORD
from rig.postfix import on_the_wire
from rig.product import wait_for

PATIENCE = 40
_BREATH_SECONDS = 0.2  # Dozens of users who poll the store at once would starve the daemon.


def account_table(site, user, port, scheme="imap", password=PASSWORD, extra=""):
    """The password file is as a Windows editor would save it."""
    file = site.folder / f"{user}-{port}.password"
    file.write_bytes(f"\ufeff{password}\r\n".encode())
    url = f"{scheme}://{user.replace('@', '%40')}@127.0.0.1:{port}"
    return f'[[imap]]\nurl = "{url}"\npassword_file = "{file.name}"\n{extra}\n'


def master_table(site, users, port):
    return account_table(site, MASTER, port, password=MASTER_PASSWORD, extra=f"users = {users}")


def await_watching(daemon, accounts=1):
    wait_for(lambda: daemon.log().count(": watching") >= accounts, PATIENCE)


def query(site, sql, *values):
    with closing(sqlite3.connect(site.state / "store.sqlite", timeout=PATIENCE)) as store:
        return store.execute(sql, values).fetchall()


def scanned(site, daemon, label, number):
    """A sample as the MTA hands it on, once its scan is in the store."""
    raw = mail.sample(label, number)
    added = mta.scan(daemon.milter, raw).added
    wait_for(lambda: query(site, "SELECT 1 FROM scans WHERE id = ?", added["X-Genremilter-Id"]))
    return "".join(f"{name}: {value}\n" for name, value in added.items()).encode() + raw


class User:
    """Their actions apply to every message in a folder, and return once the watcher has looked."""

    def __init__(self, site, server, name):
        self.site, self.server, self.name = site, server, name
        self.client = server.login(name)
        self.watched = True
        self._behind = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.shutdown()

    def uids(self, folder):
        self.client.select_folder(folder)
        return self.client.search()

    def deliver(self, *messages):
        self.server.deliver(self.name, *messages)
        self.settle()

    def append(self, folder, *messages, flags=(), date=None):
        """Without a date, the watcher sees just what it would of a delivery by a Sieve rule."""
        for raw in messages:
            self.client.append(folder, on_the_wire(raw), flags, date)
        self.settle()

    def copy(self, source, target):
        self.client.copy(self.uids(source), target)
        self.settle()

    def move(self, source, target):
        self.client.move(self.uids(source), target)
        self.settle()

    def flag(self, folder, flag):
        self.client.add_flags(self.uids(folder), [flag])
        self.settle()

    def expunge(self, folder):
        self.client.delete_messages(self.uids(folder))
        self.client.expunge()
        self.settle()

    def settle(self):
        if self.watched:
            self.client.select_folder("Sent", readonly=True)
            wait_for(self._is_caught_up, PATIENCE)

    def _is_caught_up(self):
        time.sleep(_BREATH_SECONDS)
        name = f"cursor imap {self.name} at 127.0.0.1:{self.server.port}"
        rows = query(self.site, "SELECT data FROM blobs WHERE name = ?", name)
        seen = msgpack.unpackb(zlib.decompress(rows[0][0]))[1] if rows else {}
        if seen == self._behind:  # Asking the server again would only keep it busy.
            return False
        items = [b"UIDVALIDITY", b"UIDNEXT", b"MESSAGES"]
        items += [b"HIGHESTMODSEQ"] * self.client.has_capability("CONDSTORE")
        for _, _, folder in self.client.list_folders():
            status = self.client.folder_status(folder, items) if folder != "Sent" else None
            if status and seen.get(folder, [])[: len(items)] != [status[item] for item in items]:
                self._behind = seen
                return False
        self._behind = None
        return True

    def evidence(self):
        sql = "SELECT kind, spam FROM evidence WHERE user = ? ORDER BY position"
        rows = query(self.site, sql, self.name)
        return [f"{kind} {'spam' if spam else 'ham'}" for kind, spam in rows]

    def expect(self, *evidence):
        wait_for(lambda: self._has_evidence(len(evidence)), PATIENCE)
        assert self.evidence() == list(evidence)

    def _has_evidence(self, count):
        time.sleep(_BREATH_SECONDS)
        return len(self.evidence()) >= count
