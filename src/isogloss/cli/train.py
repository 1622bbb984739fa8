"""isogloss-train: teach a student new languages."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

from isogloss.cli.runner import job_folder, overridden_keys, run

USAGE = """\
Teach a student encoder new languages, by distilling a teacher on parallel text.

  isogloss-train data.path=pairs.fra-wol.tsv minutes=30 out=runs/first

  data.path=     your parallel file or folder, or [a,b] for several; without it, data=auto, opus, hub or starter
  languages=     the languages to learn (default: those in data.path, else kat, swh, tgl and tat)
  pivot=         the side that the teacher reads (default: English if there is any, else the one it reads better)
  monolingual=   more text in the new language
  student=       auto (default), minilm, xlmr, labse, distilmbert or bilstm; student.name= takes any encoder, or a run
  teacher.name=  any sentence-transformers model, or [a,b] to join several (default: one that reads the pivot)
  minutes=       a budget for the whole command (default: three epochs, and at most an hour on a CPU)
  out=           the run folder (default: runs/<time>)
  resume=        a stopped run's folder or checkpoint
  experiment=    a paper's recipe: reimers2020, artetxe2019 or artetxe2019-small
  logger=        wandb (offline without a key) or csv

Also seed=, loss=, pairs=, callbacks=, trainer.* (Lightning's), and -m to sweep. See docs/configuration.md.
"""
_TEXT_KEYS = (
    *("student.name", "student.prompt", "teacher.name", "teacher.prompt", "pivot", "data.path", "data.dataset"),
    *("pairs", "monolingual", "out", "resume", "logger.project", "logger.entity"),
)


def main() -> None:
    # The first job's budget includes starting up; in a sweep, each later job's begins with that job.
    starts = chain([time.monotonic()], iter(time.monotonic, None))
    run("train", partial(_train, starts=starts), usage=USAGE, text_keys=_TEXT_KEYS)


def _train(config: dict[str, Any], *, starts: Iterator[float]) -> None:
    config |= {"out": str(job_folder(str(config["out"]))), "started": next(starts)}

    from isogloss.cli.console import say
    from isogloss.pipelines.train import TrainSettings, train
    from isogloss.tables import table
    from isogloss.training.scoring import before_and_after

    if not (result := train(TrainSettings.from_config(config, overridden_keys()))):
        return
    summary, (headers, *rows) = result.summary, before_and_after(result.before, result.best)
    if rows:
        say(f"\nThe best checkpoint is from step {result.best['step']:,} of {summary['steps']:,}:")
        say(table(list(map(str, headers)), rows))
    for line in summary.get("advice", ()):
        say(line)
    say(f"The model is in {result.model}, and a report in {result.report}")
    pairs = f"{summary['pairs']:,} pairs" if "pairs" in summary else "pairs"
    say(f"Trained on {summary['data']}: {pairs} in {', '.join(result.provenance.languages)}.")
