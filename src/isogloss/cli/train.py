"""isogloss-train: teach a student new languages."""

import logging
import secrets
import time
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from isogloss.cli.runner import job_folder, overridden_keys, run

logger = logging.getLogger(__name__)

USAGE = """\
Teach a student encoder new languages, by distilling an English teacher on parallel text.

  isogloss-train student=minilm data.path=corpora/ languages=[kat,swh] minutes=30 out=runs/first

  student=       minilm, xlmr, labse, distilmbert or bilstm; student.name= takes any Hugging Face encoder
  teacher.name=  any sentence-transformers model, or [a,b] to join several (default: the student's own choice)
  data.path=     your parallel file or folder; without it, data=auto, opus, hub or starter
  languages=     the languages to learn (default: those in data.path, else kat, swh, tgl and tat)
  minutes=       a budget for the whole command (default: three epochs, or trainer.max_steps=)
  out=           the run folder (default: runs/<time>)
  resume=        a stopped run's folder or checkpoint
  experiment=    a paper's recipe: reimers2020, artetxe2019 or artetxe2019-small
  logger=        wandb (offline without a key) or csv

Also seed=, loss=, pairs=, trainer.* (Lightning's), and -m to sweep. See docs/configuration.md.
"""
_TEXT_KEYS = ("student.name", "teacher.name", "data.path", "data.dataset", "encoding", "pairs", "out", "resume")


def main() -> None:
    # The first job's budget includes starting up; in a sweep, each later job's begins with that job.
    starts = chain([time.monotonic()], iter(time.monotonic, None))
    run("train", partial(train, starts=starts), usage=USAGE, text_keys=(*_TEXT_KEYS, "logger.project", "logger.entity"))


def train(config: dict[str, Any], *, starts: Iterator[float]) -> None:
    from isogloss.distributed import is_first_process
    from isogloss.training.plan import make_plan, with_absolute_paths
    from isogloss.training.resuming import resumed
    from isogloss.training.run_folder import RunFolder

    started, checkpoint, in_place = next(starts), None, False
    config = with_absolute_paths(config) | {"out": str(job_folder(config["out"]))}
    if config["resume"]:
        config, checkpoint, in_place = resumed(config, overridden_keys())
    else:
        config["run_id"] = secrets.token_hex(4)
    folder = RunFolder(Path(config["out"]))
    if in_place and folder.summary.exists():
        logger.info(f"{folder.path} has finished; its model is in {folder.model}")
        return
    with folder.claim(config, resuming=in_place) if is_first_process() else nullcontext():
        plan = make_plan(config)

        from isogloss.training.fit import fit

        fit(plan, folder, checkpoint=checkpoint, started=started)
