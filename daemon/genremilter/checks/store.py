"""Whether the store is sound, the daemon may use its files, and the learner keeps up with it."""

import stat
from contextlib import closing
from pathlib import Path
from shlex import quote

from genremilter.checks.access import daemon_user
from genremilter.checks.findings import Findings, fault, ok, warning
from genremilter.personal.card_file import CARD_FILE
from genremilter.settings import Settings
from genremilter.store.database import Database
from genremilter.store.figures import learner_lag
from genremilter.store.schema import REVISION
from genremilter.store.snapshots import MODEL_FILE
from genremilter.store.sqlite_file import Unusable, examine, file_of, is_missing

_LONGEST_LAG_SECONDS = 5 * 60


def check_store(settings: Settings) -> Findings:
    file = file_of(settings.store_url)
    if is_missing(settings.store_url):
        fix = "start the daemon or train; if it runs, give doctor the same --config"
        yield warning(f"there is no store at {file}", fix)
        return
    if file:
        file.open("rb").close()  # SQLite would not say that it lacks permission.
        try:
            revision = examine(file)
        except Unusable as why:
            fix = "stop the daemon, and run `genremilter restore FILE`; or upgrade, if it is newer"
            yield fault(f"{file} {why}", fix)
            return
        if revision < int(REVISION):  # Opening it would migrate it.
            yield warning(f"{file} has an older schema", "restart the daemon, which migrates it")
            return
    with closing(Database(settings.store_url)) as database:
        with database.reading() as connection:
            lag = learner_lag(connection, settings.state_dir)
        yield ok(f"it answers, and holds {database.used_bytes() / 1e6:.1f} MB")
    if lag.seconds > _LONGEST_LAG_SECONDS:
        fix = "start the daemon, or read its log; a rebuild only needs time"
        yield warning(f"pieces of evidence that wait to be learned: {lag.evidence}", fix)
    yield from _check_files(settings.state_dir, file)


def _check_files(state_dir: Path, store: Path | None) -> Findings:
    daemon = daemon_user(state_dir)
    files = {state_dir, state_dir / MODEL_FILE, *state_dir.glob("*.lock")}
    files |= set(state_dir.glob(f"{CARD_FILE}*"))
    if store:
        files |= {store.parent, store, Path(f"{store}-wal"), Path(f"{store}-shm")}
    for path in sorted(filter(Path.exists, files)):
        if closed := daemon.obstacle("w", path):
            word = quote(str(closed))
            own = f"chown {daemon.name} {word} && chmod u+rw {word}"
            fix = own if closed == path else f"chmod a+x {word}"
            yield fault(f"the daemon's user {daemon.name} may not write to {path}", fix)
            if closed != path:
                break
    if store and store.stat().st_mode & stat.S_IROTH:
        yield warning(f"{store} holds mail, and is open to all", f"chmod 600 {quote(str(store))}")
