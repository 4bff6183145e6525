"""The service: what `make install` lays down, the unit's sandbox, and what systemd is told."""

import os
import re
import shutil
import socket
import stat
import subprocess
from pathlib import Path

import pytest

from rig import mail, mta
from rig.hops import Client, NextHop
from rig.product import Daemon, wait_for

CHECKOUT = Path(__file__).parents[1]
UNIT = CHECKOUT / "systemd/genremilter.service"
SPAM = mail.sample("spam", 1000)


def run(*words):
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def install_files(root):
    run("make", "-C", CHECKOUT, "install-files", f"DESTDIR={root}")


def test_unit_is_valid_and_its_sandbox_tight(tmp_path):
    unit = tmp_path / UNIT.name  # It is verified against a program that exists.
    unit.write_text(UNIT.read_text().replace("/usr/local/bin/genremilter", shutil.which("true")))
    assert UNIT.name not in run("systemd-analyze", "verify", unit)
    report = run("systemd-analyze", "security", "--offline=true", UNIT)
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 2.0


def test_installing_gives_each_server_its_folder_and_keeps_the_settings(tmp_path):
    (tmp_path / "var/spool/postfix").mkdir(parents=True)
    install_files(tmp_path)
    settings = tmp_path / "etc/genremilter/genremilter.toml"
    settings.write_text("workers = 3")
    install_files(tmp_path)
    assert settings.read_text() == "workers = 3"

    (tmp_path / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    (tmp_path / "etc/group").write_text("root:x:0:\npostfix:x:77:\n")
    run("systemd-sysusers", f"--root={tmp_path}")
    run("systemd-tmpfiles", f"--root={tmp_path}", "--create")
    entry = re.search(r"genremilter:x:(\d+):(\d+)", (tmp_path / "etc/passwd").read_text())
    user, group = map(int, entry.groups())
    for name, expected in {
        "etc/genremilter/genremilter.toml": (0, group, 0o640),
        "var/lib/genremilter": (user, group, 0o700),
        "run/genremilter": (user, group, 0o750),
        "var/spool/genremilter": (user, group, 0o755),
        "var/spool/postfix/genremilter": (user, 77, 0o750),
    }.items():
        found = (tmp_path / name).stat()
        assert (found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode)) == expected, name


@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_is_told_of_each_change(site, tmp_path, abstract):
    name = f"{'@' * abstract}{tmp_path}/notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name.replace("@", "\0"))
        systemd.settimeout(20)

        def news():
            return next(m for m in iter(lambda: systemd.recv(4096), None) if m != b"WATCHDOG=1")

        environment = os.environ | {"NOTIFY_SOCKET": name, "WATCHDOG_USEC": "3000000"}
        with Daemon(site, env=environment) as daemon:
            assert news() == b"READY=1\nSTATUS=serving"
            assert systemd.recv(4096) == b"WATCHDOG=1"
            for text, status in (("", b"serving"), ("wrokers = 1", b"serving with the old .*")):
                daemon.reload(text)
                assert re.fullmatch(rb"RELOADING=1\nMONOTONIC_USEC=\d+", news())
                assert re.fullmatch(rb"READY=1\nSTATUS=" + status, news())
        assert news() == b"STOPPING=1"


def system_calls(name):
    if not name.startswith("@"):
        return {name}
    members = re.findall(r"^ +([@\w-]+)$", run("systemd-analyze", "syscall-filter", name), re.M)
    return set().union(*map(system_calls, members))


def permitted_calls():
    permitted = system_calls("@default")
    for denial, names in re.findall(r"^SystemCallFilter=(~?)(.*)", UNIT.read_text(), re.M):
        calls = set().union(*map(system_calls, names.split()))
        permitted = permitted - calls if denial else permitted | calls
    return permitted


def test_daemon_makes_no_system_call_that_the_unit_forbids(trained, tmp_path):
    trace = tmp_path / "trace"
    command = trained.command
    trained.command = lambda *words: ["strace", "-Dfqq", "-s0", "-o", trace, *command(*words)]
    with NextHop() as next_hop:
        settings = f'spool = "spool"\nproxy = "127.0.0.1:0"\nnext_hop = "{next_hop.address}"'
        trained.configure(settings)
        with Daemon(trained, "--engine", "libmilter", "--workers", 1) as daemon:
            assert daemon.reload(settings)
            assert mta.scan(daemon.milter, SPAM).added
            with Client(daemon.proxy) as client:
                assert client.relay(SPAM)[0] == 250
            wait_for((trained.folder / "spool/held").exists)
            assert daemon.metric("verdicts_total") == 2
    calls = trace.read_text()
    made = set(re.findall(r"^\d+ +(\w+)\(", calls, re.M))
    assert {"accept", "sendmsg", "memfd_create"} <= made
    # The tests run as root, and only root hands files over to the state folder's owner.
    # numpy's OpenBLAS tries mbind, and does without when it is refused.
    assert made - permitted_calls() <= {"chown", "fchown", "lchown", "mbind"}
    assert "PROT_WRITE|PROT_EXEC" not in calls
    assert set(re.findall(r"socket\((\w+)", calls)) <= {"AF_UNIX", "AF_INET", "AF_INET6"}
