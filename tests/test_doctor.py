"""`doctor` and its checks, on private mail servers. Where a fix is a command, it is run."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from genremilter.checks import dovecot as dovecot_checks
from genremilter.checks.daemon import check_daemon
from genremilter.checks.disk import check_disk
from genremilter.checks.doveconf import Doveconf
from genremilter.checks.findings import Level, guarded
from genremilter.checks.imap import check_imap
from genremilter.checks.model import check_model
from genremilter.checks.postfix import check_postfix
from genremilter.checks.sendmail import check_sendmail
from genremilter.checks.spool import check_spool
from genremilter.checks.store import check_store
from genremilter.feedback.spool_folder import SpoolFolder
from genremilter.mta import postfix as postfix_files
from genremilter.mta import sendmail as sendmail_files
from genremilter.settings import Hop, Settings, load_settings
from rig import mail
from rig.dovecot import MAIL_UID, PASSWORD, Dovecot
from rig.plugin import SHIPPED, start_with_plugin
from rig.postfix import Postfix
from rig.product import Daemon, Site, free_port, wait_for
from rig.sendmail import Sendmail
from rig.watched import account_table

DAEMON_UID = 64002
FAULT, WARNING = Level.FAULT, Level.WARNING


def troubles(findings):
    findings = list(guarded(findings))
    assert findings, "a check says either what is wrong or that all is well"
    return [finding for finding in findings if finding.level is not Level.OK]


def expect(check, level, words, mend=False):
    """The check has this one trouble. With `mend`, its fix is run, and must clear it."""
    (found,) = troubles(check())
    assert (found.level, words in found.text, bool(found.fix)) == (level, True, True), found
    if mend:
        subprocess.run(found.fix, shell=True, check=True, capture_output=True)
        assert troubles(check()) == []


@pytest.fixture
def open_folder():
    """Unlike tmp_path, other users can reach it."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def give_away(folder):
    for path in (folder, *folder.rglob("*")):
        os.chown(path, DAEMON_UID, DAEMON_UID)


def test_a_whole_site_passes_until_its_daemon_stops(shared_site, open_folder):
    site, milter, http = Site(open_folder), free_port(), free_port()
    shutil.copytree(shared_site.state, site.state)
    with Postfix() as postfix, Dovecot() as dovecot:
        start_with_plugin(dovecot, open_folder / "spool")
        postfix.start(f"inet:localhost:{milter}")
        sockets = {"milter": f"inet:127.0.0.1:{milter}", "http": f"127.0.0.1:{http}"}
        lines = "".join(f'{name} = "{value}"\n' for name, value in sockets.items())
        lines += 'spool = "spool"\nstore_megabytes = 50\n'
        site.configure(lines + account_table(site, "ann", dovecot.port))
        next(open_folder.glob("*.password")).chmod(0o600)
        command = "doctor", "--postfix-config", postfix.home, "--dovecot-config", dovecot.config
        with Daemon(site, **sockets) as daemon:
            wait_for(lambda: ": watching" in daemon.log())
            report = site.run(*command)
            assert daemon.metric("protocol_errors_total") == 0
        subjects = "daemon mta spool dovecot imap store model disk".split()
        assert [line.split()[:2] for line in report.splitlines()] == [
            ["ok", f"{subject}:"] for subject in subjects
        ]

        def files():
            with closing(sqlite3.connect(site.state / "store.sqlite")) as store:
                rows = list(store.iterdump())  # Whoever closes it last empties its journal.
            paths = (path for path in open_folder.rglob("*") if path.is_file())
            return rows, {path: path.read_bytes() for path in paths}

        before = files()
        status, report, errors = site.attempt(*command)
        assert files() == before
    assert (status, errors) == (1, "genremilter: found 1 fault\n")
    assert "not running" in report and "fix: systemctl start" in report and PASSWORD not in report


def test_an_empty_state_stays_empty_and_a_check_that_fails_stops_no_other(site, tmp_path):
    site.configure(f'milter = "unix:absent"\nhttp = "127.0.0.1:{free_port()}"')
    status, report, _ = site.attempt("doctor", "--postfix-config", tmp_path)
    assert status == 1 and not site.state.exists()
    for words in ("with main.cf in it", "moves are not learned", "no store", "untrained", "disk:"):
        assert words in report


def test_a_check_that_needs_root_says_so(open_folder, monkeypatch):
    SpoolFolder(open_folder / "spool").set_up()
    monkeypatch.setattr(os, "geteuid", lambda: DAEMON_UID)
    expect(lambda: check_spool(open_folder / "spool", open_folder), WARNING, "not checked in full")


