"""A private PostgreSQL on loopback, and a line to it that can be cut. It needs root."""

import select
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path

import psycopg

from rig.product import free_port, wait_for

PASSWORD = "s3cret-word"


class PostgreSQL:
    def __init__(self, *options):
        self._programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.home = Path(tempfile.mkdtemp(prefix="postgresql-"))
        self.port = free_port()
        self._options = options or ("fsync=off", "shared_buffers=32MB")
        self._numbers = count()
        (self.home / "password").write_text(PASSWORD)
        shutil.chown(self.home, "postgres")
        set_up = ["-D", "data", "-E", "UTF8", "--locale=C", "-N", "-A", "scram-sha-256"]
        assert self._run("initdb", *set_up, "--pwfile=password").wait() == 0
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.home)

    def _run(self, program, *words):
        with (self.home / "log").open("ab") as log:
            command = [self._programs / program, *words]
            return subprocess.Popen(command, user="postgres", cwd=self.home, stdout=log, stderr=log)

    def start(self):
        options = ("listen_addresses=127.0.0.1", "unix_socket_directories=", *self._options)
        words = [f"--{option}" for option in (f"port={self.port}", *options)]
        self.process = self._run("postgres", "-D", "data", *words)
        wait_for(self._answers)

    def _answers(self):
        assert self.process.poll() is None, (self.home / "log").read_text()
        with suppress(psycopg.OperationalError):
            return sql(self._url("postgres"), "SELECT 1")
        return False

    def stop(self):
        """Without a word of warning to its clients, and so that it has to recover."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(30)

    def _url(self, database):
        return f"postgresql://postgres:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"site{next(self._numbers)}"
        sql(self._url("postgres"), f"CREATE DATABASE {name}")
        return self._url(name)


def sql(url, statement, *values):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


class Line:
    """Passes bytes between a host and the server. While it is cut, they wait, unanswered."""

    def __init__(self, server):
        self._server_port = server.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._whole = threading.Event()
        self.cut, self.mend = self._whole.clear, self._whole.set
        self.mend()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.mend()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def url(self, direct):
        return direct.replace(f":{self._server_port}/", f":{self._listener.getsockname()[1]}/")

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=(near,), daemon=True).start()

    def _relay(self, near):
        with (
            suppress(OSError),
            near,
            socket.create_connection(("127.0.0.1", self._server_port)) as far,
        ):
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while True:
                for end in select.select([near, far], [], [])[0]:
                    self._whole.wait()
                    if not (data := end.recv(1 << 16)):
                        return
                    (far if end is near else near).sendall(data)
