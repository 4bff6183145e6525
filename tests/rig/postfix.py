"""A private Postfix on loopback, which hands all mail to an aiosmtpd sink. It needs root."""

import os
import shutil
import smtplib
import socket
import subprocess
import tempfile
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.lmtp import LMTP

from rig.product import free_port, is_running, wait_for

PLUGIN = Path(__file__).parents[2] / "plugin" / "postfix"
SHIPPED_SETTINGS = PLUGIN / "main.cf"
SENDER = "sender@example.net"

_MAIN = """
compatibility_level = 3.6
queue_directory = {home}/queue
data_directory = {home}/data
maillog_file = {home}/log
maillog_file_prefixes = {home}
myhostname = mx.example.org
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mydestination =
alias_maps =
mynetworks = 127.0.0.0/8
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
default_transport = error
smtpd_authorized_xclient_hosts = 127.0.0.1
message_size_limit = 60000000
in_flow_delay = 0
virtual_mailbox_limit = 0
virtual_mailbox_domains = example.org
virtual_transport = {transport}
"""
_MASTER = """
127.0.0.1:{port} inet n - {chroot} - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
proxymap unix - - n - - proxymap
showq unix n - n - - showq
error unix - - n - - error
retry unix - - n - - error
lmtp unix - - n - - lmtp
flush unix n - n 1000? 0 flush
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""


class _LongLineLMTP(LMTP):
    line_length_limit = 100_000


class Sink(Controller):
    def __init__(self):
        super().__init__(self, hostname="127.0.0.1", port=free_port(), server_hostname="sink")
        self.deliveries = []

    def factory(self):
        return _LongLineLMTP(self, hostname="sink", data_size_limit=0, enable_SMTPUTF8=True)

    async def handle_DATA(self, server, session, envelope):
        self.deliveries.append(envelope)
        return "\r\n".join(["250 OK"] * len(envelope.rcpt_tos))


class MailServer:
    """What the private MTAs share. Each has a `port` and a `sink`."""

    def dial(self, source="127.0.0.1"):
        smtp = smtplib.SMTP("127.0.0.1", self.port, "client.example.net", 60, (source, 0))
        smtp.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return smtp

    def deliver(self, smtp, raw, recipients=("bob@example.org",), sender=SENDER, options=()):
        """Send a message, and return it as it reaches the sink."""
        before = len(self.sink.deliveries)
        smtp.sendmail(sender, recipients, on_the_wire(raw), options)
        wait_for(lambda: len(self.sink.deliveries) > before, 60)
        return self.sink.deliveries[before]


class Postfix(MailServer):
    def __init__(self, chroot=False):
        self.home = Path(tempfile.mkdtemp(prefix="postfix-"))
        self.home.chmod(0o755)
        self.queue = self.home / "queue"
        self.queue.mkdir()
        self.port = free_port()
        self.return_port = free_port()
        self.sink = Sink()
        self._chroot = "y" if chroot else "n"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pid_file = self.queue / "pid" / "master.pid"
        if pid_file.exists():
            master = int(pid_file.read_text())
            os.kill(master, 15)
            wait_for(lambda: not is_running(master))
            self.sink.stop()
        shutil.rmtree(self.home, ignore_errors=True)

    def start(self, milter, transport=None, settings=""):
        shipped = SHIPPED_SETTINGS.read_text().replace("inet:127.0.0.1:11340", milter)
        master = _MASTER.format(port=self.port, chroot=self._chroot)
        return self._start(shipped + settings, master, transport)

    def start_with_proxy(self, proxy, settings=""):
        """With the shipped content filter. The proxy's next hop must be `return_port`."""
        shipped = (PLUGIN / "master.cf").read_text()
        for theirs, ours in (
            ("\nsmtp inet", f"\n127.0.0.1:{self.port} inet"),
            (":10025", f":{proxy.rpartition(':')[2]}"),
            (":10026", f":{self.return_port}"),
            (" y ", " n "),  # No chroot.
        ):
            shipped = shipped.replace(theirs, ours)
        services = _MASTER.strip().partition("\n")[2]
        return self._start(settings, f"{shipped}{services}\n", None)

    def _start(self, settings, master, transport):
        self.sink.start()
        transport = transport or f"lmtp:inet:[127.0.0.1]:{self.sink.port}"
        for name, text in (
            ("main.cf", _MAIN.format(home=self.home, transport=transport) + settings),
            ("master.cf", master),
        ):
            (self.home / name).write_text(text)
            os.utime(self.home / name, (0, 0))  # Postfix waits for a fresh file to settle.
        started = subprocess.run(["/usr/sbin/postfix", "-c", self.home, "start"], check=False)
        assert started.returncode == 0, self.log()
        return self

    def log(self):
        return (self.home / "log").read_text(errors="replace")

    def queued(self):
        queues = (self.queue / name for name in ("incoming", "active", "deferred"))
        return [path for queue in queues for path in queue.rglob("*") if path.is_file()]

    def held(self):
        return [path for path in (self.queue / "hold").rglob("*") if path.is_file()]

    def connect(self, client="192.0.2.1", login=None):
        smtp = self.dial()
        if client:
            posing = f"ADDR={client} NAME=client.example.net" + f" LOGIN={login}" * bool(login)
            assert smtp.docmd("XCLIENT", posing)[0] == 220
        return smtp


def on_the_wire(raw):
    return raw.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