def test_a_daemon_that_listens_elsewhere_is_not_taken_for_stopped(site):
    with Daemon(site) as daemon:
        http = "127.0.0.1", int(daemon.http.rpartition(":")[2])
        settings = Settings(state_dir=site.state, milter=site.folder / "absent", http=http)
        expect(lambda: check_daemon(settings), FAULT, "absent does not answer")
        assert "`milter` setting" in troubles(check_daemon(settings))[0].fix


class Bench:
    """A running Postfix, whose settings a test changes, and the daemon's settings beside it."""

    def __init__(self, postfix, **settings):
        self.home, self.smtpd = postfix.home, f"127.0.0.1:{postfix.port}/inet"
        self.settings = Settings(state_dir=postfix.home, **settings)

    def postconf(self, *words):
        subprocess.run(["/usr/sbin/postconf", "-c", self.home, *words], check=True)

    def check(self):
        for name in ("main.cf", "master.cf"):
            os.utime(self.home / name, (0, 0))  # Postfix waits for a fresh file to settle.
        return check_postfix(postfix_files.Postfix(self.home), self.settings)


def test_postfix_milter_settings():
    port = free_port()
    ours = f"inet:127.0.0.1:{port}"
    with Postfix() as postfix:
        bench = Bench(postfix.start(ours), milter=("127.0.0.1", port))
        assert troubles(bench.check()) == []
        bench.postconf("smtpd_milters = unix:dkim")
        expect(bench.check, FAULT, f"lacks {ours}", mend=True)
        assert f"smtpd_milters = unix:dkim, {ours}" in (postfix.home / "main.cf").read_text()
        bench.postconf("-P", f"{bench.smtpd}/smtpd_milters=unix:dkim")
        expect(bench.check, FAULT, "is not filtered", mend=True)
        bench.postconf("-PX", f"{bench.smtpd}/smtpd_milters")
        bench.postconf("-X", "milter_default_action")
        expect(bench.check, WARNING, "no mail is delivered")
        bench.postconf(f"smtpd_milters = {{ {ours}, default_action=accept }}")
        assert troubles(bench.check()) == []
        bench.postconf(f"smtpd_milters = {ours}", "milter_default_action = reject")
        expect(bench.check, FAULT, "refused for good")
        bench.postconf("milter_default_action = accept", "receive_override_options = no_milters")
        expect(bench.check, FAULT, "no_milters")
        # No fix is run from here on, so Postfix never listens on these.
        bench.postconf("-X", "receive_override_options")
        bench.postconf("-M", "smtp/inet=smtp inet n - n - - smtpd -o smtpd_milters=")
        expect(bench.check, FAULT, "comes by smtp is not filtered")
        bench.postconf("-M", "smtp/inet=smtp inet n - n - - smtpd -o content_filter=other:")
        bench.postconf("-P", f"{bench.smtpd}/content_filter=")
        expect(bench.check, FAULT, "twice")


def test_postfix_unix_socket_in_a_chroot(site):
    with Postfix(chroot=True) as postfix:
        path = postfix.queue / "genremilter" / "milter"
        bench = Bench(postfix.start("unix:genremilter/milter"), milter=path)
        expect(bench.check, FAULT, "does not exist")
        path.parent.mkdir(0o700)
        with Daemon(site, milter=f"unix:{path}"):
            expect(bench.check, FAULT, "postfix may not enter", mend=True)
            path.chmod(0o600)
            expect(bench.check, FAULT, "postfix may not use", mend=True)
            bench.postconf(f"smtpd_milters = unix:{path}")
            expect(bench.check, FAULT, "lacks unix:genremilter/milter", mend=True)
            with postfix.connect() as smtp:
                assert b"X-Spam-Flag" in postfix.deliver(smtp, mail.message()).content
        bench.settings = replace(bench.settings, milter=postfix.home / "milter")
        bench.postconf(f"smtpd_milters = unix:{postfix.home}/milter")
        expect(bench.check, FAULT, "lies outside")
        bench.postconf("-F", f"{bench.smtpd}/chroot=n")
        assert troubles(bench.check()) == []


