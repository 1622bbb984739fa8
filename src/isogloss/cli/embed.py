"""isogloss-embed: a vector for each line of a file."""

import logging
import os
from pathlib import Path
from typing import Any

from isogloss.cli.runner import run
from isogloss.errors import UserError, check_choice

logger = logging.getLogger(__name__)

USAGE = """\
Write a unit vector for each line of a file. After an interruption, run the same command again to go on.

  isogloss-embed ckpt=runs/first text=news.sw out=news.sw.npy

  ckpt=   a run folder, .ckpt file, sentence-transformers folder or Hub id
  text=   a sentence on each line, or BUCC's `id TAB sentence`; plain or compressed; encoding= if not UTF-8
  out=    a .npy file; overwrite=true replaces it
  dtype=  float32 (default) or float16

Under torchrun or srun, the ranks share the work. Also ids=, device=, precision=. See docs/mining.md.
"""


def main() -> None:
    run("embed", embed, usage=USAGE, text_keys=("ckpt", "text", "out"))


def embed(config: dict[str, Any]) -> None:
    from isogloss.corpora.sentence_file import read_sentences
    from isogloss.distributed import launched_rank
    from isogloss.embeddings.sharded import embed_file
    from isogloss.embeddings.vector_file import DTYPES, read_record
    from isogloss.encoders.locate import check_model, locate
    from isogloss.mining.sides import check_outputs

    path, out, rank = Path(config["text"]).expanduser(), Path(config["out"]).expanduser(), launched_rank()
    check_choice("dtype", config["dtype"], DTYPES)
    if out.suffix != ".npy":
        raise UserError(f"out={out} would be a NumPy file; give it a name that ends in .npy")
    locate(config["ckpt"])
    check_outputs(out, [path], overwrite=config["overwrite"] or rank.total > 1)
    text = read_sentences(path, ids=config["ids"], encoding=config["encoding"])
    # A rank that starts late may find the file that the others have just finished.
    record = read_record(out) if rank.total > 1 and not config["overwrite"] else None
    if record and out.exists() and (record.text_hash, record.model) == (text.digest, config["ckpt"]):
        logger.info(f"{out} already holds the vectors of {path}; add overwrite=true to make them again")
        return
    check_outputs(out, [path], overwrite=config["overwrite"])
    check_model(config["ckpt"])
    if "SLURM_LOCALID" in os.environ:  # so that each of a node's tasks takes its own GPU
        os.environ.setdefault("LOCAL_RANK", os.environ["SLURM_LOCALID"])

    from isogloss.encoders.loading import load

    encoder = load(config["ckpt"], **{key: config[key] for key in ("device", "precision", "trust_remote_code")})
    finished = embed_file(encoder, text, out, dtype=config["dtype"], rank=rank)
    if encoder.sentences_cut:
        logger.warning(
            f"{encoder.sentences_cut:,} lines were longer than the model reads, and were cut; split them into sentences"
        )
    if finished:
        logger.info(f"Wrote {len(text):,} vectors of {encoder.width} numbers to {out}")
    else:
        logger.info(f"Rank {rank.number} of {rank.total} has done its share. The last rank to finish writes {out}")
