"""Files in the state folder: private, and the folder's owner's even when root creates them."""

import fcntl
import os
from pathlib import Path


def ensure_folder(folder: Path) -> None:
    if folder.is_dir():
        return
    ensure_folder(folder.parent)
    folder.mkdir(0o700, exist_ok=True)
    if os.geteuid() == 0:
        parent = folder.parent.stat()
        os.chown(folder, parent.st_uid, parent.st_gid, follow_symlinks=False)


def open_private(path: Path) -> int:
    """A descriptor for reading and writing `path`, which is created if missing."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return os.open(path, os.O_RDWR | os.O_NOFOLLOW)
    if os.geteuid() == 0:
        folder = path.parent.stat()
        os.fchown(descriptor, folder.st_uid, folder.st_gid)
    return descriptor


def try_lock(path: Path) -> int | None:
    """Take a lock that lasts until its descriptor closes, so a killed holder leaves none behind."""
    descriptor = open_private(path)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
