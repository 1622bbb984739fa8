"""Opening a model from a checkpoint, a run, a folder or the Hub."""

import json
import logging
import os
import tempfile
from pathlib import Path

import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import load_dir_path, load_file_path

from isogloss.encoders.checkpoint import unpack_model
from isogloss.encoders.encoder import Encoder
from isogloss.encoders.locate import check_model, is_onnx, locate
from isogloss.encoders.ngram_residual import ENCODER, Residual
from isogloss.encoders.onnx import OnnxEncoder
from isogloss.encoders.residual import MODULE, joined, split_residual, with_residual
from isogloss.encoders.settings import EncoderSettings
from isogloss.errors import UnreachableError, UserError, first_line, suggestion
from isogloss.hardware import pick_device
from isogloss.hub import hub_transfer

_LOGGERS = ("transformers.modeling_utils", "sentence_transformers.base.model")


def load(
    ckpt: str | os.PathLike[str],
    *,
    device: str | int | torch.device = "auto",
    precision: str = "auto",
    trust_remote_code: bool = False,
    prompt: str | None = None,
    prompt_name: str | None = None,
) -> Encoder:
    """An encoder from a .ckpt or .onnx file, a run (its best model), a sentence-transformers folder or a Hub id.

    `prompt`, or else the model's own prompt called `prompt_name`, goes before every sentence in place of its default.
    """
    keys = {"device": device, "precision": precision, "trust_remote_code": trust_remote_code, "prompt": prompt}
    settings, found = EncoderSettings.checked(keys), locate(ckpt)
    source, where = (Path(found).parent, "cpu") if is_onnx(found) else (ckpt, device)
    model = load_model(source, device=pick_device(where), trust_remote_code=settings.trust_remote_code, prompt=prompt)
    model, residual = split_residual(model)
    if prompt is None and prompt_name is not None:
        if prompt_name not in model.prompts:
            raise UserError(f"{ckpt} has no prompt_name={prompt_name}; {suggestion(prompt_name, model.prompts)}")
        model.default_prompt_name = prompt_name if model.prompts[prompt_name] else None
    if is_onnx(found):
        return with_residual(OnnxEncoder(model, Path(found)), residual)
    return with_residual(Encoder(model, name=os.fspath(ckpt), precision=precision), residual)


def load_model(
    ckpt: str | os.PathLike[str],
    *,
    device: torch.device,
    trust_remote_code: bool = False,
    prompt: str | None = None,
    key: str = "ckpt",
) -> SentenceTransformer:
    """In float32. A plain Hugging Face encoder is given mean pooling.

    A `prompt` becomes the model's default, and so is saved with it. An empty one removes the default.
    """
    found = check_model(ckpt, key=key)
    if is_onnx(found):
        raise UserError(f"{key}={ckpt} can only encode; give the folder that it is in")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if isinstance(found, Path) and found.is_file():
            unpack_model(found, Path(folder))
            found = Path(folder)
        try:
            with hub_transfer(str(found)):  # which also takes in each library's own errors for a broken model
                model = _open(str(found), device, trust_remote_code)
        except (UnreachableError, OSError) as failure:
            error = failure.__cause__ or failure
            if "trust_remote_code" in str(error):
                fix = "if you trust it, add trust_remote_code=true"
                raise UserError(f"{key}={ckpt} runs code of its own; {fix}") from error
            fix = "the model's files" if isinstance(found, Path) else "your connection, and run the command again"
            raise UserError(f"{key}={ckpt} could not be loaded ({first_line(error)}); check {fix}") from error
    set_prompt(model, prompt)
    return model


def set_prompt(model: SentenceTransformer, prompt: str | None) -> None:
    """None leaves the model's own."""
    if prompt is not None:
        model = split_residual(model)[0]
        model.prompts |= {"default": prompt} if prompt else {}
        model.default_prompt_name = "default" if prompt else None


def _open(name: str, device: torch.device, trust_remote_code: bool) -> SentenceTransformer:
    transformers.logging.disable_progress_bar()
    for logger in _LOGGERS:
        logging.getLogger(logger).addFilter(_is_news)
    try:
        folder = _residual_folder(name)
        plain = SentenceTransformer(
            str(folder / ENCODER) if folder else name,
            device=str(device),
            trust_remote_code=trust_remote_code,
            model_kwargs={"dtype": torch.float32},
        )
        model = joined(plain, Residual.load(folder) if folder else None)
    finally:
        for logger in _LOGGERS:
            logging.getLogger(logger).removeFilter(_is_news)
    return model.eval()


def _residual_folder(name: str) -> Path | None:
    """The folder of a model with an n-gram residual, which our own code opens in place of the copy beside it."""
    modules = load_file_path(name, "modules.json") if "/" in name or Path(name).is_dir() else None
    is_ours = modules and [module["type"] for module in json.loads(Path(modules).read_bytes())] == [MODULE]
    return Path(load_dir_path(name, "")) if is_ours else None


def _is_news(record: logging.LogRecord) -> bool:
    """A default prompt, a language-model head that is left behind and a pooler that is lacking are as expected."""
    text = record.getMessage()
    lacking = [line for line in text.splitlines() if "|" in line and "MISSING" in line and "pooler" not in line]
    return bool(lacking) or not ("LOAD REPORT" in text or text.startswith("Default prompt name"))
