"""Whether the daemon can use the spool, mail users can add to it, and events leave it."""

import stat
import time
from pathlib import Path
from shlex import quote

from genremilter.checks.access import SystemUser, daemon_user
from genremilter.checks.findings import Findings, fault, or_else, warning
from genremilter.feedback.spool_folder import FOLDER_MODES, MOST_EVENTS, TALLY_MODES, SpoolFolder

_STALE_SECONDS = 5 * 60
_FLOWING = "start the daemon, or read its log"


def check_spool(spool: Path, state_dir: Path) -> Findings:
    yield from or_else(_troubles(spool, daemon_user(state_dir)), f"{spool} is in order")


def _troubles(spool: Path, daemon: SystemUser) -> Findings:
    if not spool.is_dir():
        fix = f"install -d -o {daemon.name} -g {daemon.gid} {quote(str(spool))}"
        yield fault(f"{spool} does not exist", fix)
        return
    if closed := daemon.obstacle("x", spool.parent):
        fix = f"chmod a+x {quote(str(closed))}"
        yield fault(f"the daemon's user {daemon.name} may not enter {closed}", fix)
    for name, mode in (FOLDER_MODES | TALLY_MODES).items():
        path = spool / name
        if not path.exists():
            yield fault(f"{spool} is not set up", "restart the daemon, which does that")
            return
        status, word = path.stat(), quote(str(path))
        if daemon.uid not in (0, status.st_uid):
            fix = f"chown {daemon.name}:{daemon.gid} {word}"
            yield fault(f"{path} does not belong to the daemon's user {daemon.name}", fix)
        if (found := stat.S_IMODE(status.st_mode)) != mode:
            # With five digits, chmod also clears a folder's setgid bit.
            yield fault(f"{path} has mode {found:o}, not {mode:o}", f"chmod {mode:05o} {word}")
    folder = SpoolFolder(spool)
    if folder.backlog() >= MOST_EVENTS:
        yield fault("the spool is full, and events are being dropped", _FLOWING)
    elif folder.has_events_before(time.time() - _STALE_SECONDS):
        yield warning(f"events have waited over {_STALE_SECONDS // 60} minutes", _FLOWING)


def check_spool_access(spool: Path, user: SystemUser) -> Findings:
    """The modes inside are checked above. What is left is the way there, and the user's groups."""
    events = spool / "events"
    if not events.is_dir():
        return
    if closed := user.obstacle("x", spool):
        fix = f"chmod a+x {quote(str(closed))}, or give that folder their group"
        yield fault(f"the mail user {user.name} may not enter {closed}, so events are lost", fix)
    elif user.uid == events.stat().st_uid or user.gid == events.stat().st_gid:
        fix = "give the daemon and the spool a user and a group that no mail user has"
        yield warning(f"the mail user {user.name} can read other users' events", fix)
