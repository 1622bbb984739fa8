"""Writing a model as a small sentence-transformers folder, and measuring what that cost."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file

from isogloss.corpora.pairs import PairSet
from isogloss.encoders import onnx, provenance
from isogloss.encoders.checkpoint import share_weights
from isogloss.encoders.encoder import Encoder
from isogloss.encoders.loading import load
from isogloss.encoders.transformer import TransformerNetwork
from isogloss.encoders.vocabulary import Vocabulary
from isogloss.errors import UserError
from isogloss.evaluation.card import code, write_card
from isogloss.evaluation.retrieval import score_sets
from isogloss.exporting import vocabulary
from isogloss.files import whole_folder, write_json
from isogloss.tables import table

logger = logging.getLogger(__name__)


def export(
    ckpt: str,
    out: Path,
    *,
    sentences: Iterable[str] | None,
    half: bool,
    with_onnx: bool,
    benchmarks: Mapping[str, Mapping[str, PairSet]],
    **how: Any,
) -> None:
    """Keep the tokens of `sentences`, or all. `how` is passed to `load`."""
    encoder, origin = load(ckpt, **how), provenance.provenance(ckpt)
    if with_onnx and not isinstance(encoder.network, TransformerNetwork):
        raise UserError(f"ckpt={ckpt} is not a text transformer with pooling; leave onnx= out")
    tokens = None
    if sentences is not None:
        if encoder.network is None:
            raise UserError(f"ckpt={ckpt} is not a text transformer with pooling, or a BiLSTM; leave vocabulary= out")
        tokens = Vocabulary(encoder.network)
        kept = vocabulary.tokens_to_keep(tokens, sentences)
    full_size = sum(tensor.nbytes for tensor in encoder.model.state_dict().values())
    columns, about = {"original": _accuracies(encoder, benchmarks)}, f"This is an export of {code(ckpt)}."
    with whole_folder(out) as folder:
        if tokens:
            about += f" It keeps {len(kept):,} of {len(tokens.network.table.weight):,} tokens, so it is worse at"
            about += " languages that were not in the text that chose them."
            vocabulary.trim_table(tokens.network, kept)
        encoder.model.save(str(folder), create_model_card=False)
        if tokens:
            vocabulary.trim_tokenizer(tokens, kept, folder)
        if half:
            _store_as_float16(folder)
        share_weights(folder)
        if origin:
            write_json(folder / provenance.FILE, origin)
        columns["this export"] = _accuracies(load(folder, **how), benchmarks)
        if with_onnx:
            from isogloss.exporting.onnx import write_onnx

            stored = load(folder, device="cpu", trust_remote_code=how["trust_remote_code"])
            write_onnx(TransformerNetwork(stored.model), folder / onnx.FILE)
            columns[onnx.FILE] = _accuracies(load(folder / onnx.FILE, **how), benchmarks)
        scores: list[Any] = [["accuracy", *columns]]
        scores += [[name, *(column[name] for column in columns.values())] for name in columns["original"]]
        write_card(folder, origin, about=about, scores=scores)
    if scores[1:]:
        logger.info(table(scores[0], scores[1:]))
    size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    logger.info(f"Wrote {out}: {size / 1e6:,.0f} MB, from weights of {full_size / 1e6:,.0f} MB.")


def _accuracies(encoder: Encoder, benchmarks: Mapping[str, Mapping[str, PairSet]]) -> dict[str, float]:
    return {
        f"{benchmark}/{name}": scores if name == "mean" else scores["accuracy"]
        for benchmark, sets in benchmarks.items()
        for name, scores in score_sets(encoder, sets).items()
    }


def _store_as_float16(folder: Path) -> None:
    """The config still says float32, which is what the weights become when they are loaded."""
    for path in folder.glob("*.safetensors"):
        weights = {name: _halved(tensor) for name, tensor in load_file(path).items()}
        path.unlink()  # the model may still have it mapped
        save_file(weights, path, {"format": "pt"})


def _halved(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.half() if tensor.is_floating_point() and tensor.half().isfinite().all() else tensor.clone()
