"""A vector for each line of a file."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isogloss.corpora.options import Encoding
from isogloss.corpora.sentence_file import read_sentences
from isogloss.distributed import launched_rank
from isogloss.embeddings.sharded import ShardedOutput
from isogloss.embeddings.vector_file import VectorType
from isogloss.encoders.locate import check_model, locate
from isogloss.encoders.settings import EncoderSettings
from isogloss.errors import UserError
from isogloss.settings import AutoSwitch, JobSettings, Switch, Text, UserPath

logger = logging.getLogger(__name__)


class EmbedSettings(JobSettings, EncoderSettings):
    config_name = "embed"

    ckpt: Text
    text: UserPath
    out: UserPath
    overwrite: Switch
    ids: AutoSwitch
    encoding: Encoding
    dtype: VectorType


@dataclass(frozen=True)
class EmbedResult:
    out: Path
    rows: int
    width: int
    finished: bool
    """False while other ranks have their shares to do. The last of them writes `out`."""


def embed_file(settings: EmbedSettings | None = None, /, **keys: Any) -> EmbedResult:
    """`isogloss-embed`, with the same keys."""
    settings = EmbedSettings.of(settings, keys)
    if settings.out.suffix != ".npy":
        raise UserError(f"out={settings.out} would be a NumPy file; give it a name that ends in .npy")
    locate(settings.ckpt)
    text = read_sentences(settings.text, ids=settings.ids, encoding=settings.encoding)
    rank = launched_rank()
    output = ShardedOutput(settings.out, text, model=settings.ckpt, overwrite=settings.overwrite, rank=rank)
    with output.claimed():
        check_model(settings.ckpt)
        if "SLURM_LOCALID" in os.environ:  # so that each of a node's tasks takes its own GPU
            os.environ.setdefault("LOCAL_RANK", os.environ["SLURM_LOCALID"])
        encoder = settings.load(settings.ckpt)
        finished = output.write(encoder, settings.dtype)
    if not finished and rank.total == 1:
        raise UserError(f"the parts of {settings.out} were damaged while it was being written; run the command again")
    if encoder.sentences_cut:
        logger.warning(
            f"{encoder.sentences_cut:,} lines were longer than the model reads, and were cut; split them into sentences"
        )
    return EmbedResult(settings.out, len(text), encoder.width, finished)