def test_postfix_with_the_proxy(site):
    proxy, milter, http = (("127.0.0.1", free_port()) for _ in range(3))
    with Postfix() as postfix:
        postfix.start_with_proxy(f":{proxy[1]}")
        back = "127.0.0.1", postfix.return_port
        hops = {"proxy": Hop(False, proxy), "next_hop": Hop(False, back)}
        bench = Bench(postfix, milter=milter, http=http, **hops)
        site.configure(f'proxy = "127.0.0.1:{proxy[1]}"\nnext_hop = "127.0.0.1:{back[1]}"')
        with Daemon(site, milter=f"inet:127.0.0.1:{milter[1]}", http=f"127.0.0.1:{http[1]}"):
            assert troubles(bench.check()) == troubles(check_daemon(bench.settings)) == []
            for name in hops:
                wrong = replace(bench.settings, **{name: Hop(False, site.folder / "absent")})
                expect(lambda wrong=wrong: check_daemon(wrong), FAULT, "absent does not answer")
        bench.postconf("-PX", "genremilter/unix/smtp_send_xforward_command")
        expect(bench.check, WARNING, "does not tell the proxy", mend=True)
        loop = f"127.0.0.1:{back[1]}/inet/content_filter"
        bench.postconf("-P", f"{loop}=genremilter:[127.0.0.1]:{proxy[1]}")
        expect(bench.check, FAULT, "loops")
        bench.postconf("-P", f"{loop}=")
        bench.postconf("-MX", "genremilter/unix")
        expect(bench.check, FAULT, "no transport genremilter")
        bench.postconf("-PX", f"{bench.smtpd}/content_filter")
        expect(bench.check, FAULT, "no content filter leads to the proxy")


def test_sendmail_settings(open_folder):
    port, file = free_port(), open_folder / "sendmail.cf"
    with Sendmail() as sendmail:
        built = (sendmail.start(f"inet:127.0.0.1:{port}").home / "sendmail.cf").read_text()

    def check(old="", new="", milter=("127.0.0.1", port)):
        assert old in built
        file.write_text(built.replace(old, new) + "O RunAsUser=nobody\n")
        settings = Settings(state_dir=open_folder, milter=milter)
        return lambda: check_sendmail(sendmail_files.Sendmail(file), settings)

    assert troubles(check()()) == []
    expect(check(f"{port}@", "1@"), FAULT, f"no mail filter has the socket inet:{port}@127.0.0.1")
    expect(check("O InputMailFilters=genremilter"), FAULT, "does not pass it")
    expect(check("Addr=127.0.0.1", "InputMailFilters=dkim"), FAULT, "does not pass it")
    expect(check("Xgenremilter,", "Xgenremilter, F=T,"), WARNING, "no mail is delivered")
    expect(check("Xgenremilter,", "Xgenremilter, F=R,"), FAULT, "refused for good")
    path = open_folder / "run" / "milter"
    path.parent.mkdir(0o700)
    by_path = check(f"inet:{port}@127.0.0.1", f"local:{path}", path)
    os.chown(path.parent, 0, DAEMON_UID)
    path.parent.chmod(0o750)
    assert [each.fix for each in troubles(by_path())] == [f"usermod -aG {DAEMON_UID} nobody"]
    path.parent.chmod(0o775)
    expect(by_path, FAULT, "unsafe", mend=True)


def test_the_dovecot_plugin(open_folder):
    settings = Settings(state_dir=open_folder, spool=open_folder / "spool")
    SpoolFolder(settings.spool).set_up()
    with Dovecot() as dovecot:
        start_with_plugin(dovecot, settings.spool)
        good, installed = dovecot.config.read_text(), dovecot.home / "genremilter"

        def check(old="", new="", **changes):
            assert old in good
            dovecot.config.write_text(good.replace(old, new))
            return lambda: dovecot_checks.check_dovecot(
                dovecot.config, replace(settings, **changes)
            )

        assert troubles(check()()) == []
        expect(check("sieve_env_genremilter_spool", "#"), FAULT, "not in Dovecot's configuration")
        expect(check(spool=None), FAULT, "which the daemon does not read")
        expect(check(" imap_sieve"), FAULT, "mail_plugins lacks imap_sieve")
        expect(check(" sieve_extprograms"), FAULT, "lacks sieve_extprograms")
        expect(check(" +special-use"), FAULT, "lacks special-use")
        expect(check("imapsieve_mailbox1_before", "#"), FAULT, "no rule runs report.sieve")
        expect(check("bin_dir = ", f"bin_dir = {open_folder}"), FAULT, "spool is missing")
        expect(check("$mail_plugins sieve", ""), WARNING, "does not run Sieve")
        expect(check("sieve_before", "#"), WARNING, "no rule runs file-junk.sieve")
        assert troubles(check("sieve_before", "#", trial=True)()) == []
        expect(check("ssl = no", "no_such = 1"), FAULT, "doveconf failed")
        for name, mode in (("genremilter-spool", 0o744), ("report.sieve", 0o600)):
            (installed / name).chmod(mode)
            expect(check(), FAULT, f"{MAIL_UID} may not use {installed / name}", mend=True)
        (installed / "report.svbin").unlink()
        expect(check(), WARNING, "compiled anew")
        (installed / "report.svbin").touch()
        open_folder.chmod(0o700)
        expect(check(), FAULT, f"{MAIL_UID} may not enter {open_folder},")
        open_folder.chmod(0o755)
        os.chown(settings.spool / "events", 0, MAIL_UID)
        expect(check(), WARNING, "can read other users' events")


