"""A private Dovecot on loopback, with IMAP and LMTP. It needs root."""

import shutil
import smtplib
import socket
import ssl
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from imapclient import IMAPClient

from rig.postfix import on_the_wire
from rig.product import free_port, wait_for

PASSWORD = "open-sesame"
MASTER, MASTER_PASSWORD = "master", "skeleton-key"
MAIL_UID = 64001

_CONFIG = """
base_dir = {home}/run
state_dir = {home}/state
log_path = {home}/log
listen = 127.0.0.1
protocols = imap lmtp
hostname = mx.example.org
postmaster_address = postmaster@example.org
mail_location = maildir:~/Maildir
mail_fsync = never
ssl = no
disable_plaintext_auth = no
auth_failure_delay = 0
auth_master_user_separator = *
passdb {{
  driver = passwd-file
  master = yes
  args = {home}/masters
}}
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = passwd-file
  args = {home}/users
}}
userdb {{
  driver = static
  args = uid={uid} gid={uid} home={home}/mail/%u allow_all_users=yes
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
service lmtp {{
  inet_listener lmtp {{
    port = {lmtp_port}
  }}
}}
namespace inbox {{
  inbox = yes
  separator = /
{mailboxes}}}
"""
_MAILBOX = "  mailbox {0} {{\n    auto = create\n    special_use = \\{0}\n  }}\n"


class Dovecot:
    """Any user name logs in with PASSWORD, and `user*master` with MASTER_PASSWORD.

    With `tls`, `port` offers STARTTLS and `tls_port` speaks TLS. `certificate` is self-signed, for
    localhost and 127.0.0.1.
    """

    def __init__(self, tls=False, special_use=("Junk", "Trash", "Archive", "Sent")):
        self.home = Path(tempfile.mkdtemp(prefix="dovecot-"))
        self.home.chmod(0o755)
        (self.home / "mail").mkdir()
        (self.home / "mail").chmod(0o1777)
        (self.home / "masters").write_text(f"{MASTER}:{{PLAIN}}{MASTER_PASSWORD}\n")
        (self.home / "users").touch()
        self.port, self.lmtp_port = free_port(), free_port()
        self.tls_port = free_port() if tls else 0
        self.certificate = self.home / "certificate.pem"
        self.transport = f"lmtp:inet:[127.0.0.1]:{self.lmtp_port}"
        self.config = self.home / "dovecot.conf"
        self._special_use = special_use
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.home, ignore_errors=True)

    def add_system_user(self, user, uid):
        """Before `start`. All other users share MAIL_UID."""
        with (self.home / "users").open("a") as users:
            users.write(f"{user}::{uid}:{uid}::{self.home}/mail/{user}\n")

    def start(self, extra=""):
        """`extra` is more configuration, which overrides the rest."""
        text = _CONFIG.format(
            home=self.home,
            password=PASSWORD,
            uid=MAIL_UID,
            port=self.port,
            tls_port=self.tls_port,
            lmtp_port=self.lmtp_port,
            mailboxes="".join(map(_MAILBOX.format, self._special_use)),
        )
        self.config.write_text(f"{text}{self._tls_settings() if self.tls_port else ''}{extra}\n")
        return self.resume()

    def _tls_settings(self):
        key = self.home / "key.pem"
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        names = "-subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1"
        command = [*request.split(), *names.split(), "-keyout", key, "-out", self.certificate]
        subprocess.run(command, check=True, capture_output=True)
        return f"ssl = yes\nssl_cert = <{self.certificate}\nssl_key = <{key}\n"

    def resume(self):
        """Start again after `stop`, with the same mail, ports and configuration."""
        with (self.home / "log").open("ab") as log:
            command = ["/usr/sbin/dovecot", "-F", "-c", self.config]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for(self._greets)
        return self

    def _greets(self):
        assert self._process.poll() is None, self.log()
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 5) as probe:
            return probe.recv(4) == b"* OK"
        return False

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait(30)

    def restart(self):
        self.stop()
        self.resume()

    def log(self):
        return (self.home / "log").read_text(errors="replace")

    def deliver(self, user, *messages):
        with smtplib.LMTP("127.0.0.1", self.lmtp_port, "client.example.net", timeout=60) as lmtp:
            lmtp.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for raw in messages:
                lmtp.sendmail("sender@example.net", user, on_the_wire(raw))

    def login(self, user):
        """An IMAPClient, which logs out at the end of a `with`."""
        trust = ssl.create_default_context(cafile=self.certificate) if self.tls_port else None
        port = self.tls_port or self.port
        client = IMAPClient("127.0.0.1", port, ssl=bool(trust), ssl_context=trust, timeout=60)
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.login(user, PASSWORD)
        return client
