"""A model as a small sentence-transformers folder."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import batched, chain
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from isogloss.encoders import onnx
from isogloss.encoders.checkpoint import share_weights
from isogloss.encoders.encoder import Encoder
from isogloss.encoders.loading import load_model
from isogloss.encoders.ngram_residual import ENCODER
from isogloss.encoders.residual import ResidualEncoder, add_module, split_residual
from isogloss.encoders.transformer import TransformerNetwork
from isogloss.encoders.vocabulary import Vocabulary
from isogloss.errors import UserError
from isogloss.exporting.vocabulary import tokens_to_keep, trim_table, trim_tokenizer


@dataclass(frozen=True)
class KeptTokens:
    vocabulary: Vocabulary
    ids: np.ndarray
    total: int


def choose_tokens(encoder: Encoder, sentences: Iterable[str]) -> KeptTokens:
    if encoder.network is None:
        fault = "is not a text transformer with pooling, or a BiLSTM"
        raise UserError(f"ckpt={encoder.name} {fault}; leave vocabulary= out")
    if isinstance(encoder, ResidualEncoder):
        sentences = chain.from_iterable(encoder.respelled(list(chunk)) for chunk in batched(sentences, 16_384))
    vocabulary = Vocabulary(encoder.network)
    return KeptTokens(vocabulary, tokens_to_keep(vocabulary, sentences), len(encoder.network.table.weight))


def write_model(encoder: Encoder, folder: Path, *, kept: KeptTokens | None, half: bool) -> None:
    """With `kept`, the encoder's own embeddings are trimmed, and it is of no further use."""
    if kept:
        trim_table(kept.vocabulary.network, kept.ids)
    encoder.model.save(str(folder), create_model_card=False)
    if isinstance(encoder, ResidualEncoder):
        add_module(folder)
    plain = folder / ENCODER if isinstance(encoder, ResidualEncoder) else folder
    if kept:
        trim_tokenizer(kept.vocabulary, kept.ids, plain)
    if half:
        _store_as_float16(plain)
    share_weights(folder)


def check_onnx(encoder: Encoder) -> None:
    if not isinstance(encoder.network, TransformerNetwork):
        raise UserError(f"ckpt={encoder.name} is not a text transformer with pooling; leave onnx= out")


def add_onnx(folder: Path, *, trust_remote_code: bool) -> Path:
    """Write the ONNX form of the model in `folder` beside it."""
    from isogloss.exporting.onnx import write_onnx

    model = load_model(folder, device=torch.device("cpu"), trust_remote_code=trust_remote_code)
    write_onnx(TransformerNetwork(split_residual(model)[0]), folder / onnx.FILE)
    return folder / onnx.FILE


def _store_as_float16(folder: Path) -> None:
    """The config still says float32, which is what the weights become when they are loaded."""
    for path in folder.glob("*.safetensors"):
        weights = {name: _halved(tensor) for name, tensor in load_file(path).items()}
        path.unlink()  # the model may still have it mapped
        save_file(weights, path, {"format": "pt"})


def _halved(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.half() if tensor.is_floating_point() and tensor.half().isfinite().all() else tensor.clone()
