"""Opening a model from a checkpoint, a run, a folder or the Hub."""

import logging
import os
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from sentence_transformers import SentenceTransformer

from isogloss.encoders.checkpoint import unpack_model
from isogloss.encoders.encoder import Encoder
from isogloss.encoders.locate import check_model, is_onnx, locate
from isogloss.encoders.onnx import OnnxEncoder
from isogloss.errors import UserError, check_choice, first_line
from isogloss.hardware import PRECISIONS, pick_device


def load(
    ckpt: str | os.PathLike[str],
    *,
    device: str | torch.device = "auto",
    precision: str = "auto",
    trust_remote_code: bool = False,
    prompt: str | None = None,
) -> Encoder:
    """An encoder from a .ckpt or .onnx file, a run (its best model), a sentence-transformers folder or a Hub id."""
    check_choice("precision", precision, PRECISIONS)
    if is_onnx(found := locate(ckpt)):
        beside = load_model(Path(found).parent, device=torch.device("cpu"), trust_remote_code=trust_remote_code)
        return OnnxEncoder(beside, Path(found))
    model = load_model(ckpt, device=pick_device(device), trust_remote_code=trust_remote_code)
    return Encoder(model, name=os.fspath(ckpt), precision=precision)


def load_model(
    ckpt: str | os.PathLike[str], *, device: torch.device, trust_remote_code: bool = False, key: str = "ckpt"
) -> Any:
    """A float32 `SentenceTransformer`. A plain Hugging Face encoder is given mean pooling."""
    found = check_model(ckpt, key=key)
    if is_onnx(found):
        raise UserError(f"{key}={ckpt} can only encode; give the folder that it is in")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if isinstance(found, Path) and found.is_file():
            unpack_model(found, Path(folder))
            found = folder
        try:
            return _open(str(found), device, trust_remote_code)
        except Exception as error:  # each library in the chain has errors of its own for a broken model
            if "trust_remote_code" in str(error):
                raise UserError(
                    f"{key}={ckpt} runs code of its own; if you trust it, add trust_remote_code=true"
                ) from error
            raise UserError(
                f"{key}={ckpt} could not be loaded ({first_line(error)}); check the model's files"
            ) from error


def _open(name: str, device: torch.device, trust_remote_code: bool) -> Any:
    transformers.logging.disable_progress_bar()
    report = logging.getLogger("transformers.modeling_utils")
    report.addFilter(_is_news)
    try:
        model = SentenceTransformer(
            name, device=str(device), trust_remote_code=trust_remote_code, model_kwargs={"dtype": torch.float32}
        )
    finally:
        report.removeFilter(_is_news)
    return model.eval()


def _is_news(record: logging.LogRecord) -> bool:
    """A language-model head that is left behind, or a pooler that is lacking, is as expected for an encoder."""
    text = record.getMessage()
    lacking = [line for line in text.splitlines() if "|" in line and "MISSING" in line and "pooler" not in line]
    return "LOAD REPORT" not in text or bool(lacking)
