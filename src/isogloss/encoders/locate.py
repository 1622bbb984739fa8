"""What a `ckpt=` value refers to, worked out without loading anything."""

import os
import re
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from isogloss.errors import UnreachableError, UserError
from isogloss.hub import hub_transfer

_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


def is_onnx(found: Path | str) -> bool:
    return isinstance(found, Path) and found.suffix.lower() == ".onnx" and found.is_file()


def need_onnx(setting: str, *packages: str) -> None:
    if not all(map(find_spec, packages)):
        where = "" if sys.version_info < (3, 15) else "onnxruntime has no build for this Python yet, so under 3.14, "
        raise UserError(f"{setting} needs the onnx extra; {where}pip install {' '.join(packages)}")


def locate(ckpt: str | os.PathLike[str], *, key: str = "ckpt") -> Path | str:
    """A model's file or folder as a Path, or a Hub id as a string. A run folder gives its best model."""
    if not isinstance(ckpt, str | os.PathLike):
        raise UserError(f"{key}={ckpt} is not the name of one model; give a single path or Hub id")
    name = os.fspath(ckpt)
    path = Path(name).expanduser()
    fix = f"give {key}= a run folder, a .ckpt file, a sentence-transformers folder or a Hub id"
    if path.is_file():
        if is_onnx(path):
            need_onnx(f"{key}={name}", "onnxruntime")
            if not (path.parent / "modules.json").is_file():
                raise UserError(f"{name} has no tokenizer beside it; keep it in the folder that isogloss-export wrote")
        elif path.suffix.lower() != ".ckpt":
            raise UserError(f"{name} is not a model; {fix}")
        return path
    if name and path.is_dir():
        if (path / "modules.json").is_file() or (path / "config.json").is_file():
            return path
        for best in (path / "model", path / "checkpoints" / "best.ckpt", path / "checkpoints" / "last.ckpt"):
            if best.exists():
                return best
        raise UserError(f"{name} holds no model or checkpoint; {fix}")
    inside_folder = len(path.parts) > 1 and (path.parts[0] == "runs" or (path.parent / "config.yaml").exists())
    if not _HUB_ID.fullmatch(name) or path.suffix.lower() in (".ckpt", ".onnx") or inside_folder:
        raise UserError(f"{name or 'an empty name'} does not exist; {fix}")
    return name


def hub_file(repository: str, name: str, *, kind: str = "model") -> Path:
    """One file of a repository, from the cache if it is there. Call it inside a `hub_transfer`."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, name, repo_type=kind)
    return Path(cached if isinstance(cached, str) else hf_hub_download(repository, name, repo_type=kind))


def check_on_hub(name: str, *, key: str = "ckpt") -> None:
    """Refuse a Hub id that is neither cached nor to be had, before the seconds that importing torch takes."""
    from huggingface_hub import errors, try_to_load_from_cache

    try:
        # Without that file the repository still exists, and loading will tell whether it is a model.
        with hub_transfer(name), suppress(errors.RemoteEntryNotFoundError):
            if not isinstance(try_to_load_from_cache(name, "modules.json"), str):
                hub_file(name, "config.json")
    except UnreachableError as error:
        if "/" not in name:  # sentence-transformers' own models go by their short names too
            with suppress(UserError):
                check_on_hub(f"sentence-transformers/{name}")
                return
        raise UserError(
            f"{key}={name} is not a folder here, and no such model could be had from the Hugging Face Hub; "
            "check the name, your connection and, for a private model, `hf auth login`"
        ) from error


def check_model(ckpt: str | os.PathLike[str], *, key: str = "ckpt") -> Path | str:
    """`locate`, and for a Hub id `check_on_hub`."""
    found = locate(ckpt, key=key)
    if isinstance(found, str):
        check_on_hub(found, key=key)
    return found
