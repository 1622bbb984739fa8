"""The folders that the environment names."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from isogloss.errors import UserError


def cache_dir() -> Path:
    return Path(os.environ.get("ISOGLOSS_CACHE") or user_cache_path("isogloss")).expanduser()


def data_dir() -> Path | None:
    """The folder that ISOGLOSS_DATA names, if it is set."""
    name = os.environ.get("ISOGLOSS_DATA")
    if not name:
        return None
    folder = Path(name).expanduser()
    if not folder.is_dir():
        raise UserError(f"ISOGLOSS_DATA={name} is not a folder; correct it, or unset it to download the data")
    return folder
