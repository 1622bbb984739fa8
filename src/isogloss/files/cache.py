"""Cache entries, built once and checked each time that they are opened."""

import json
import logging
from collections.abc import Callable
from pathlib import Path

from isogloss.files.locations import cache_dir
from isogloss.files.scratch import locked, scratch_folder

logger = logging.getLogger(__name__)

_SIZES = ".sizes"


def cached_folder(kind: str, key: str, build: Callable[[Path], None]) -> Path:
    """The cache entry `key`, which `build` fills once, however many processes ask for it at a time.

    It is built again if one of its files has gone or changed size, so a file may be filled in later but not grow.
    """
    folder = cache_dir() / kind / key
    if not _is_whole(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            if not _is_whole(folder):
                _build(folder, build)
    return folder


def _build(folder: Path, build: Callable[[Path], None]) -> None:
    if (folder / _SIZES).exists():
        logger.warning(f"{folder} is damaged, so it is being rebuilt")
    if folder.exists():
        with scratch_folder(folder) as discarded:
            folder.rename(discarded / folder.name)
    with scratch_folder(folder) as scratch:
        new = scratch / folder.name
        new.mkdir()
        build(new)
        sizes = {file.relative_to(new).as_posix(): file.stat().st_size for file in new.rglob("*") if file.is_file()}
        (new / _SIZES).write_text(json.dumps(sizes))
        new.rename(folder)


def _is_whole(folder: Path) -> bool:
    try:
        sizes = json.loads((folder / _SIZES).read_bytes())
        return all((folder / name).stat().st_size == size for name, size in sizes.items())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return False
