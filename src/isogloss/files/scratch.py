"""Locks and scratch folders that leave nothing behind.

Each has a lock file, which the system unlocks however its owner ends. So one that can be locked was abandoned, and
whoever next writes in that folder clears it.
"""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from isogloss.errors import UserError
from isogloss.files.digests import digest

_PREFIX = ".partial-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# The scratch copy of a private file is private too. On Windows the file would keep this folder's restrictions.
_PRIVATE = 0o700 if os.name == "posix" else 0o777


@contextmanager
def scratch_folder(beside: Path) -> Iterator[Path]:
    """A hidden folder on the disk of `beside`, for the length of the block. A failed write is reported as `beside`'s.

    The system's own temporary folder may be held in memory, and a file can't be renamed out of it.
    """
    parent = real_path(beside).parent
    folder = parent / f"{_PREFIX}{secrets.token_hex(8)}"
    with _reported_as(beside, folder):
        parent.mkdir(parents=True, exist_ok=True)
        clear_abandoned(parent)
        with _holding(folder.with_suffix(".lock"), timeout=-1):
            folder.mkdir(_PRIVATE)
            yield folder


@contextmanager
def locked(path: Path, *, timeout: float = -1) -> Iterator[None]:
    """Keep other processes from locking `path`. Raises `TimeoutError` if one holds it for over `timeout` seconds."""
    with _holding(path.with_name(f"{_PREFIX}{digest(os.path.normcase(path.name))}.lock"), timeout=timeout):
        yield


def clear_abandoned(folder: Path) -> None:
    for lock in folder.glob(f"{_PREFIX}*.lock"):
        with suppress(OSError), _holding(lock, timeout=0):  # in use, or another user's
            pass


def real_path(path: Path) -> Path:
    """Where a write to `path` lands, after every link."""
    return Path(os.path.realpath(path))


@contextmanager
def _holding(lock: Path, *, timeout: float) -> Iterator[None]:
    with FileLock(lock, timeout=timeout):
        try:
            yield
        finally:
            shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
            with suppress(OSError):  # on Windows, filelock removes it once it is closed
                lock.unlink()


@contextmanager
def _reported_as(path: Path, scratch: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename and not str(error.filename).startswith(str(scratch)):
            raise
        if number := _lack_of_room(error):
            raise OSError(number, f"{os.strerror(number)}; make room, or write to another disk", str(path)) from error
        if isinstance(error, OSError) and error.errno:
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def _lack_of_room(error: BaseException | None) -> int | None:
    """The system's error behind a library's. torch hides it under its own, and those written in Rust only quote it."""
    while error:
        for number in _NO_ROOM:
            if getattr(error, "errno", None) == number or os.strerror(number) in str(error):
                return number
        if os.name == "nt" and "os error 112" in str(error):  # ERROR_DISK_FULL, worded in the user's language
            return errno.ENOSPC
        error = error.__cause__ or error.__context__
    return None
