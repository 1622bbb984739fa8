"""The check of a job's output paths, before any work is done."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from isogloss.errors import UserError
from isogloss.files.scratch import clear_abandoned, locked, real_path

_PATIENCE = 0.5  # seconds; a process that clears abandoned locks holds each for a moment
_DESCRIPTORS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))  # /dev/stdout can be a link to a plain file

found_free: set[Path] = set()
"""Claimed outputs that held nothing. What appears there before the job writes is someone else's."""


@contextmanager
def claim_outputs(
    outputs: Mapping[str, Path | Iterable[Path] | None],
    *,
    inputs: Iterable[Path | None] = (),
    overwrite: bool = False,
    folders: bool = False,
) -> Iterator[None]:
    """Refuse outputs that can't or mustn't be written, and keep other commands from them until the block ends.

    `outputs` has the path or paths of each key, such as a file and its sidecar. They are files or, with `folders`,
    new or empty folders. Where several ranks share a job, only one of them claims.
    """
    taken = {_identity(path): "an input" for path in inputs if path}
    with ExitStack() as stack:
        for key, paths in outputs.items():
            for path in [paths] if isinstance(paths, Path) else paths or ():
                _check_place(path, key, folder=folders)
                if (identity := _identity(path)) in taken:
                    raise UserError(f"{path} is {taken[identity]}; choose another {key}=")
                taken[identity] = f"written for {key}= too"
                real = real_path(path)
                _lock(real, stack, refusal=f"another command is writing {path}; wait for it, or choose another {key}=")
                if not (real.exists() and (not folders or any(real.iterdir()))):
                    found_free.add(real)
                    stack.callback(found_free.discard, real)
                elif folders:
                    raise UserError(f"{path} is in use; give {key}= a new folder")
                elif not overwrite:
                    raise UserError(
                        f"{path} already exists; choose another {key}=, or add overwrite=true to replace it"
                    )
        yield


def check_replaceable(path: Path, fix: str) -> None:
    """Refuse a pipe, a device or a loop of links, which a rename would destroy."""
    if (path.exists() and not path.is_file()) or real_path(path).is_symlink() or path.parent in _DESCRIPTORS:
        raise UserError(f"{path} is not a regular file, and is never replaced; {fix}")


def _check_place(path: Path, key: str, *, folder: bool) -> None:
    if folder and os.path.lexists(real_path(path)) and not path.is_dir():
        raise UserError(f"{path} is in use; give {key}= a new folder")
    if not folder:
        if path.is_dir():
            raise UserError(f"{path} is a folder; give {key}= the name of a file")
        check_replaceable(path, f"give {key}= the name of a file")
    parent = next((each for each in real_path(path).parents if each.exists()), path)
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise UserError(f"{path} cannot be written, as {parent} is not a writable folder; choose another {key}=")


def _identity(path: Path) -> object:
    """The same for two names of one file, as on a disk that ignores case."""
    with suppress(OSError):
        if (status := path.stat()).st_ino:
            return status.st_dev, status.st_ino
    return real_path(path)


def _lock(path: Path, stack: ExitStack, *, refusal: str) -> None:
    for folder in reversed([folder for folder in path.parents if not folder.exists()]):
        folder.mkdir(exist_ok=True)
        stack.callback(_remove_if_empty, folder)
    clear_abandoned(path.parent)
    try:
        stack.enter_context(locked(path, timeout=_PATIENCE))
    except TimeoutError:
        raise UserError(refusal) from None


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
