"""The .ckpt format: a model that opens with nothing beside it, in plain types and tensors."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from safetensors.torch import save_file

from isogloss.encoders import provenance
from isogloss.errors import UserError
from isogloss.files import whole_file

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

FORMAT = 1


@contextmanager
def os_errors(path: Path | str) -> Iterator[None]:
    """safetensors and tokenizers report a full disk as text, in errors of their own. Raise it as an `OSError`."""
    try:
        yield
    except (OSError, UserError):
        raise
    except Exception as error:
        if code := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(int(code[1]), os.strerror(int(code[1])), str(path)) from error
        raise


def model_files(model: "SentenceTransformer", *, timed: bool = False) -> dict[str, torch.Tensor]:
    """The bytes of every file in a sentence-transformers model's folder but the weights.

    Getting them writes the model once. Unless that is being `timed`, its largest tensor is left out meanwhile.
    """
    largest = max(model.parameters(), key=torch.numel)
    whole = largest.data
    with tempfile.TemporaryDirectory() as name, os_errors(name):
        largest.data = whole if timed else whole[:1].clone()
        try:
            model.save(name, create_model_card=False)
        finally:
            largest.data = whole
        return {
            path.relative_to(name).as_posix(): torch.from_numpy(np.fromfile(path, np.uint8))
            for path in Path(name).rglob("*")
            if path.is_file() and ".safetensors" not in path.suffixes
        }


def write_checkpoint(path: Path, model: "SentenceTransformer", files: dict[str, torch.Tensor], **rest: Any) -> None:
    content = {"format": FORMAT, "files": files, "state_dict": model.state_dict(), **rest}
    with whole_file(path) as scratch, scratch.open("wb") as file:
        try:
            torch.save(content, file)
        except RuntimeError as error:  # closing the archive hides the cause, such as a full disk
            if isinstance(error.__context__, OSError):
                raise error.__context__ from None
            raise


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        content = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except Exception as error:
        raise UserError(f"{path} is damaged or is not an isogloss checkpoint; use one that train.py wrote") from error
    if not isinstance(content, dict) or not {"format", "files", "state_dict"} <= content.keys():
        raise UserError(f"{path} is not an isogloss checkpoint; use one that train.py wrote")
    if content["format"] != FORMAT:
        raise UserError(f"{path} has format {content['format']} and this release reads {FORMAT}; upgrade isogloss")
    return content


def unpack_model(path: Path, folder: Path) -> None:
    """Write the model in the checkpoint at `path` into `folder`, as sentence-transformers would save it."""
    content = read_checkpoint(path)
    if stored := content.get("residual"):
        from isogloss.encoders.ngram_residual import ENCODER, Residual
        from isogloss.encoders.residual import add_module

        _unpack_plain(path, content, folder / ENCODER)
        if (folder / ENCODER / provenance.FILE).exists():
            (folder / ENCODER / provenance.FILE).rename(folder / provenance.FILE)
        with os_errors(folder):
            Residual.of(**stored).save(folder)
        add_module(folder)
    else:
        _unpack_plain(path, content, folder)
    share_weights(folder)


def _unpack_plain(path: Path, content: dict[str, Any], folder: Path) -> None:
    def inside(name: str) -> Path:
        target = (folder / name).resolve()
        if not target.is_relative_to(folder.resolve()):
            raise UserError(f"{path} names a file outside its own folder ({name}); use one that train.py wrote")
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    for name, data in content["files"].items():
        inside(name).write_bytes(data.numpy().data)
    for number, module in enumerate(json.loads((folder / "modules.json").read_bytes())):
        prefix = f"{number}.model." if module["type"].endswith(".Transformer") else f"{number}."
        weights = {k.removeprefix(prefix): v for k, v in content["state_dict"].items() if k.startswith(prefix)}
        if weights:
            with os_errors(file := inside(str(Path(module["path"], "model.safetensors")))):
                save_file(_unshared(weights), file, {"format": "pt"})


def share_weights(folder: Path) -> None:
    """safetensors writes files that only their owner can read. Give them the permissions of the model's others."""
    for path in folder.rglob("*.safetensors"):
        shutil.copymode(folder / "modules.json", path)


def _unshared(weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """safetensors refuses tied weights, so later names for the same memory get a copy."""
    first = {tensor.data_ptr(): name for name, tensor in reversed(weights.items())}
    return {name: t.contiguous() if first[t.data_ptr()] == name else t.clone() for name, t in weights.items()}
