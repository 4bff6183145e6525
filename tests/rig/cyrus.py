"""A private Cyrus on loopback, with IMAP and LMTP. It needs root, and `make .venv/cyrus`."""

import os
import shutil
import signal
import smtplib
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from imapclient import IMAPClient

from rig.dovecot import PASSWORD
from rig.postfix import on_the_wire
from rig.product import free_port, wait_for

_INSTALLED = Path("/usr/lib/cyrus/bin")
_UNPACKED = Path(__file__).parents[2] / ".venv/cyrus/usr/lib/cyrus/bin"

_SETTINGS = """
configdirectory: {home}/state
defaultpartition: default
partition-default: {home}/mail
sievedir: {home}/sieve
idlesocket: {home}/state/idle
notifysocket: {home}/state/notify
servername: mx.example.org
admins: admin
virtdomains: userid
defaultdomain: admin.example
altnamespace: yes
unixhierarchysep: yes
duplicatesuppression: no
allowplaintext: yes
sasl_mech_list: PLAIN
sasl_pwcheck_method: alwaystrue
"""
_SERVICES = """
START {{
  recover cmd="{installed}/ctl_cyrusdb -C {home}/imapd.conf -r"
}}
SERVICES {{
  imap cmd="{home}/imapd -C {home}/imapd.conf" listen="127.0.0.1:{port}" proto="tcp4"
  lmtp cmd="{installed}/lmtpd -C {home}/imapd.conf -a" listen="127.0.0.1:{lmtp_port}" proto="tcp4"
}}
DAEMON {{
  idled cmd="{home}/idled -C {home}/imapd.conf"
}}
"""


class Cyrus:
    """Users exist once `add_user` has made them. Any password is right."""

    def __init__(self):
        assert _UNPACKED.is_dir(), "Cyrus's IMAP server is missing: run `make test`"
        self.home = Path(tempfile.mkdtemp(prefix="cyrus-"))
        self.port, self.lmtp_port = free_port(), free_port()
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._process:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait(30)
        shutil.rmtree(self.home, ignore_errors=True)

    def start(self):
        for name in ("state/db", "state/socket", "state/proc", "state/lock", "mail", "sieve"):
            (self.home / name).mkdir(parents=True)
        for name in ("imapd", "idled"):  # The cyrus user may be unable to reach the checkout.
            shutil.copy(_UNPACKED / name, self.home)
        for name, text in (("imapd.conf", _SETTINGS), ("cyrus.conf", _SERVICES)):
            (self.home / name).write_text(text.format(installed=_INSTALLED, **vars(self)))
        for path in (self.home, *self.home.rglob("*")):
            shutil.chown(path, "cyrus", "mail")
        command = [_INSTALLED / "master", "-D", "-p", self.home / "pid"]
        command += ["-C", self.home / "imapd.conf", "-M", self.home / "cyrus.conf"]
        with (self.home / "log").open("wb") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, process_group=0)
        wait_for(self._greets)
        return self

    def _greets(self):
        assert self._process.poll() is None, (self.home / "log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 5) as probe:
            return probe.recv(4) == b"* OK"
        return False

    def add_user(self, user):
        with self.login("admin") as admin:
            admin.create_folder(f"user/{user}")
        with self.login(user) as client:
            for name in ("Junk", "Trash", "Archive", "Sent"):
                client._imap.create(f"{name} (USE (\\{name}))")  # RFC 6154 3

    def deliver(self, user, *messages):
        with smtplib.LMTP("127.0.0.1", self.lmtp_port, "client.example.net", timeout=60) as lmtp:
            for raw in messages:
                lmtp.sendmail("sender@example.net", user, on_the_wire(raw))

    def login(self, user):
        client = IMAPClient("127.0.0.1", self.port, ssl=False, timeout=60)
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.login(user, PASSWORD)
        return client
