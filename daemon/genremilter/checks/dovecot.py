"""Whether Dovecot runs the plugin, and whether its mail user can write to the spool."""

from pathlib import Path
from shlex import quote

from genremilter.checks.access import SystemUser
from genremilter.checks.doveconf import Doveconf
from genremilter.checks.findings import Findings, fault, or_else, warning
from genremilter.checks.spool import check_spool_access
from genremilter.settings import Settings

_INSTALL = "install the plugin as docs/dovecot.md says"
_NEEDED = {
    "mail_plugins": ("imap_sieve",),
    "sieve_plugins": ("sieve_imapsieve", "sieve_extprograms"),
    "sieve_global_extensions": ("vnd.dovecot.execute", "vnd.dovecot.environment", "special-use"),
}
_SCRIPT_SETTINGS = (
    r"imapsieve_mailbox\d+_(before|after)|sieve_(before|after)\d*|(sieve_script_)?path"
)


def check_dovecot(config: Path | None, settings: Settings) -> Findings:
    yield from or_else(troubles(Doveconf.read(config), settings), "the plugin is installed")


def troubles(conf: Doveconf, settings: Settings) -> Findings:
    spools = conf.values("(sieve_env_)?genremilter_spool")
    if not spools:
        yield fault("the plugin's settings are not in Dovecot's configuration", _INSTALL)
        return
    spool, user = Path(spools[-1]), conf.mail_user()
    if not settings.spool or spool.resolve() != settings.spool.resolve():
        yield fault(
            f"the plugin writes to {spool}, which the daemon does not read",
            f'set spool = "{spool}", and restart the daemon',
        )
    else:
        yield from check_spool_access(spool, user)
    for setting, needed in _NEEDED.items():
        if missing := [word for word in needed if word not in conf.words(setting, "imap")]:
            yield fault(
                f"no move is reported, because IMAP's {setting} lacks {' '.join(missing)}",
                "add that where the setting is made last, and run `doveadm reload`",
            )
    if report := _script(conf, "report.sieve"):
        yield from _check_script(report, user)
    else:
        yield fault("no move is reported, because no rule runs report.sieve", _INSTALL)
    folder = ["", *conf.values("sieve_execute_bin_dir")][-1]
    yield from _check_file(Path(folder, "genremilter-spool"), "x", user)
    if not settings.trial:  # Then the old filter's rule does the filing.
        yield from _check_filing(conf, user)


def _check_filing(conf: Doveconf, user: SystemUser) -> Findings:
    if not any("sieve" in conf.words("mail_plugins", protocol) for protocol in ("lmtp", "lda")):
        fix = "add sieve to mail_plugins for lmtp or lda, and run `doveadm reload`"
        yield warning("flagged mail is not filed, because delivery does not run Sieve", fix)
    elif script := _script(conf, "file-junk.sieve"):
        yield from _check_script(script, user)
    else:
        fix = f"unless a rule of yours files X-Spam-Flag: YES into Junk, {_INSTALL}"
        yield warning("no rule runs file-junk.sieve", fix)


def _script(conf: Doveconf, name: str) -> Path | None:
    paths = (Path(value.removeprefix("file:")) for value in conf.values(_SCRIPT_SETTINGS))
    return next((path for path in paths if path.name == name), None)


def _check_script(script: Path, user: SystemUser) -> Findings:
    yield from _check_file(script, "r", user)
    compiled = script.with_suffix(".svbin")
    if script.exists() and not (
        compiled.exists() and compiled.stat().st_mtime >= script.stat().st_mtime
    ):
        yield warning(f"{script} is compiled anew at each use", f"sievec {quote(str(script))}")


def _check_file(file: Path, right: str, user: SystemUser) -> Findings:
    if not file.exists():
        yield fault(f"{file} is missing", _INSTALL)
    elif closed := user.obstacle(right, file):
        rights = "r" if (closed, right) == (file, "r") else "rx"
        fix = f"chmod a+{rights} {quote(str(closed))}"
        yield fault(f"the mail user {user.name} may not use {file}", fix)
