"""A private Sendmail on loopback, which hands all mail to a sink.

It needs root, and `make .venv/sendmail`.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from rig.postfix import MailServer, Sink
from rig.product import free_port, wait_for

_CHECKOUT = Path(__file__).parents[2]
_UNPACKED = _CHECKOUT / ".venv/sendmail/usr"
_AUTHENTICATED = "127.0.0.3"

# The rule at the end stands in for SASL: it sets the macro that a login would.
_SETTINGS = """
include(`{cf}/m4/cf.m4')
OSTYPE(`linux')
define(`confDOMAIN_NAME', `mx.example.org')
define(`QUEUE_DIR', `{home}/queue')
define(`confPID_FILE', `{home}/pid')
define(`STATUS_FILE', `{home}/statistics')
define(`confCW_FILE', `-o {home}/names')
define(`confSERVICE_SWITCH_FILE', `{home}/switch')
define(`ALIAS_FILE', `')
define(`confDONT_PROBE_INTERFACES', `True')
define(`confDONT_BLAME_SENDMAIL', `TrustStickyBit')
define(`confTO_IDENT', `0')
define(`confQUEUE_LA', `1000')
define(`confREFUSE_LA', `1000')
define(`SMART_HOST', `esmtp:[127.0.0.1]')
define(`ESMTP_MAILER_ARGS', `TCP $h {sink}')
define(`SMTP_MAILER_FLAGS', `z')
FEATURE(`nocanonify')
FEATURE(`accept_unresolvable_domains')
FEATURE(`no_default_msa')
RELAY_DOMAIN(`example.org')
DAEMON_OPTIONS(`Addr=127.0.0.1, Port={port}')
define(`GENREMILTER_SOCKET', `{milter}')
include(`{shipped}')
MAILER(`smtp')
LOCAL_CONFIG
Kstore macro
LOCAL_RULESETS
SLocal_check_mail
R$*\t$: $&{{client_addr}}
R{authenticated}\t$: $(store {{auth_authen}} $@ ann $)
"""
# Sendmail waits a minute unless its host has a dotted name, and must ask no name server for it.
_LAUNCH = """
echo mx.example.org >/proc/sys/kernel/hostname
mount --bind hosts /etc/hosts && mount --bind nsswitch /etc/nsswitch.conf && exec "$@"
"""


class Sendmail(MailServer):
    def __init__(self):
        self.home = Path(tempfile.mkdtemp(prefix="sendmail-"))
        self.queue = self.home / "queue"
        self.queue.mkdir(0o700)
        self.port = free_port()
        self.sink = Sink()
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self.sink.stop()
        shutil.rmtree(self.home, ignore_errors=True)

    def start(self, milter):
        family, _, address = milter.partition(":")
        cf = _UNPACKED / "share/sendmail/cf"
        source = _SETTINGS.format(
            cf=cf,
            home=self.home,
            port=self.port,
            sink=self.sink.port,
            milter=milter if family == "unix" else "inet:{1}@{0}".format(*address.split(":")),
            shipped=_CHECKOUT / "plugin/sendmail/genremilter.m4",
            authenticated=_AUTHENTICATED,
        )
        built = subprocess.check_output(["m4", f"-D_CF_DIR_={cf}/"], input=source, text=True)
        for name, text in (
            ("sendmail.cf", built),
            ("switch", "hosts files\naliases files\n"),
            ("nsswitch", "passwd: files\ngroup: files\nhosts: files\n"),
            ("hosts", "127.0.0.1 mx.example.org localhost\n"),
        ):
            (self.home / name).write_text(text)
        self.sink.start()
        sendmail = [_UNPACKED / "libexec/sendmail/sendmail", "-C", self.home / "sendmail.cf", "-bD"]
        with (self.home / "log").open("wb") as log:
            self._process = subprocess.Popen(
                ["unshare", "--uts", "--mount", "sh", "-c", _LAUNCH, "sh", *sendmail],
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_for(self._listens)
        return self

    def _listens(self):
        assert self._process.poll() is None, (self.home / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def held(self):
        return list(self.queue.glob("hf*"))

    def connect(self, client="127.0.0.2", login=None):
        """Sendmail has no XCLIENT, so the client must be an address on loopback."""
        return self.dial(_AUTHENTICATED if login else client or "127.0.0.1")