def test_the_settings_for_dovecot_2_4_are_understood(open_folder):
    installed = shutil.copytree(SHIPPED, open_folder / "plugin")
    for script in installed.glob("*.sieve"):
        script.with_suffix(".svbin").touch()
    settings = Settings(state_dir=open_folder, spool=open_folder / "spool")
    text = (SHIPPED / "dovecot-2.4.conf").read_text()
    text = text.replace("/etc/dovecot/genremilter", str(installed))
    text = text.replace("/var/spool/genremilter", str(settings.spool))
    assert list(dovecot_checks.troubles(Doveconf(text), settings)) == []
    without = Doveconf(text.replace("imap_sieve = yes", "imap_sieve = no"))
    expect(lambda: dovecot_checks.troubles(without, settings), FAULT, "lacks imap_sieve")


def test_the_spool(open_folder):
    spool = open_folder / "a spool"
    give_away(open_folder)

    def check():
        return check_spool(spool, open_folder)

    expect(check, FAULT, "does not exist")
    subprocess.run(troubles(check())[0].fix, shell=True, check=True)
    expect(check, FAULT, "not set up")
    SpoolFolder(spool).set_up()
    give_away(spool)
    for name, mode in (("events", 0o777), ("held", 0o644), (".", 0o2755)):
        (spool / name).chmod(mode)
        expect(check, FAULT, f"has mode {mode:o}", mend=True)
    os.chown(spool / "held", 0, 0)
    expect(check, FAULT, "does not belong", mend=True)
    (spool / "events" / "old").touch()
    os.utime(spool / "events" / "old", (0, 0))
    expect(check, WARNING, "have waited")
    os.truncate(spool / "held", 1_600_000)
    expect(check, FAULT, "full")


def test_imap_logins(open_folder):
    site = Site(open_folder)

    def check(table):
        site.configure(table)
        return lambda: check_imap(load_settings(site.config))

    with Dovecot(special_use=()) as dovecot:
        port = dovecot.start().port
        good = check(account_table(site, "ann", port))
        (file,) = open_folder.glob("*.password")
        file.chmod(0o600)
        expect(good, WARNING, "found no Junk folder")
        with dovecot.login("ann") as client:
            client.create_folder("Spam")
        file.chmod(0o644)
        expect(good, WARNING, "open to every user", mend=True)
        os.chown(open_folder, DAEMON_UID, DAEMON_UID)
        expect(good, FAULT, "may not read", mend=True)
        refused = check(account_table(site, "ann", port, password="wrong-secret"))
        expect(refused, FAULT, "login refused")
    found = troubles(check(account_table(site, "ann", port, extra=f"users = {list('abcde')}"))())
    assert [finding.level for finding in found] == [FAULT, FAULT, FAULT, WARNING]
    assert "not tried after those failures: 2" in found[-1].text


def test_the_store_and_the_model(shared_site, open_folder):
    state = shutil.copytree(shared_site.state, open_folder / "state")
    give_away(state)
    store, model = state / "store.sqlite", state / "model"

    def check():
        yield from check_store(Settings(state_dir=state))
        yield from check_model(state)

    def change(sql):
        with closing(sqlite3.connect(store)) as connection:
            connection.executescript(sql)

    assert troubles(check()) == []
    os.chown(model, 0, 0)
    expect(check, FAULT, f"may not write to {model}", mend=True)
    store.chmod(0o644)
    expect(check, WARNING, "open to all", mend=True)
    change("UPDATE state SET history = 'other'; UPDATE evidence SET time = 0")
    expect(check, WARNING, "wait to be learned: 600")
    for revision, level, words in ((1, WARNING, "older schema"), (99, FAULT, "newer")):
        change(f"UPDATE alembic_version SET version_num = {revision}")
        expect(check, level, words)
    os.truncate(store, store.stat().st_size // 2)
    expect(check, FAULT, "damaged")
    with model.open("r+b") as file:
        os.pwrite(file.fileno(), b"rot", model.stat().st_size // 2)
    expect(lambda: check_model(state), FAULT, "checksum")


def test_the_disk(tmp_path, monkeypatch):
    def check(free):
        usage = shutil.disk_usage(tmp_path)._replace(free=free)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
        return lambda: check_disk(Settings(state_dir=tmp_path / "not" / "yet"))

    assert troubles(check(3e9)()) == []
    expect(check(1e9), WARNING, "may grow by 2,000 MB")
    expect(check(1e8), FAULT, "only 100 MB")


def test_another_program_on_the_port_is_not_taken_for_the_daemon(tmp_path):
    with Postfix() as postfix:
        postfix.start("")
        other = "127.0.0.1", postfix.port
        settings = Settings(state_dir=tmp_path, milter=other, http=tmp_path / "absent")
        expect(lambda: check_daemon(settings), FAULT, "wrong answer")
