"""Writes that appear whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, NoReturn

from isogloss.errors import UserError
from isogloss.files.outputs import check_replaceable, found_free
from isogloss.files.scratch import real_path, scratch_folder


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name to write to. It becomes `path` only if the block ends well.

    A link's target is what gets written, and a file that is replaced keeps its permissions.
    """
    real = real_path(path)
    with scratch_folder(path) as folder:
        scratch = folder / path.name
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if real in found_free and real.exists():
            _set_aside(scratch, path)
        check_replaceable(path, "write to a file")
        _replace(scratch, real)
        found_free.discard(real)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Like `whole_file`, for a folder. Files of other names that are in `path` by then stay there."""
    real = real_path(path)
    with scratch_folder(path) as folder:
        scratch = folder / real.name
        scratch.mkdir()
        yield scratch
        if real in found_free and any(os.path.lexists(real / entry.name) for entry in scratch.iterdir()):
            _set_aside(scratch, path)
        _merge(scratch, real)
        found_free.discard(real)


def _replace(new: Path, old: Path) -> None:
    if old.exists():
        if os.name == "posix":
            status = old.stat()
            for owner in (-1, status.st_uid):
                with suppress(OSError):  # only root gives a file away
                    os.chown(new, owner, status.st_gid)
        with suppress(OSError):  # FAT and some network disks have no permissions
            shutil.copymode(old, new)
    new.replace(old)


def _merge(new: Path, old: Path) -> None:
    if new.is_dir() and old.is_dir():
        for entry in list(new.iterdir()):
            _merge(entry, old / entry.name)
    else:
        _replace(new, old)


def _set_aside(result: Path, path: Path) -> NoReturn:
    real = real_path(path)
    names = (real.with_name(f"{number}-{real.name}") for number in count(2))
    other = result.rename(next(name for name in names if not os.path.lexists(name)))
    raise UserError(f"something else was saved as {path} meanwhile, and is left alone; the result is in {other}")


def write_text(path: Path, text: str) -> None:
    with whole_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON ({error}); restore it or make it again") from error
