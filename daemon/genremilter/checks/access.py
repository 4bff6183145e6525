"""Try a path as another user. The kernel is asked, so groups and ACLs count."""

import errno
import grp
import os
import pwd
import subprocess
from pathlib import Path
from typing import NamedTuple

from genremilter.errors import Problem


class SystemUser(NamedTuple):
    name: str
    uid: int
    gid: int

    def may(self, right: str, path: Path, start: Path | None = None) -> bool:
        """`right` is r, w or x. Raises PermissionError unless the caller is root or this user."""
        command = ["test", f"-{right}", str(path)]
        if os.geteuid() == self.uid:
            return subprocess.call(command, cwd=start) == 0
        if os.geteuid() != 0:
            raise PermissionError(errno.EPERM, f"cannot try it as {self.name}", str(path))
        groups = os.getgrouplist(self.name, self.gid)
        as_them = subprocess.call(
            command, cwd=start, user=self.uid, group=self.gid, extra_groups=groups
        )
        return as_them == 0

    def obstacle(self, right: str, path: Path, start: Path | None = None) -> Path | None:
        """The folder on the way that stops them, or the path itself, or None if nothing does."""
        if self.may(right, path, start):
            return None
        closed = (folder for folder in reversed(path.parents) if not self.may("x", folder, start))
        return (start or Path()) / next(closed, path)


def system_user(name: str, group: str | None = None) -> SystemUser:
    """By name or number. Virtual users' numbers need not be in the password file."""
    try:
        entry = pwd.getpwuid(int(name)) if name.isdecimal() else pwd.getpwnam(name)
        user = SystemUser(entry.pw_name, entry.pw_uid, entry.pw_gid)
    except KeyError:
        if not name.isdecimal():
            raise Problem(f"there is no user {name}") from None
        user = SystemUser(name, int(name), int(name))
    if not group:
        return user
    try:
        return user._replace(gid=int(group) if group.isdecimal() else grp.getgrnam(group).gr_gid)
    except KeyError:
        raise Problem(f"there is no group {group}") from None


def daemon_user(state_dir: Path) -> SystemUser:
    """The state folder's owner, or whoever would become that."""
    return system_user(str(nearest_existing(state_dir).stat().st_uid))


def nearest_existing(path: Path) -> Path:
    return next(each for each in (path, *path.absolute().parents) if each.exists())
